"""Each declared export is recognised, and gives the events that its sample is known to have."""

import io
import json
import zipfile

import networkx as nx
import pandas as pd
import pytest
from export_samples import (
    ANN,
    BOB,
    BY_NAME,
    CY,
    DEE,
    FILES,
    RATINGS,
    STORY,
    T0,
    T1,
    T2,
    V1,
    V2,
    at,
    comment,
    csv,
    lines,
    v1,
)
from updating import read_update

from spreadcast import InputError, read_cascades, read_events
from spreadcast.tables.exports.catalog import edge_lists, platforms, twitter


def events(graph):
    rows = graph.to_frame().itertuples(index=False, name=None)
    return sorted(rows, key=lambda row: (row[2], row))


@pytest.fixture
def file(tmp_path):
    def write(name, content=None):
        (tmp_path / name).write_text(content or FILES[name][0], "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", FILES)
def test_an_export_is_known_by_its_fields_or_by_name(file, name):
    _, format, truth = FILES[name]
    graph = read_events(file(name))
    assert (graph.reading["format"], events(graph)) == (format, truth)
    assert graph.bipartite == (truth is RATINGS)
    assert events(read_events(file(name), format=format)) == truth


def test_every_format_has_a_file_here():
    tested = {format for _, format, _ in FILES.values()} | {"sociopatterns"}
    declared = [*twitter.EXPORTS, *platforms.EXPORTS, *edge_lists.EXPORTS]
    assert {export.name for export in declared} <= tested


@pytest.mark.parametrize("name", ["v1.jsonl", "pages.jsonl", "mastodon.json", "feed.json"])
def test_a_story_is_one_cascade(file, name):
    rows = read_cascades(file(name)).to_frame().fillna("")
    assert rows.cascade.nunique() == 1
    truth = [[ANN, "", T0], [BOB, ANN, T1], [CY, ANN, T2]]
    assert rows[["user", "parent", "time"]].to_numpy().tolist() == truth


def test_text_and_accounts_are_kept_as_of_each_post(file):
    posts = read_events(file("late.jsonl", lines(*V1[2:]))).posts
    assert posts.text.tolist() == ["note 1", "note 2", "note 3"]
    assert posts.name.tolist() == ["ann", "bob", "cy"]
    # Ann's count stands in bob's later repost, so it was not known when she posted.
    assert posts.followers.fillna(-1).tolist() == [-1, 20, 30]


def test_a_frame_or_parquet_file_of_an_export(tmp_path):
    frame = pd.DataFrame(V2)
    frame.to_parquet(tmp_path / "tweets.parquet")
    for data in (frame, pd.json_normalize(V2), tmp_path / "tweets.parquet"):
        assert events(read_events(data)) == STORY


def test_an_archive_s_other_files_and_quiet_days(tmp_path):
    with zipfile.ZipFile(tmp_path / "slack.zip", "w") as archive:
        archive.writestr("users.json", json.dumps([{"id": ANN}]))
        notice = {"type": "message", "ts": f"{T0}.1", "text": "Built", "subtype": "bot_message"}
        archive.writestr("bots/2024-03-01.json", json.dumps([notice]))
        archive.writestr("general/2024-03-01.json", FILES["general.json"][0])
    assert events(read_events(tmp_path / "slack.zip")) == STORY[::2]


def test_named_columns_and_plain_turn_an_export_off(file):
    graph = read_events(file("hoaxy.csv"), format="plain", time="tweet_created_at")
    assert events(graph) == [(ANN, DEE, T0), (ANN, BOB, T1), (CY, DEE, T2)]
    graph = read_events(file("minet.csv"), source="user_did", target="to_user_did")
    assert events(graph) == [(CY, ANN, T2)]


def test_directions_that_a_file_or_its_name_states(file):
    assert not read_events(file("e.csv", f"Source,Target,Type,time\na,b,Undirected,{T0}")).directed
    assert not read_events(file("e.txt", "7 1 2\n9 2 3\n"), format="sociopatterns").directed
    undirected = io.BytesIO()
    nx.write_gexf(nx.Graph([("a", "b", {"time": 1})]), undirected)
    assert not read_events(file("e.gexf", undirected.getvalue().decode())).directed


def test_the_ids_of_edges_are_no_rivals_of_a_graph_s_sources(file):
    content = f"""<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed"><edges>
    <edge id="0" source="1" target="0" start="{T0}"/></edges></graph></gexf>"""
    assert events(read_events(file("e.gexf", content))) == [("1", "0", T0)]


def test_an_update_of_another_format_is_refused(file):
    with pytest.raises(InputError, match="the first file was a twitter export.*format"):
        read_update(read_events(file("v1.jsonl")), file("pushshift.jsonl"), {})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,parent_id,author,time\n2,1,b,1\n", {}, "are posts, give parent_id"),
        ("from,to,time\na,b,1\n", {"format": "myspace"}, "unknown.*bluesky"),
        ("from,to,time\na,b,1\n", {"format": "reddit"}, "has 'author' and 'created_utc'"),
        ('Source,Target,timeset\na,b,"<[1, 2]>"\n', {}, "one interval or two timestamps"),
        (lines(v1(1, ANN, T0)), {}, r"link two people \(post that links nobody: 1\)"),
        (lines(*V1) + '{"id": ', {}, "line 5: not JSON"),
        (lines(*V1[:2], V1[3] | {"created_at": "soon"}), {}, "line 3: the time 'soon'"),
        (csv(comment("1.7E+18", "a", T0), comment("2", "b", T1, "1.7E+18")), {}, "line 3.*rounded"),
    ],
)
def test_refusals(file, content, options, message):
    with pytest.raises(InputError, match=message):
        read_events(file("export", content), **options)


def test_mail_as_whole_messages_or_with_recipients(file):
    date = "Thu, 29 Feb 2024 17:00:00 -0700 (MST)"
    message = f"Message-ID: <1@x>\nDate: {date}\nFrom: Ann@x.org\nTo: bob@x.org, \n\tcy@x.org\n"
    whole = {"file": "sent/1.", "message": f"{message}X-To: Dee\n\nTo: quoted@x.org\n"}
    cut = {"sender": "ann@x.org", "recipients": "bob@x.org, cy@x.org", "subject": "Hi", "date": T0}
    truth = [("ann@x.org", f"{name}@x.org", T0, "message") for name in ("bob", "cy")]
    for row in (whole, cut):
        assert events(read_events(file("mail.csv", csv(row)))) == truth


def test_edges_of_both_kinds_are_refused(file):
    table = f"Source,Target,Type,time\na,b,Directed,{T0}\nb,c,Undirected,{T1}\n"
    with pytest.raises(InputError, match="line 3: this edge is undirected"):
        read_events(file("e.csv", table))
    assert len(read_events(file("e.csv", table), format="plain")) == 2
    graph = f"""<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="undirected"><edges>
    <edge source="a" target="b" type="directed" start="{T0}"/>
    <edge source="b" target="c" start="{T1}"/></edges></graph></gexf>"""
    with pytest.raises(InputError, match="Directed edge found in undirected"):
        read_events(file("e.gexf", graph))


def test_a_split_of_movielens_keeps_users_and_films_apart(file):
    assert read_events(file("u1.base", f"1\t2\t5\t{T0}\n2\t1\t3\t{T1}\n")).bipartite


def test_hydrator_without_its_replies(file):
    row = {"id": 2, "user_screen_name": "bob", "retweet_screen_name": "ann", "created_at": at(T1)}
    assert events(read_events(file("tweets.csv", csv(row)))) == BY_NAME[1:2]
