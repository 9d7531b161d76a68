"""Twitter/X, as its APIs, scrapers and research tools give it."""

from dataclasses import replace

from spreadcast.tables.exports import shapes
from spreadcast.tables.exports.declaration import SERVED, Export, Link, Posts
from spreadcast.tables.exports.fields import Cells, found, where

_HANDLES = SERVED | {"id_case": "ignore"}
_TWITTER_V1 = Posts(
    id="id_str|id",
    author="user.id_str|user.id",
    name="user.screen_name",
    time="created_at",
    text="extended_tweet.full_text|full_text|text",
    links=(
        Link(
            "repost",
            where("retweet_or_quote_id", tweet_type="retweet"),
            where("retweet_or_quote_user_id", tweet_type="retweet"),
            embedded="retweeted_status",
        ),
        Link(
            "reply",
            "in_reply_to_status_id_str|in_reply_to_status_id",
            "in_reply_to_user_id_str|in_reply_to_user_id",
        ),
        Link(
            "quote",
            "quoted_status_id_str|retweet_or_quote_id",
            "retweet_or_quote_user_id",
            "quoted_status",
        ),
        Link(
            "mention",
            user="extended_tweet.entities.user_mentions.id_str|entities.user_mentions.id_str|"
            "entities.user_mentions.id",
        ),
    ),
    account={
        "followers": "user.followers_count",
        "following": "user.friends_count",
        "posts": "user.statuses_count",
        "verified": "user.verified",
        "joined": "user.created_at",
    },
)
_HYDRATOR = replace(
    _TWITTER_V1,
    author="user.screen_name",
    links=(
        Link("repost", "retweet_id|reweet_id", "retweet_screen_name"),  # as early versions spell it
        Link("reply", "in_reply_to_status_id", "in_reply_to_screen_name"),
    ),
)
_TWITTER_V2 = Posts(
    id="id",
    author="author_id|author.id",
    name="author.username",
    time="created_at",
    text="note_tweet.text|text",
    root="conversation_id",
    links=(
        Link(
            "repost",
            "referenced_tweets.retweeted.id",
            "retweeted_user_id",
            "referenced_tweets.type=retweeted",
            name="retweeted_username",
        ),
        Link(
            "reply",
            "referenced_tweets.replied_to.id",
            "in_reply_to_user_id",
            "referenced_tweets.type=replied_to",
            name="in_reply_to_username",
        ),
        Link(
            "quote",
            "referenced_tweets.quoted.id",
            "quoted_user_id",
            "referenced_tweets.type=quoted",
            name="quoted_username",
        ),
        # twarc-csv lists only handles, in a column that no path into JSON matches.
        Link(
            "mention",
            user=(
                "entities.mentions.id|entities.mentions.username",
                found("entities mentions", r"[\"']@(\w+)[\"']"),
            ),
        ),
        Link("mention", user="entities.mentions.id=.username"),  # beside others that have ids
    ),
    account={
        "followers": "author.public_metrics.followers_count",
        "following": "author.public_metrics.following_count",
        "posts": "author.public_metrics.tweet_count",
        "verified": "author.verified",
        "joined": "author.created_at",
    },
)
_SNSCRAPE = Posts(
    id="id",
    author="user.id",
    name="user.username",
    time="date",
    text="rawContent|content",
    root="conversationId",
    links=(
        Link("repost", embedded="retweetedTweet"),
        Link("reply", "inReplyToTweetId", "inReplyToUser.id"),
        Link("quote", embedded="quotedTweet"),
        Link("mention", user="mentionedUsers.id"),
    ),
    account={
        "followers": "user.followersCount",
        "following": "user.friendsCount",
        "posts": "user.statusesCount",
        "verified": "user.verified",
        "joined": "user.created",
    },
)
_SNSCRAPE_PRINTED = Posts(
    id="id",
    author=Cells("user|username", shapes.snscrape_handles),
    time="date",
    text="rawContent|content",
    root="conversationId",
    links=(
        Link(
            "repost",
            found("retweetedTweet", r"/status/(\d+)"),
            Cells("retweetedTweet", shapes.snscrape_handles),
        ),
        Link("reply", "inReplyToTweetId", Cells("inReplyToUser", shapes.snscrape_handles)),
        Link(
            "quote",
            found("quotedTweet", r"/status/(\d+)"),
            Cells("quotedTweet", shapes.snscrape_handles),
        ),
        Link("mention", user=Cells("mentionedUsers", shapes.snscrape_handles)),
    ),
)
# Hoaxy's rows already go the way of the article, which a reply takes to the person answered.
_HOAXY = Posts(
    id="tweet_id",
    author=(where("to_user_id", is_mention="false|0", tweet_type="retweet|quote"), "from_user_id"),
    time="tweet_created_at",
    text="title",
    root="canonical_url|id",
    links=(
        Link("repost", user=where("from_user_id", is_mention="false|0", tweet_type="retweet")),
        Link("quote", user=where("from_user_id", is_mention="false|0", tweet_type="quote")),
        Link(
            "mention",
            user=(
                where("to_user_id", is_mention="true|1"),
                where("to_user_id", tweet_type="reply|origin"),
            ),
        ),
    ),
)
_VERTICES = "Vertex 1|Vertex 2"
_OF_TWEETS = where("Vertex 2", Relationship="mentions.*|replies to|retweet|quote")
_NODEXL = Posts(
    id="Imported ID",
    author="Vertex 1",
    time="Relationship Date (UTC)|Tweet Date (UTC)",
    text="Tweet",
    links=(
        Link(
            "repost",
            where("Retweet ID", Relationship="retweet"),
            # The free edition lists a retweet as mentions of everybody in its text.
            (where("Vertex 2", Relationship="retweet"), Cells("Tweet", shapes.retweeted_handle)),
        ),
        Link(
            "reply",
            where("In-Reply-To Tweet ID", Relationship="replies to"),
            where("Vertex 2", Relationship="replies to"),
        ),
        Link(
            "quote",
            where("Quoted Status ID", Relationship="quote"),
            where("Vertex 2", Relationship="quote"),
        ),
        Link("mention", user=where("Vertex 2", Relationship="mentions(in(replyto|quote.*))?")),
    ),
)
_TWITTER15 = Posts(
    author="user",
    time="seconds",
    root="tree",
    links=(
        Link("repost", user=where("parent", same_tweet="true")),
        Link("reply", user=where("parent", same_tweet="false")),
    ),
)

EXPORTS = [
    Export("hydrator", ("retweet_screen_name",), _HYDRATOR, options=_HANDLES),
    Export(
        "twitter twarc x",
        ("id_str|idstr|retweet_or_quote_id|in_reply_to_status_id", "user.screen_name"),
        _TWITTER_V1,
        options=SERVED,
        records="statuses|results",
    ),
    Export(
        "twitter twarc twarc2 twarc-csv x",
        (
            "referenced_tweets.id|referenced_tweets.retweeted.id|in_reply_to_user_id|"
            "author.username|edit_history_tweet_ids|public_metrics.retweet_count",
            found("id", r"^\d"),
        ),
        _TWITTER_V2,
        options=SERVED,
        records=shapes.twitter_page,
    ),
    Export(
        "snscrape",
        ("conversationId", "retweetCount", found("user.id", r"^\d")),
        _SNSCRAPE,
        options=SERVED,
    ),
    Export("snscrape", ("mentionedUsers", "retweetCount"), _SNSCRAPE_PRINTED, options=_HANDLES),
    Export("hoaxy", ("is_mention", "tweet_type", "to_user_id"), _HOAXY, options=SERVED),
    Export("nodexl", (_OF_TWEETS, _NODEXL.time), _NODEXL, header=_VERTICES, options=_HANDLES),
    Export("nodexl", (_OF_TWEETS,), replace(_NODEXL, time=""), header=_VERTICES, options=_HANDLES),
    Export(
        "nodexl",
        ("Vertex 1",),
        columns={"source": "Vertex 1", "target": "Vertex 2"},
        header=_VERTICES,
    ),
    Export(
        "twitter15 twitter16",
        ("tree", "same_tweet"),
        _TWITTER15,
        options=SERVED | {"time_format": "steps"},
        files=r"(^|/)tree/\d+\.txt$",
    ),
]

SERIES_EXPORTS = [
    Export(
        "twitter twarc2",
        ("end", "tweet_count|day_count|hour_count|minute_count"),
        columns={"time": "start"},
        records="data",
    ),
]
