"""Write `tweets.jsonl`: three invented weeks of a town's tweets, as Twitter's API would give them.

No account or story in it is real. Three things are planted for the briefing to find: a rumor that
is still growing when the export ends, a second copy of that rumor, and five accounts that retweet
together.
"""

import heapq
import itertools
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

START = datetime(2024, 3, 1, 8, tzinfo=UTC)
HOURS = 21 * 24
STORIES = 240
ACCOUNTS = 3000
FIRST_ID = 70_000
RING = range(ACCOUNTS, ACCOUNTS + 5)
RING_SHARE = 0.08  # of the stories
RING_SPREAD = 18 / 3600  # hours within which all its members retweet
QUOTE_SHARE = 0.3  # of those who pass a story on; the others retweet it
LARGE_AUDIENCE = 40  # followers who read an account, above which it always quotes
MEAN_DELAY = 1.0  # hours until a follower passes it on
FADING = 3.0  # hours after which a story has half of its appeal
RUMOR = "Tap water is unsafe to drink, says a leaked memo"

SUBJECTS = ["Council", "Teachers", "Nurses", "Police", "Farmers", "Students", "Drivers", "Traders"]
VERBS = ["reject", "praise", "question", "delay", "fund", "inspect", "defend", "close"]
PLACES = ["harbour", "library", "stadium", "market", "bridge", "museum", "airport", "theatre"]
ENDINGS = ["budget", "repairs", "opening hours", "new owner", "prices", "expansion", "night shift"]

rng = np.random.default_rng(0)
audience = np.minimum(6 * (1 + rng.pareto(1.3, ACCOUNTS)), 900).astype(int)
tweet_ids = itertools.count(1000)


def tweet(account: int, hour: float, text: str, kind: str = "", earlier: str = "") -> dict:
    name = f"user{account}" if account < ACCOUNTS else f"newsflash{account - ACCOUNTS + 1}"
    readers = audience[account] if account < ACCOUNTS else 5
    followers = readers * (20 + hour / 100)  # it grows, as in tweets that were collected live
    return {
        "id": str(next(tweet_ids)),
        "author_id": str(FIRST_ID + account),
        "author": {"username": name, "public_metrics": {"followers_count": int(followers)}},
        "created_at": f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%S}.000Z",
        "text": text,
        "referenced_tweets": [{"type": kind, "id": earlier}] if kind else [],
    }


def story(text: str, author: int, began: float, appeal: float, has_ring: bool) -> list[dict]:
    """Each account shows the story to its followers, of whom some pass it on."""
    tweets, reached, waiting = [], set(), [(began, author, "")]
    while waiting:
        hour, account, heard_from = heapq.heappop(waiting)
        if hour >= HOURS or account in reached:
            continue
        reached.add(account)
        if not heard_from:
            tweets.append(tweet(account, hour, text))
            shown = tweets[-1]["id"]
        elif rng.random() < QUOTE_SHARE or audience[account] > LARGE_AUDIENCE:
            tweets.append(tweet(account, hour, "Look at this", "quoted", heard_from))
            shown = tweets[-1]["id"]
        else:
            tweets.append(tweet(account, hour, text, "retweeted", heard_from))
            shown = heard_from  # as on Twitter, a retweet of a retweet points to the original
        count = rng.poisson(audience[account] * appeal / (1 + (hour - began) / FADING))
        for follower in rng.integers(ACCOUNTS, size=count):
            heapq.heappush(waiting, (hour + rng.exponential(MEAN_DELAY), int(follower), shown))
    if has_ring and began + 1 < HOURS:
        signal = began + rng.uniform(0.2, 0.9)
        for member in RING:
            hour = signal + rng.random() * RING_SPREAD
            tweets.append(tweet(member, hour, text, "retweeted", tweets[0]["id"]))
    return tweets


def main() -> None:
    largest = np.argsort(-audience, kind="stable").tolist()
    tweets = story(RUMOR, largest[3], HOURS - 1.5, 0.07, has_ring=True)
    tweets += story(f"{RUMOR}!!", largest[20], HOURS - 1.1, 0.07, has_ring=False)
    for began in rng.uniform(0, HOURS, STORIES):
        text = " ".join(rng.choice(words) for words in (SUBJECTS, VERBS, PLACES, ENDINGS))
        author = largest[int(150 * rng.random() ** 1.5)]
        tweets += story(text, author, began, rng.uniform(0.02, 0.07), rng.random() < RING_SHARE)
    tweets.sort(key=lambda post: post["created_at"])
    Path("tweets.jsonl").write_text("".join(json.dumps(post) + "\n" for post in tweets), "utf-8")
    print(f"Wrote {len(tweets):,} tweets to tweets.jsonl.")


if __name__ == "__main__":
    main()
