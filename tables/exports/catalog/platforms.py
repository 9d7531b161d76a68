"""The other platforms, chats and mail."""

from spreadcast.tables.exports import shapes
from spreadcast.tables.exports.declaration import FILE_NAME, SERVED, Export, Link, Posts
from spreadcast.tables.exports.fields import Cells, found, where

_SELF_DATED = SERVED | {"stray_dates": None}  # the writer's own device sets the time
# Weibo's mentions give nicknames, which are unique. `//@name:` is whom a repost came through.
_WEIBO_SEARCH = Posts(
    id="id|微博id",
    author="用户昵称",
    time="发布时间",
    text="微博正文",
    links=(
        Link("repost", "retweet_id", found("微博正文", r"//@([^\s@:：]+) ?[:：]", retweet_id=".+")),
        Link("mention", user=found("艾特用户", "[^,，]+")),
    ),
)
_WEIBO_CRAWLER = Posts(
    id="id",
    author=f"用户id|{FILE_NAME}",
    name="用户昵称",
    time="完整日期|日期",
    text="正文",
    links=(
        Link("repost", "源微博id", "源用户id", name="源用户昵称"),
        Link("mention", user=found("@用户", "[^,，]+")),
    ),
)
_THING = r"^(?:t[13]_)?(.+)"  # Reddit puts a post's kind before its id, but not everywhere
_REDDIT = Posts(
    id=found("id|comment_id", _THING),
    author=found("author", r"^[^\[].*"),
    time="created_utc",
    text="body|title",
    root=found("link_id|post_id|submission_id", _THING),
    links=(
        Link("repost", found("crosspost_parent", _THING), "crosspost_parent_list.author"),
        Link("reply", Cells("parent_id", shapes.reddit_parent)),
    ),
)
_MASTODON = Posts(
    id="id",
    author="account.id",
    name="account.acct",
    time="created_at",
    text="content",
    links=(
        Link("repost", embedded="reblog"),
        Link("reply", "in_reply_to_id", "in_reply_to_account_id"),
        Link("quote", embedded="quote.quoted_status"),
        Link("mention", user="mentions.id"),
    ),
    account={
        "followers": "account.followers_count",
        "following": "account.following_count",
        "posts": "account.statuses_count",
        "joined": "account.created_at",
    },
)
_DID = r"^at://([^/]+)/app\.bsky\.feed\.post/"  # a post's address holds its author
_QUOTED = "record.embed.record.uri|record.embed.record.record.uri"
_BLUESKY = Posts(
    id="uri",
    author="author.did",
    name="author.handle",
    time="time_us|record.createdAt|record.created_at",
    text="record.text",
    root="record.reply.root.uri",
    links=(
        Link("repost", "record.subject.uri", found("record.subject.uri", _DID)),
        Link("reply", "record.reply.parent.uri", found("record.reply.parent.uri", _DID)),
        Link("quote", found(_QUOTED, r".+/app\.bsky\.feed\.post/.+"), found(_QUOTED, _DID)),
        Link("mention", user="record.facets.features.did"),
    ),
    account={"joined": "author.createdAt"},
)
_MINET = Posts(
    id=where("uri", repost_by_user_did=""),
    author="repost_by_user_did|user_did",
    name="repost_by_user_handle|user_handle",
    time="repost_timestamp_utc|timestamp_utc",
    text="text",
    root="to_root_post_uri",
    links=(
        Link(
            "repost",
            where("uri", repost_by_user_did=".+"),
            where("user_did", repost_by_user_did=".+"),
        ),
        Link("reply", "to_post_uri", "to_user_did"),
        Link("quote", "quoted_uri", "quoted_user_did"),
        Link("mention", user=found("mentioned_user_dids", "[^|]+")),
    ),
)
_TELEGRAM = Posts(
    id="id",
    author="from_id|from",
    name="from",
    time="date_unixtime|date",
    text="text",
    links=(
        Link("repost", user="forwarded_from_id|forwarded_from"),
        Link("reply", "reply_to"),
        Link("mention", user="mentions"),
    ),
)
_SLACK = Posts(
    id="ts",
    author=where("user", subtype="|thread_broadcast|file_share|me_message"),
    name="user_profile.name",
    time="ts",
    text="text",
    links=(
        Link("reply", "thread_ts", "parent_user_id"),
        Link("mention", user=found("text", r"<@(\w+)")),
    ),
)
_TO = "To|recipients"
_MAIL = Posts(
    id=Cells("Message-ID", shapes.message_ids),
    author=Cells("From|sender", shapes.addresses),
    text="Subject",
    root=("cascade|thread|thread_id", Cells("References|In-Reply-To", shapes.message_ids)),
    links=(
        # The archive of a mailing list names no recipients, and only its threads link people.
        Link("reply", Cells("In-Reply-To", shapes.message_ids, when={_TO: ""})),
        *(Link("message", user=Cells(header, shapes.addresses)) for header in (_TO, "Cc", "Bcc")),
    ),
)
_WHOLE_MESSAGES = Posts(
    id=shapes.header("message", "Message-ID", shapes.message_ids),
    author=shapes.header("message", "From", shapes.addresses),
    time=shapes.header("message", "Date", shapes.mail_date),
    text=shapes.header("message", "Subject", str.splitlines),
    links=(Link("message", user=shapes.header("message", "To|Cc|Bcc", shapes.addresses)),),
)

EXPORTS = [
    Export(
        "weibo",
        ("微博正文", "艾特用户|retweet_id"),
        _WEIBO_SEARCH,
        header="用户昵称|微博正文",
        options=SERVED | {"timezone": "Asia/Shanghai"},
    ),
    Export(
        "weibo",
        ("bid", "正文", "@用户"),
        _WEIBO_CRAWLER,
        header="bid|正文",
        options=SERVED | {"timezone": "Asia/Shanghai"},
    ),
    Export(
        "reddit pushshift",
        ("parent_id|subreddit",),
        _REDDIT,
        options=SERVED,
        records=shapes.reddit_listing,
    ),
    Export(
        "mastodon",
        ("account.acct", "visibility|in_reply_to_id|uri"),
        _MASTODON,
        options=SERVED,
        records="statuses|ancestors|descendants",
    ),
    Export("bluesky", ("time_us",), _BLUESKY, options=SERVED, records=shapes.bluesky_commit),
    Export(
        "bluesky",
        ("uri", "author.did"),
        _BLUESKY,
        options=_SELF_DATED,
        records=shapes.bluesky_views,
    ),
    Export("bluesky", ("uri", "to_user_did"), _MINET, options=_SELF_DATED),
    Export(
        "telegram",
        (where("id", type="message"), "from"),
        _TELEGRAM,
        options=SERVED,
        records=shapes.telegram_messages,
        files=r"(^|/)result\.json$",
    ),
    Export(
        "slack",
        (found("ts", r"^\d{10}\.\d+$", type="message"), "text"),
        _SLACK,
        options=SERVED,
        records="messages",
        files=r"/\d{4}-\d\d-\d\d\.json$",
    ),
    Export("mail mbox", (_TO, "Subject|Cc|Bcc"), _MAIL),
    Export("mail", (_WHOLE_MESSAGES.id,), _WHOLE_MESSAGES, header="file|message"),
]
