import json
import shutil

import pandas as pd
import pytest

from spreadcast import InputError, read_cascades, read_events

NEW_YEARS_EVE = 1356962400  # 2012-12-31 22:00 in UTC+8


def rows(cascades):
    users = [*cascades.users.to_pylist(), None]
    return [
        (users[u], users[p], t)
        for u, p, t in zip(cascades.user, cascades.parent, cascades.time, strict=True)
    ]


@pytest.fixture
def archive(tmp_path):
    def post(mid, uid, parent, date):
        return {"mid": mid, "uid": uid, "parent": parent, "date": date}

    reposts = [
        post("b", "bob", "a", "01月01日 00:00"),
        *[post("a", "007", "", "2012-12-31 23:00:00")] * 2,
        post("c", "cy", "gone", "2013-01-01 01:00:00"),
        post("d", "di", "", "2011-01-01 01:00:00"),
    ]
    files = {
        "original-microblog/0_x_42.json": {"time": NEW_YEARS_EVE, "text": "地震了"},
        "original-microblog/1_y_43.json": {
            "time": "Tue Jan 01 22:00:00 +0800 2013",
            "user": "empty",
        },
        "rumor-repost/0_x_42.json": reposts,
        "non-rumor-repost/1_y_43.json": [post("e", "bob", "", "2013-01-01 22:00:10")],
        "rumor-repost/.DS_Store": "",
    }
    for name, content in files.items():
        (tmp_path / "CED" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "CED" / name).write_text(json.dumps(content))
    return tmp_path / "CED"


@pytest.mark.parametrize("packing", [None, "xztar", "zip"])
def test_the_weibo_archive(archive, packing):
    path = shutil.make_archive(archive, packing, archive.parent, "CED") if packing else archive
    cascades = read_cascades(path, only="label=rumor")
    hours = [(user, parent, (time - NEW_YEARS_EVE) / 3600) for user, parent, time in rows(cascades)]
    assert hours == [("42", None, 0), ("007", "42", 1), ("bob", "007", 2), ("cy", "42", 3)]
    assert list(cascades.reading["noted"].values()) == [1, 1, 1, 1, 2]
    assert read_cascades(path).began.tolist() == [NEW_YEARS_EVE, NEW_YEARS_EVE + 86400]


def test_the_archive_keeps_each_roots_text(archive):
    assert read_cascades(archive).texts[0] == read_events(archive).cascades.texts[0] == "地震了"


def test_a_plain_tables_texts_and_followers_stay_with_their_rows(tmp_path):
    lines = [
        "cascade;user;time;Text;Followers;Verified",
        "x;b;7;nice;1,234,567;no",
        "x;a;5;Kites!;12;TRUE",
    ]
    (tmp_path / "c.csv").write_text("\n".join([*lines, "y;c;6;;;"]))
    cascades = read_cascades(tmp_path / "c.csv")
    assert cascades.texts.fillna("").tolist() == ["Kites!", ""] and not cascades.reading["ignored"]
    assert cascades.accounts.fillna(-1).to_numpy().tolist() == [[12, 1], [1_234_567, 0], [-1, -1]]
    assert cascades.before(7).accounts.followers.fillna(-1).tolist() == [12, -1]


@pytest.mark.parametrize("cells", [("1.200", "15"), ("1,200", "15"), ("1200.000", "15.000")])
def test_followers_are_whole_numbers(cells):
    posts = pd.DataFrame({"cascade": 1, "user": list("ab"), "time": [1, 2], "followers": cells})
    assert read_cascades(posts).accounts.followers.tolist() == [1200, 15]


def test_followers_that_are_no_numbers_stop_nothing(caplog):
    posts = pd.DataFrame(
        {"cascade": 1, "user": list("ab"), "time": [1, 2], "followers": ["1.2K", "3"]}
    )
    assert read_cascades(posts).accounts.empty and "'1.2K'" in caplog.text


def test_cascades_with_parents_are_an_event_log(archive):
    graph = read_events(archive, only="cascade=1_y_43")
    assert graph.to_frame().to_numpy().tolist() == [["43", "bob", NEW_YEARS_EVE + 86410]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "a 1.0e+1,b 12,\nr c 20,d 25,17\n",
            [("a", None, 10), ("b", None, 12), ("r", None, 20), ("c", None, 20), ("d", None, 25)],
        ),
        ("9\t1\t100\t3\t1:0 1/2/3:9 1/2:5\n", [("1", None, 100), ("2", "1", 105), ("3", "2", 109)]),
        ("Title\nTime;User ID;Thread\n7;b;x\n5;a;x\n;;\n", [("a", None, 5), ("b", None, 7)]),
    ],
)
def test_other_layouts(tmp_path, text, expected):
    (tmp_path / "c.txt").write_text(text)
    assert rows(read_cascades(tmp_path / "c.txt")) == expected


def test_an_unknown_stance_is_named():
    with pytest.raises(InputError, match="row 2: the stance 'meh'"):
        read_cascades(pd.DataFrame({"user": ["a", "b"], "time": [1, 2], "stance": ["Deny", "meh"]}))
