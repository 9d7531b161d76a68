"""Every report, in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import spreadcast

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
MARKS = ("谣言<b>", "</script><img src=//127.0.0.1/x onerror=alert(1)>")
STEPS = np.arange(40)

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH, or $CHROMIUM"),
    pytest.mark.xdist_group("browser"),
]


def hostile(ids):
    return [name and f"{MARKS[0]}{name}{MARKS[1]}" for name in ids]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def opened(browser):
    def check(path, shows_ids=True):
        page, faults = browser.new_page(viewport={"width": 380, "height": 700}), []
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: faults.append(what))
        page.goto(path.as_uri())
        page.wait_for_function(
            "() => [...document.querySelectorAll('.chart')].every(c => c.querySelector('.trace "
            "path'))"
        )
        text, charts = page.inner_text("body"), page.locator(".chart").count()
        assert not faults and charts and not page.locator("img, b, .chart a").count()
        assert not shows_ids or MARKS[0] in text
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert page.locator("h1 + header strong").count() and path.stat().st_size < 10e6
        headings = page.locator("h2").all_inner_texts()
        page.close()
        return headings

    return check


def test_the_run_report_with_cascades(opened, cli, tmp_path, make_cascades, quick_options):
    posts = make_cascades(count=90)
    posts = posts[posts.time < posts.time[posts.cascade == "c89"].min() + 15_000]
    posts = posts[posts.cascade != "c88"]
    posts = posts.assign(**{name: hostile(posts[name]) for name in ("cascade", "user", "parent")})
    posts.to_csv(tmp_path / "posts.csv", index=False)
    said = cli("run", tmp_path / "posts.csv", "--out", tmp_path / "run", *quick_options)
    assert f"story {MARKS[0]}c89" in said.out
    headings = opened(tmp_path / "run" / "report.html")
    assert {"Live stories", "Growth to come", "Backtest of the drivers"} < set(headings)
    assert "DTWRE over time" in headings and headings[-1] == "Method and settings"


def test_the_briefing_and_a_story(opened, cli, tmp_path, make_cascades):
    posts = make_cascades(count=60)
    posts = posts[posts.time < posts.time[posts.cascade == "c59"].min() + 5000]
    posts = posts.assign(**{name: hostile(posts[name]) for name in ("user", "parent")})
    posts["text"] = f"{MARKS[0]} the dam above the town has burst\n{MARKS[1]}" + "x" * 300
    posts.to_csv(file := tmp_path / "posts.csv", index=False)
    cli("brief", file, "--report", page := tmp_path / "page.html")
    assert {"Live stories", "The same story twice"} < set(opened(page))
    cli("brief", file, "--story", "c59", "--report", page)
    assert {"Its curve", "Its repost tree", "The cost of acting later"} < set(opened(page))


def test_the_other_reports(opened, cli, tmp_path, run_folder):
    names = hostile(map(str, range(24)))
    burst = (STEPS >= 15) * 900 * np.exp(-0.5 * np.abs(STEPS - 15))
    tables = {
        "curve": pd.DataFrame({"time": STEPS, names[0]: np.cumsum(30 / (2 + STEPS))}),
        "series": pd.concat(
            pd.DataFrame({"id": name, "time": STEPS, "count": (1 + n) * (20 + burst)})
            for n, name in enumerate(names)
        ),
        "items": pd.DataFrame({"id": names, names[0]: np.arange(24)}),
        "graph": pd.DataFrame({"source": names, "target": np.roll(names, 1)}),
        "seeds": pd.DataFrame({"node": names[:1]}),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    for line in (
        "curve curve.csv --horizon 5",
        "trends curve.csv --counts per-step",
        "bursts series.csv",
        "influence series.csv --items items.csv --live items.csv",
        "simulate graph.csv --seeds seeds.csv --probability 0.8",
        "intervene graph.csv --seeds seeds.csv --probability 0.8 --budget 2",
    ):
        words = [tmp_path / word if word.endswith(".csv") else word for word in line.split()]
        cli(*words, "--report", tmp_path / "page.html")
        opened(tmp_path / "page.html")
    study = spreadcast.sweep(run_folder, alpha=[0.6, 2], seeds=1, jobs=1)
    study.report().save(tmp_path / "page.html")
    opened(tmp_path / "page.html", shows_ids=False)
