"""Each declared export, as a small invented file whose events are known.

Where a platform allows, the story is the same: ann posts and mentions dee, bob reposts her, and cy
answers her.
"""

import json
from datetime import UTC, datetime

import networkx as nx
import pandas as pd

T0, T1, T2 = 1_709_251_200, 1_709_251_260, 1_709_251_320
ANN, BOB, CY, DEE = "11", "12", "13", "14"
NAMES = {ANN: "ann", BOB: "bob", CY: "cy", DEE: "dee"}
STORY = [(ANN, DEE, T0, "mention"), (ANN, BOB, T1, "repost"), (ANN, CY, T2, "reply")]
BY_NAME = [(NAMES[u], NAMES[v], time, kind) for u, v, time, kind in STORY]


def at(seconds, pattern="%Y-%m-%dT%H:%M:%S.000Z"):
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def csv(*records):
    return pd.DataFrame(records, dtype=object).to_csv(index=False)


def v1(number, user, time, named=(), **more):
    return {
        "created_at": at(time, "%a %b %d %H:%M:%S +0000 %Y"),
        "id": number,
        "id_str": str(number),
        "text": f"note {number}",
        "source": "web",
        "user": {"id_str": user, "screen_name": NAMES[user], "followers_count": 10 * number},
        "entities": {"user_mentions": [{"id": int(other)} for other in named]},
    } | more


def v2(number, user, time, kind=None, **more):
    links = {"referenced_tweets": [{"type": kind, "id": "1"}]} if kind else {}
    own = {"id": str(number), "author_id": user, "created_at": at(time), "text": f"note {number}"}
    return own | {"conversation_id": "1" if kind == "replied_to" else str(number)} | links | more


def scraped(number, user, time, **more):
    own = {"id": number, "date": at(time), "user": {"id": int(user), "username": NAMES[user]}}
    return own | {"conversationId": number, "retweetCount": 0, "mentionedUsers": None} | more


def toot(number, user, time, **more):
    account = {"id": user, "acct": NAMES[user]}
    return {"id": str(number), "created_at": at(time), "account": account, "uri": "u"} | more


def uri(user, key=1):
    return f"at://{user}/app.bsky.feed.post/{key}"


def commit(user, time, collection, record):
    own = {"operation": "create", "collection": f"app.bsky.feed.{collection}", "rkey": "1"}
    return {"did": user, "time_us": time * 10**6, "commit": own | {"record": record}}


def comment(name, user, time, parent=None):
    own = {"id": name, "author": user, "created_utc": time, "subreddit": "kites"}
    return own | ({"parent_id": parent, "link_id": "t3_p"} if parent else {})


def listing(*things):
    return {"kind": "Listing", "data": {"children": [{"kind": "t1", "data": t} for t in things]}}


def hoaxy(tweet, source, target, time, kind, is_mention=False):
    ends = {"from_user_id": source, "to_user_id": target, "is_mention": is_mention}
    own = {"tweet_id": tweet, "tweet_type": kind, "tweet_created_at": at(time)}
    return {"canonical_url": "https://example.org/a", "date_published": at(0), **ends, **own}


def nodexl(tweet, actor, other, time, relationship, text="note"):
    own = {"Relationship Date (UTC)": at(time, "%F %T"), "Tweet": text, "Imported ID": tweet}
    return {"Vertex 1": actor, "Vertex 2": other, "Relationship": relationship, **own}


def weibo(number, name, time, text="", named="", earlier=""):
    own = {"id": number, "user_id": number, "用户昵称": name, "微博正文": text, "艾特用户": named}
    return own | {"发布时间": at(time + 8 * 3600, "%F %H:%M"), "retweet_id": earlier}


def telegram(number, user, time, **more):
    own = {"id": number, "type": "message", "date": at(0, "%FT%T"), "date_unixtime": str(time)}
    return own | {"from": NAMES[user], "from_id": f"user{user}", "text": "note"} | more


def slack(user, time, text="note", **more):
    return {"type": "message", "user": user, "ts": f"{time}.000000", "text": text} | more


def letter(time, *headers):
    start = f"From someone {at(time, '%a %b %d %H:%M:%S %Y')}"
    return "\n".join([start, *headers, "", "From here on, a body.", "To: no@x.org", "", ""])


V1 = [
    v1(1, ANN, T0, [DEE]),
    {"delete": {"status": {"id": 9}}},
    v1(2, BOB, T1, [ANN, DEE], retweeted_status=v1(1, ANN, T0, [DEE])),
    v1(3, CY, T2, [ANN], in_reply_to_status_id_str="1", in_reply_to_user_id_str=ANN),
]
V2 = [
    v2(1, ANN, T0, entities={"mentions": [{"username": "dee", "id": DEE}]}),
    v2(2, BOB, T1, "retweeted"),
    v2(3, CY, T2, "replied_to", entities={"mentions": [{"username": "ann", "id": ANN}]}),
]
PAGES = [
    {"data": V2[:0:-1], "includes": {"tweets": V2[:1]}},
    {"meta": {"result_count": 0}},
    {
        "data": V2[0] | {"entities": {"mentions": [{"username": "dee"}]}},
        "includes": {"users": [{"id": DEE, "username": "dee"}]},
    },
]
SCRAPED = [
    scraped(1, ANN, T0, mentionedUsers=[{"id": 14, "username": "dee"}]),
    scraped(2, BOB, T1, retweetedTweet=scraped(1, ANN, T0)),
    scraped(3, CY, T2, inReplyToTweetId=1, inReplyToUser={"id": 11, "username": "ann"}),
]
SKY_POST = {"createdAt": at(T0), "facets": [{"features": [{"did": DEE}, {"tag": "kites"}]}]}
SKY_REPLY = {"createdAt": at(T2), "reply": dict.fromkeys(("parent", "root"), {"uri": uri(ANN)})}
SKY_VIEW = {"uri": uri(ANN), "author": {"did": ANN}, "record": SKY_POST}
REDDIT = [("ann", "bob", T1, "reply"), ("bob", "cy", T2, "reply")]
GEXF = f"""<?xml version="1.0"?><gexf xmlns="http://gexf.net/1.3">
<graph timeformat="dateTime">
<attributes class="edge" mode="dynamic"><attribute id="w" title="weight" type="float"/></attributes>
<edges>
<edge source="a" target="b" type="directed" start="{at(T0)}">
<attvalues><attvalue for="w" value="1.5" start="{at(T0)}"/></attvalues></edge>
<edge source="b" target="c"><spells><spell timestamp="{at(T1)}"/><spell start="{at(T2)}"/></spells>
</edge></edges></graph></gexf>"""
EDGES = [("a", "b", T0), ("b", "c", T1), ("b", "c", T2)]
GRAPHML = "\n".join(
    nx.generate_graphml(nx.MultiDiGraph([(u, v, {"time": time}) for u, v, time in EDGES]))
)
RATINGS = [("1", "1", T0), ("2", "1", T1)]

FILES = {  # the file's name and content, its format, and its events
    "v1.jsonl": (lines(*V1), "twitter", STORY),
    "v1_indented.json": (json.dumps(V1, indent=1), "twitter", STORY),
    "v1_flattened.csv": (pd.json_normalize([V1[0], *V1[2:]]).to_csv(), "twitter", STORY),
    "search.json": (json.dumps({"statuses": V1, "search_metadata": {}}), "twitter", STORY),
    "hydrator.csv": (
        "created_at,id,in_reply_to_screen_name,in_reply_to_status_id,in_reply_to_user_id,"
        "reweet_id,retweet_screen_name,source,user_screen_name\n"
        f"{at(T1)},2,,,,1,ann,web,bob\n{at(T2)},3,ann,1,11,,,web,cy\n",
        "hydrator",
        BY_NAME[1:],
    ),
    "json2csv.csv": (
        "id,created_at,user_id,user_screen_name,tweet_type,retweet_or_quote_id,"
        f"retweet_or_quote_user_id\n2,{at(T1)},12,bob,retweet,1,11\n3,{at(T2)},13,cy,quote,1,11\n",
        "twitter",
        [STORY[1], (ANN, CY, T2, "quote")],
    ),
    "v2.jsonl": (lines(*V2), "twitter", STORY),
    "pages.jsonl": (lines(*PAGES), "twitter", STORY),
    "some_ids.jsonl": (
        lines(
            V2[1],
            V2[0] | {"entities": {"mentions": [{"username": "dee", "id": DEE}, {"username": "e"}]}},
        ),
        "twitter",
        [STORY[0], (ANN, "e", T0, "mention"), STORY[1]],
    ),
    "twarc.csv": (
        csv(
            v2(1, ANN, T0) | {"entities.mentions": json.dumps([{"id": DEE}])},
            v2(2, BOB, T1) | {"referenced_tweets.retweeted.id": "1"},
            v2(3, CY, T2) | {"referenced_tweets.replied_to.id": "1", "in_reply_to_user_id": ANN},
        ),
        "twitter",
        STORY,
    ),
    "twarc_handles.csv": (
        csv(
            v2(2, BOB, T1) | {"author.username": "bob", "entities.mentions": "[]"},
            v2(3, CY, T2)
            | {"in_reply_to_user_id": ANN, "in_reply_to_username": "ann"}
            | {"entities.mentions": '["@Ann", "@bob", "@dee"]'},
        ),
        "twitter",
        [STORY[2], (CY, BOB, T2, "mention"), (CY, "dee", T2, "mention")],
    ),
    "snscrape.jsonl": (lines(*SCRAPED), "snscrape", STORY),
    "snscrape.csv": (
        csv(*SCRAPED).replace("'username'", "'created': datetime.date(2020, 1, 1), 'username'"),
        "snscrape",
        BY_NAME,
    ),
    "hoaxy.csv": (
        csv(
            hoaxy(1, ANN, DEE, T0, "origin", True),
            hoaxy(2, ANN, BOB, T1, "retweet"),
            hoaxy(3, CY, DEE, T2, "reply"),
        ),
        "hoaxy",
        [*STORY[:2], (CY, DEE, T2, "mention")],
    ),
    "nodexl.csv": (
        ",,Other Columns,,,\n"
        + csv(
            nodexl(1, "ann", "dee", T0, "Mentions"),
            nodexl(2, "bob", "dee", T1, "Mentions", "RT @Ann: @dee"),
            nodexl(2, "bob", "ann", T1, "Mentions", "RT @Ann: @dee"),
            nodexl(3, "cy", "ann", T2, "Replies to"),
            nodexl(4, "cy", "cy", T2, "Tweet"),
        ),
        "nodexl",
        BY_NAME,
    ),
    "nodexl_plain.csv": (f"Vertex 1,Vertex 2,Date\na,b,{T0}\n", "nodexl", EDGES[:1]),
    "nodexl_retweet.csv": (
        csv(nodexl(2, "bob", "dee", T1, "Mentions"), nodexl(2, "bob", "ann", T1, "Retweet")),
        "nodexl",
        BY_NAME[1:2],
    ),
    "nodexl_trimmed.csv": (
        f"Vertex 1,Vertex 2,Relationship,Date\nbob,ann,Quote,{T1}\n",
        "nodexl",
        [("ann", "bob", T1, "quote")],
    ),
    "weibo_search.csv": (
        csv(
            weibo(1, "安", T0, named="迪"),
            weibo(2, "波", T1, earlier=1),
            weibo(3, "茜", T2, "好//@波:转发", "波", earlier=1),
        ),
        "weibo",
        [("安", "迪", T0, "mention"), ("安", "波", T1, "repost"), ("波", "茜", T2, "repost")],
    ),
    "weibo_dotted.csv": (
        csv(weibo(3, "茜", T2, "好//@小·波:转发//@安:看", earlier=1)),
        "weibo",
        [("小·波", "茜", T2, "repost")],
    ),
    "13.csv": (
        "id,bid,正文,日期,@用户,源用户id,源用户昵称,源微博id\n"
        f"2,Q,好,{T1},,11,安,1\n3,R,好,{T2},安,,,\n",
        "weibo",
        [(ANN, CY, T1, "repost"), (CY, ANN, T2, "mention")],
    ),
    "12.csv": (
        "id,bid,正文,日期,@用户,源用户id,源微博id\n"
        f"2\t,Q,好,{at(T1 + 8 * 3600, '%F %T')},,11,1\t\n",
        "weibo",
        STORY[1:2],
    ),
    "pushshift.jsonl": (
        lines(
            comment("p", "ann", T0),
            comment("b", "bob", str(T1), "t3_p"),
            comment("c", "cy", float(T2), "t1_b"),
            comment("d", "[deleted]", T2, "t1_b"),
        ),
        "reddit",
        REDDIT,
    ),
    "numbered.jsonl": (
        lines(comment("ixk2a1b", "bob", T1), comment("c", "cy", T2, int("ixk2a1b", 36))),
        "reddit",
        REDDIT[1:],
    ),
    "thread.json": (
        json.dumps(
            [
                listing(comment("p", "ann", T0)),
                listing(
                    comment("b", "bob", T1, "t3_p")
                    | {"replies": listing(comment("c", "cy", T2, "t1_b") | {"replies": ""})}
                ),
            ]
        ),
        "reddit",
        REDDIT,
    ),
    "mastodon.json": (
        json.dumps(
            [
                toot(1, ANN, T0, mentions=[{"id": DEE}]),
                toot(2, BOB, T1, reblog=toot(1, ANN, T0)),
                toot(3, CY, T2, in_reply_to_id="1", mentions=[{"id": ANN}]),
            ]
        ),
        "mastodon",
        STORY,
    ),
    "jetstream.jsonl": (
        lines(
            commit(ANN, T0, "post", SKY_POST),
            commit(DEE, T1, "like", {"subject": {"uri": uri(ANN)}}),
            commit(BOB, T1, "repost", {"subject": {"uri": uri(ANN)}}),
            commit(CY, T2, "post", SKY_REPLY),
        ),
        "bluesky",
        STORY,
    ),
    "feed.json": (
        json.dumps(
            {
                "feed": [
                    {"post": SKY_VIEW, "reason": {"by": {"did": BOB}, "indexedAt": at(T1)}},
                    {"post": {"uri": uri(CY), "author": {"did": CY}, "record": SKY_REPLY}},
                ]
            }
        ),
        "bluesky",
        STORY,
    ),
    "sdk_feed.json": (
        json.dumps({"post": SKY_VIEW, "reason": {"by": {"did": BOB}, "indexed_at": at(T1)}}),
        "bluesky",
        STORY[:2],
    ),
    "minet.csv": (
        "uri,timestamp_utc,user_did,to_user_did,repost_by_user_did,repost_timestamp_utc,"
        f"mentioned_user_dids\np,{T0},11,,,,14\np,{T0},11,,12,{T1},14\nq,{T2},13,11,,,\n",
        "bluesky",
        STORY,
    ),
    "result.json": (
        json.dumps(
            {
                "chats": {
                    "list": [
                        {"id": 7, "messages": [telegram(1, BOB, T1, forwarded_from="ann")]},
                        {
                            "id": 8,
                            "messages": [
                                telegram(1, ANN, T0, text=["hi ", {"text": "D", "user_id": 14}]),
                                telegram(2, CY, T2, reply_to_message_id=1),
                            ],
                        },
                    ]
                }
            },
            indent=1,
        ),
        "telegram",
        [(f"user{u}", f"user{v}", time, kind) for u, v, time, kind in STORY],
    ),
    "old_chats.json": (
        json.dumps(
            {
                "chats": {
                    "list": [
                        {"messages": [telegram(1, u, t, from_id=int(u), text=[named])]}
                        for u, t, named in (
                            (ANN, T0, {"text": "Bob", "user_id": 12}),
                            (BOB, T1, {"text": "Ann", "user_id": 11}),
                        )
                    ]
                }
            }
        ),
        "telegram",
        [(ANN, BOB, T0, "mention"), (BOB, ANN, T1, "mention")],
    ),
    "general.json": (
        json.dumps(
            [
                slack(ANN, T0, "hi <@14|dee>", thread_ts=f"{T0}.000000"),
                slack(BOB, T1, "<@12> was added by <@11>", subtype="channel_join"),
                slack(CY, T2, thread_ts=f"{T0}.000000"),
            ]
        ),
        "slack",
        STORY[::2],
    ),
    "mail.csv": (
        csv(
            {
                "From": "Ann <ANN@x.org>",
                "To": '"Doe, Bob" <bob@x.org>, cy@x.org',
                "Cc": "bob@x.org; Roe, Dee",
                "Date": "Thu, 29 Feb 2024 16:00:00 -0800 (PST)",
            }
        ),
        "mail",
        [("ann@x.org", to, T0, "message") for to in ("Roe, Dee", "bob@x.org", "cy@x.org")],
    ),
    "mail_cells.csv": (
        csv(
            {"From": "a@x.org (A; z@x.org)", "To": "['b@x.org']", "Cc": "[]", "Date": T0},
            {"From": "Cy Poe", "To": "b@x.org", "Cc": "", "Date": T1},
            {"From": "b@x.org", "To": "'Cy Poe'", "Cc": "", "Date": T2},
        ),
        "mail",
        [
            ("a@x.org", "b@x.org", T0, "message"),
            ("Cy Poe", "b@x.org", T1, "message"),
            ("b@x.org", "Cy Poe", T2, "message"),
        ],
    ),
    "blotted.mbox": (
        letter(T0, "From: @nn @end|ng |rom x@org (Ann)", "Message-ID: <1@x>")
        + letter(T1, "From: bob @end|ng |rom x@org (Bob)", "In-Reply-To: <1@x>"),
        "mail",
        [("_nn@x_org", "bob@x_org", T1, "reply")],
    ),
    "inbox.mbox": (
        letter(
            0,
            "From: a@x.org",
            "To: b@x.org,",
            " c@x.org",
            "Message-ID: <1@x>",
            "Date: 1 Mar 2024 01:00 +0100",
        )
        + letter(T1, "From: d at x.org (Dee)", "In-Reply-To: <1@x>", "Subject: =?utf-8?q?=C3=A9?="),
        "mail",
        [
            ("a@x.org", "b@x.org", T0, "message"),
            ("a@x.org", "c@x.org", T0, "message"),
            ("a@x.org", "d@x.org", T1, "reply"),
        ],
    ),
    "80.txt": (
        "['ROOT', 'ROOT', '0.0']->['11', '80', '0.0']\n['11', '80', '0.0']->['12', '80', '1.5']\n"
        + 2 * "['12', '80', '1.5']->['13', '81', '2.0']\n",
        "twitter15",
        [(ANN, BOB, 90, "repost"), (BOB, CY, 120, "reply")],
    ),
    "ratings.csv": (
        f"userId,movieId,rating,timestamp\n1,1,4,{T0}\n2,1,5,{T1}\n",
        "movielens",
        RATINGS,
    ),
    "ratings.dat": (f"1::1::4::{T0}\n2::1::5::{T1}\n", "movielens", RATINGS),
    "u.data": (f"1\t1\t4\t{T0}\n2\t1\t5\t{T1}\n", "movielens", RATINGS),
    "ml.inter": (
        f"user_id:token\titem_id:token\ttimestamp:float\n1\t1\t{T0}\n2\t1\t{T1}\n",
        "recbole",
        RATINGS,
    ),
    "jodie.csv": (
        f"user_id,item_id,timestamp,state_label,features\n1,1,{T0},0,.1,.2\n2,1,{T1},0,.3,.4\n",
        "jodie",
        RATINGS,
    ),
    "tkgl.csv": (f"ts,head,tail,relation_type\n{T0},a,b,3\n", "tgb", EDGES[:1]),
    "tgbn.csv": (f"ts,user_id,genre,weight\n{T0},1,1,.5\n{T1},2,1,.5\n", "tgb", RATINGS),
    "timestamps.csv": (
        f'Source,Target,Type,timeset\na,b,Directed,<[{T0}]>\nb,c,Directed,"<[{T1}, {T2}]>"\n',
        "gephi",
        EDGES,
    ),
    "intervals.csv": (
        f'Source,Target,timeset\na,b,"<[{T0}, {T2}]>"\nb,c,"<[{T1}, {T1}]; [{T2}, Infinity]>"\n',
        "gephi",
        EDGES,
    ),
    "graph.gexf": (GEXF, "plain", EDGES),
    "zoned.gexf": (
        f"""<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed"
        timezone="Asia/Tokyo"><edges><edge source="a" target="b" timestamp="{at(T0)}"/>
        <edge source="b" target="c" intervals="&lt;[2024-03-01T09:01:00, 2024-03-01T09:01:30];
        [2024-03-01T09:02:00, Infinity]&gt;"/></edges></graph></gexf>""",
        "plain",
        EDGES,
    ),
    "graph.graphml": (GRAPHML, "plain", EDGES),
}
