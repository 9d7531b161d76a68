from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, read_cascades
from spreadcast.features.same_story import same_stories

HOAX = "Scientists warn that a second, much stronger earthquake will strike the city tonight"
CHINESE = "紧急通知：地震局预测今晚十点将有更强余震，请大家立即转告亲友，不要留在室内"


def grouped(*texts, authors=None, **options):
    count = len(texts)
    users = authors or [f"u{n}" for n in range(count)]
    posts = pd.DataFrame({"cascade": range(count), "user": users, "time": range(count)})
    return same_stories(read_cascades(posts), texts=texts, **options).tolist()


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (HOAX, f"RT @ann: {HOAX.upper()}!!! 😱 https://t.co/abc @bob @cy"),
        (HOAX, HOAX.replace("much stronger", "far stronger") + ". Share!"),
        (HOAX, f'<p><span class="h-card">{HOAX}</span></p>'),
        (CHINESE, f"【转】{CHINESE}[泪][泪][蜡烛]http://t.cn/zY1QWp0 快转"),
        (CHINESE, CHINESE.replace("地震局", "地.震.局").replace("十点", "１０点")),
        ("Сегодня ночью будет второе землетрясение", "сегодня ночью будет ВТОРОЕ землетрясение!"),
        (
            "कल रात दूसरा बड़ा भूकंप आएगा, सब लोग घर से बाहर रहें",
            "कल रात दूसरा बड़ा भूकंप आएगा सब लोग घर से बाहर रहें!",
        ),
        (
            "Look https://example.org/dam?id=7&amp;utm_source=a.",
            "看http://www.EXAMPLE.org/dam/?id=7吧",
        ),
        ("<https://example.org/a|the dam>", "[https://example.org/a](https://example.org/a)"),
        ("https://x.com/ann/status/1?s=20", "(https://x.com/ann/status/1)"),
    ],
)
def test_copies_are_one_story(text, copy):
    assert grouped(text, "Something else that is long enough to be compared", copy) == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "other"),
    [
        (HOAX, "Scientists say that no one can tell when an earthquake will strike a city"),
        (CHINESE, "地震局表示目前无法预测余震，请大家不要相信传言，注意官方通知"),
        ("Good morning, everyone", "Good morning, everyone"),
        ("转发微博", "转发微博"),
        (None, None),
        (
            "@a_long_handle @another_long_handle @third yes",
            "@a_long_handle @another_long_handle no",
        ),
        ("Rain https://example.org/", "Snow https://example.org"),
        ("https://example.org/watch?v=1", "https://example.org/watch?v=2"),
        ("https://example.org/a?x=1&region=1", "https://example.org/a?x=1&region=2"),
        ("https://zh.wikipedia.org/wiki/地震", "https://zh.wikipedia.org/wiki/台风"),
        tuple(
            f'{word} <a href="https://example.org/tags/sky" class="mention hashtag">#sky</a>'
            for word in ("Rain", "Snow")
        ),
        ("https://t.co/aBc", "https://t.co/abc"),
        ("Rain https://t.co/a…", "Snow https://t.co/a…"),
        (
            "中国地震台网正式测定：04月20日08时02分在四川省雅安市芦山县发生7.0级地震，震源深度13千米",
            "中国地震台网正式测定：04月21日17时05分在四川省雅安市芦山县发生5.4级地震，震源深度17千米",
        ),
    ],
)
def test_other_stories_stay_apart(text, other):
    assert grouped(text, other) == [0, 1]


def test_a_link_under_all_of_an_authors_posts_is_a_signature():
    texts = [f"{word} https://example.org/subscribe" for word in ("Rain", "Snow", "Hail")]
    assert grouped(*texts) == [0, 0, 0]
    assert grouped(*texts, authors=["ann"] * 3) == [0, 1, 2]


def test_a_later_post_does_not_join_two_stories():
    texts = HOAX, "Read https://example.org/a", f"{HOAX} https://example.org/a"
    assert grouped(*texts) == [0, 0, 0]
    assert grouped(*texts, as_of=2) == grouped(*texts, as_of=0) == [0, 1, 2]


def test_groups_equal_those_of_comparing_every_pair():
    rng = np.random.default_rng(0)
    texts = []
    for _ in range(40):
        original = rng.integers(0x4E00, 0x5E00, 60)
        for changed in rng.uniform(0, 0.3, 5):
            noise = rng.integers(0x4E00, 0x5E00, 60)
            texts.append("".join(map(chr, np.where(rng.random(60) < changed, noise, original))))
    shingles = [{text[n : n + 2] for n in range(59)} for text in texts]
    copies = nx.empty_graph(len(texts))
    for (one, a), (other, b) in combinations(enumerate(shingles), 2):
        if len(a & b) >= len(a | b) / 2:
            copies.add_edge(one, other)
    assert 40 < nx.number_connected_components(copies) < 180
    assert grouped(*texts) == [min(nx.node_connected_component(copies, n)) for n in copies]


def test_an_exports_roots_give_the_texts_and_replies_do_not():
    def tweet(number, text, **more):
        when = f"Fri Mar 01 10:0{number}:00 +0000 2024"
        user = {"id_str": f"u{number}", "screen_name": f"name{number}"}
        return {"id_str": str(number), "created_at": when, "text": text, "user": user} | more

    reply = {"in_reply_to_status_id_str": "99", "in_reply_to_user_id_str": "u99"}
    tweets = [tweet(1, HOAX), tweet(2, HOAX, **reply), tweet(3, f"{HOAX}!")]
    cascades = read_cascades(pd.DataFrame(tweets), format="twitter")
    assert same_stories(cascades).tolist() == [0, 1, 0]


def test_cascades_named_by_links_need_no_text():
    names = ["https://example.org/a", "https://example.org/b", "http://example.org/a?fbclid=1"]
    cascades = read_cascades(pd.DataFrame({"cascade": names, "user": "ann", "time": [1, 2, 3]}))
    assert same_stories(cascades).tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="1 texts for 3 cascades"):
        same_stories(cascades, texts=["one"])
