"""Generated data for the notebooks and the manual's examples. None of it is real."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")


def reposts(cascades: int = 150, users: int = 400, seed: int = 0) -> pd.DataFrame:
    """`cascade, user, parent, time`: a new post every eight hours, passed on among followers."""
    rng, rows = np.random.default_rng(seed), []
    followers = [
        (user + rng.integers(1, 40, 3 + int(30 * rng.random() ** 6))) % users
        for user in range(users)
    ]
    for cascade in range(cascades):
        appeal = 0.6 if cascade == cascades - 1 else rng.uniform(0.15, 0.65)
        waiting, reached = [(0.0, int(users * rng.random() ** 2), None)], set()
        while waiting:
            waiting.sort(key=lambda post: -post[0])
            age, user, parent = waiting.pop()
            if user not in reached:
                reached.add(user)
                rows.append((f"post-{cascade}", f"user{user}", parent, 8 * cascade + age))
                heard = followers[user][rng.random(len(followers[user])) < appeal / (1 + age / 2)]
                waiting += [(age + rng.exponential(0.5), next_, f"user{user}") for next_ in heard]
    table = pd.DataFrame(rows, columns=["cascade", "user", "parent", "time"])
    table["time"] = START + pd.to_timedelta(table.time, "h").dt.round("s")
    return table.sort_values("time", kind="stable", ignore_index=True)


def searches(weeks: int = 160, seed: int = 0) -> pd.DataFrame:
    """`time, location, keyword, value`: one keyword gains on another, with a yearly season."""
    rng, week = np.random.default_rng(seed), np.arange(weeks)
    tables = []
    for place, size in {"north": 90, "south": 60, "east": 40, "west": 25}.items():
        share = 1 / (1 + np.exp((rng.uniform(90, 130) - week) / 35))
        season = 1 + 0.2 * np.cos(2 * np.pi * week / 52)
        for keyword, part in {"streaming": share, "cable": 1 - share}.items():
            value = size * part * season * rng.lognormal(0, 0.04, weeks)
            columns = {"location": place, "keyword": keyword, "value": value.round(1)}
            tables.append(pd.DataFrame({"time": START + pd.to_timedelta(7 * week, "D"), **columns}))
    return pd.concat(tables, ignore_index=True)


def outbreaks(rumors: int = 30, seed: int = 0) -> pd.DataFrame:
    """`id, time, count`: each rumor's daily searches, with a burst that follows its level."""
    rng, day = np.random.default_rng(seed), np.arange(40)
    tables = []
    for rumor in range(rumors):
        burst = (day >= 15) * 20 * np.exp(-rng.uniform(0.3, 1.2) * np.abs(day - 15))
        count = rng.poisson(np.exp(rng.uniform(3, 7)) * (1 + burst))
        time = START + pd.to_timedelta(day + 3 * rumor, "D")
        tables.append(pd.DataFrame({"id": f"rumor-{rumor}", "time": time, "count": count}))
    return pd.concat(tables, ignore_index=True)
