"""Every report, in a real browser. With $SCREENSHOTS set to a folder, pictures are kept there."""

import csv
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import spreadcast
from spreadcast.reports.charts import chart, forecast
from spreadcast.reports.page import Page
from spreadcast.reports.sections import Choice, Section, View
from spreadcast.reports.wording import Worded

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
MARKS = ("谣言<b>", "</script><img src=x onerror=alert(1)>&lt%{y}")
STEPS = np.arange(40)
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
DESK = {"viewport": {"width": 1000, "height": 900}}
JARGON = re.compile(r"\b(ic|f0|LNE|nan|NaN|undefined)\b|\de[+-]\d|:\d\d\.\d| --[a-z]")

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH, or $CHROMIUM"),
    pytest.mark.xdist_group("browser"),
]


def hostile(ids):
    return [name and f"{MARKS[0]}{name}{MARKS[1]}" for name in ids]


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=title)).first


def column(part, place=0):
    return part.locator(f"tbody td:nth-child({place + 1})").all_inner_texts()


def traces(part, key):
    return part.locator(".chart").evaluate(f"chart => chart.data.map(trace => trace.{key})")


def downloaded(part):
    with part.page.expect_download() as saved:
        part.get_by_text("Download CSV").click()
    with Path(saved.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def hovered(part, trace, point):
    """What the label says when the mouse is on a point."""
    drawn = part.locator(".chart")
    drawn.scroll_into_view_if_needed()
    x, y = drawn.evaluate(
        """(chart, [trace, point]) => {
            const { xaxis, yaxis } = chart._fullLayout, { x, y } = chart.data.at(trace);
            return [xaxis._offset + xaxis.d2p(x.at(point)), yaxis._offset + yaxis.d2p(y.at(point))];
        }""",
        [trace, point],
    )
    box = drawn.bounding_box()
    part.page.mouse.move(box["x"] + x, box["y"] + y)
    return drawn.locator(".hovertext").text_content()


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page. Whatever a test then does, nothing may fail, load, pop up or become markup."""
    pages, faults = [], []

    def open_page(path, device=DESK):
        page = browser.new_page(**device)
        pages.append(page)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss() or dialog.message))
        page.goto(path.as_uri())
        expect(page.locator("body.ready"), str(faults)).to_be_attached()
        return page

    yield open_page
    for page in pages:
        assert not page.locator("img, b, .chart a").count()
        page.close()
    assert not faults


@pytest.fixture
def read(visit):
    """Opens a report on a phone, and checks what holds for every one."""

    def check(path, name, data, shows_ids=True):
        page = visit(path, PHONE)
        assert path.stat().st_size < 10e6
        assert data in page.inner_text(".source")
        assert re.search(r"Times are in \S+|written on", page.inner_text(".source"))
        assert page.locator(".source + header strong").count()
        assert not shows_ids or MARKS[0] in page.inner_text("body")
        assert not page.get_by_text("Method and settings", exact=True).is_visible()
        photograph(page, name)
        page.click("summary")
        expect(page.locator("[data-place]")).to_have_count(0)
        for drawn in page.locator(".chart:visible").all():
            expect(drawn.locator(".trace path").first).to_be_attached()
        assert not JARGON.search(page.inner_text("body"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        hidden = "parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).length"
        assert not page.locator(".dt-layout-table").evaluate_all(hidden)
        assert page.locator("table").count() == page.locator("button.download").count()
        return page

    return check


@pytest.fixture
def report(cli, tmp_path):
    """Runs a command on some tables, and gives the path of its page."""

    def run(line, **tables):
        for name, table in tables.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        words = [tmp_path / word if word.endswith(".csv") else word for word in line.split()]
        cli(*words, "--report", tmp_path / "page.html")
        return tmp_path / "page.html"

    return run


@pytest.fixture
def live_posts(make_cascades):
    posts = make_cascades(count=60)
    began = posts.time[posts.cascade == "c59"].min()
    posts.loc[posts.cascade == "c58", "time"] += 86_400 // 3 - 2000
    posts = posts[posts.time < began + 5000]
    return posts.assign(**{name: hostile(posts[name]) for name in ("cascade", "user", "parent")})


def headings(page):
    return set(page.locator("h2").all_inner_texts())


def test_the_run_report_with_a_live_story(read, cli, tmp_path, live_posts, quick_options):
    live_posts.to_csv(file := tmp_path / "posts.csv", index=False)
    cli("run", file, "--out", tmp_path / "run", "--timezone", "Asia/Tokyo", *quick_options)
    page = read(tmp_path / "run" / "report.html", "run-with-a-story", "posts.csv")
    assert "Times are in Asia/Tokyo" in page.inner_text(".source")
    assert {"Live stories", "Look up a story", "Look up an account"} < headings(page)
    assert "Backtest of the drivers" in page.locator("details h2").all_inner_texts()


def test_a_reader_looks_up_an_account(visit, read, fitted, tmp_path):
    fitted.report().save(path := tmp_path / "page.html")
    page = visit(path)
    part = section(page, "Look up an account")
    part.get_by_label("Find among the accounts").fill("u1")  # and not u10 to u19
    expected = fitted.top_links(5, node="u1")
    assert column(part) == expected.target.tolist()
    assert f"partner of u1 is {expected.target[0]}," in part.locator(".told").inner_text()
    chances = [float(row[1]) for row in downloaded(part)[1:]]
    assert chances == pytest.approx(expected.probability.tolist(), rel=1e-3)
    photograph(page, "account")
    part.get_by_label("Find among the accounts").fill("nobody")
    assert part.locator(".missing").inner_text() == "No account on this page matches."

    phone = read(path, "run-on-a-phone", "3,000 events", shows_ids=False)
    assert phone.locator("td[data-heading=why]").first.bounding_box()["width"] > 300


def test_a_live_story_and_none(read, report, live_posts):
    posts = live_posts.assign(text=f"=1+1 {MARKS[0]} the dam above the town has burst\n{MARKS[1]}")
    page = read(report("brief posts.csv", posts=posts), "briefing", "posts.csv")
    assert {"Live stories", "The same story twice"} < headings(page)
    first = dict(zip(*downloaded(section(page, "Live stories"))[:2], strict=True))
    assert first["story"].startswith(f"'=1+1 {MARKS[0]} the dam") and first["posts"].isdecimal()
    part = section(page, "Look up a story")
    part.get_by_role("searchbox").first.fill("c58")
    count = (posts.cascade == hostile(["c58"])[0]).sum()
    assert part.locator(".told").inner_text().startswith(f"It has {count} posts")
    assert traces(part, "y")[0][-1] == count

    story = posts.cascade.iloc[-1]
    spreadcast.brief(posts, story=story).report().save(path := report("brief posts.csv"))
    page = read(path, "story", "60 stories")
    assert {"Its curve", "Its repost tree", "The cost of acting later"} < headings(page)

    later = posts.time.max() + 20 * 86_400
    page = read(report(f"brief posts.csv --as-of {later}"), "no-story", "posts.csv", False)
    assert page.inner_text("header").startswith("Nothing is live")
    assert "Live stories" not in headings(page)


def test_sizes_and_next_users_of_live_cascades(read, report, live_posts):
    page = read(report("size posts.csv --live posts.csv", posts=live_posts), "size", "posts.csv")
    part = section(page, "Forecast size")
    heads, first, *_ = downloaded(part)
    row = dict(zip(heads, first, strict=True))
    told = f"forecast {row['forecast']}90% range {row['low end']} to {row['high end']}"
    assert hovered(part, 0, 0).endswith(told)

    page = read(report("next posts.csv --live posts.csv"), "next", "posts.csv")
    part, name = section(page, "Likeliest next users"), hostile(["c58"])[0]
    part.get_by_role("combobox").select_option(label=name)
    assert name in part.locator(".told").inner_text()


def test_a_curve_is_forecast_and_can_be_read_off(read, visit, report):
    counts = pd.DataFrame({"time": STEPS, hostile("a")[0]: np.cumsum(3000 / (2 + STEPS))})
    read(path := report("curve counts.csv", counts=counts), "curve", "counts.csv")
    end = spreadcast.CurveFitter().fit(counts).curve_.iloc[-1]
    page = visit(path)
    told = (
        f"{end.series}59forecast {end.estimate:,.0f}90% range {end.lower:,.0f} to {end.upper:,.0f}"
    )
    assert hovered(section(page, "Fit and forecast"), -2, -1) == told
    photograph(page, "curve-hovered")
    page = read(report("curve counts.csv --model sfi --horizon 5"), "curve-of-a-model", "counts")
    assert "first spreaders" in column(section(page, "Rates"), 1)


def test_a_keyword_keeps_its_colour_in_every_place(read, visit, report):
    places, (tea, coffee) = hostile(map(str, range(9))), hostile(["tea", "coffee"])
    wave = 3 * np.sin(STEPS)
    searches = pd.concat(
        pd.DataFrame({"time": STEPS, "location": place, tea: 70 - 7 * n + wave, coffee: 30 + wave})
        for n, place in enumerate(places)
    )
    read(path := report("trends s.csv --horizon 6", s=searches), "trends", "s.csv")
    page = visit(path)
    part = section(page, "Forecast by place")
    assert part.locator("option").all_inner_texts() == places
    colours = traces(part, "line?.color")
    part.locator(".legendtoggle").first.click()
    expect(part.locator(".scatterlayer .trace")).to_have_count(3)  # one band, past and forecast
    part.get_by_role("combobox").select_option(label=places[8])  # where coffee leads
    assert traces(part, "line?.color") == colours and traces(part, "y")[1][-1] < 20
    assert traces(part, "visible")[:3] == ["legendonly"] * 3
    part = section(page, "Forecast by keyword")
    part.get_by_role("combobox").select_option(label=coffee)
    assert traces(part, "marker.color")[0] == colours[-1] and set(column(part)) == set(places)
    photograph(page, "trends-chosen")


def test_every_series_of_bursts_can_be_chosen(read, report):
    names = hostile(map(str, range(24)))
    burst = (STEPS >= 15) * 900 * np.exp(-0.5 * np.abs(STEPS - 15))
    series = pd.concat(
        pd.DataFrame({"id": name, "time": STEPS, "count": (1 + n) * (20 + burst)})
        for n, name in enumerate(names)
    )
    gapped = series[~series.time.between(30, 34)]
    page = read(report("bursts series.csv", series=gapped), "bursts", "series.csv")
    part = section(page, "Look at a series")
    part.get_by_role("combobox").select_option(label=names[0])
    assert "reached 920 at time 15" in part.locator(".told").inner_text()
    assert part.locator(".trace").first.locator(".js-line").count() == 2  # around the gap
    assert column(section(page, "All outbreaks"), 3)[0] == "22,080"

    items = pd.DataFrame({"id": names, MARKS[0]: np.arange(24)})
    line = "influence series.csv --items items.csv --live items.csv"
    page = read(report(line, series=series, items=items), "influence", "series.csv")
    assert page.locator("option").count() == 24


def test_an_intervention_with_a_gain_and_with_none(read, report):
    names = hostile(map(str, range(24)))
    graph = pd.DataFrame({"source": names, "target": np.roll(names, 1)})
    line = "graph.csv --seeds seeds.csv --probability"
    path = report(f"simulate {line} 0.8", graph=graph, seeds=pd.DataFrame({"node": names[:1]}))
    read(path, "simulation", "graph.csv")
    page = read(report(f"intervene {line} 0.8 --budget 2"), "gain", "graph.csv")
    assert column(section(page, "Accounts"))[0] == names[-1]
    page = read(report(f"intervene {line} 0 --budget 2"), "no-gain", "graph.csv", False)
    assert page.inner_text("header").startswith("No account is listed")


def test_the_other_reports_of_a_run(read, report, run_folder, tmp_path):
    for name, line in {
        "rank": f"rank {run_folder}",
        "paths": f"rank {run_folder} --paths u1",
        "links": f"predict {run_folder} --top 30 --explain",
        "activity": f"predict {run_folder} --activity",
    }.items():
        read(report(line), name, "3,000 events", shows_ids=False)
    study = spreadcast.sweep(run_folder, alpha=[0.6, 2], seeds=1, jobs=1)
    study.report().save(tmp_path / "page.html")
    read(tmp_path / "page.html", "sweep", "3,000 events", shows_ids=False)


def saved(tmp_path, *sections):
    Page("A page", "An answer.", "", list(sections), "").save(tmp_path / "page.html")
    return tmp_path / "page.html"


def test_a_table_sorts_searches_and_downloads(visit, tmp_path):
    table = pd.DataFrame(
        {
            "node": [2**60 + 1, 9, 10, 1000],
            "posts": [1200.0, np.nan, -5, 7.45e-05],
            "age": [Worded("3 hours", 3), Worded("2 days", 48), *[Worded("9 min", 0.15)] * 2],
        }
    )
    page = visit(saved(tmp_path, Section("Accounts", table=table)))
    part = section(page, "Accounts")
    for heading, place, order in (
        ("posts", 1, ["1,200", "0.0000745", "-5", ""]),
        ("posts", 1, ["-5", "0.0000745", "1,200", ""]),
        ("age", 2, ["2 days", "3 hours", "9 min", "9 min"]),
        ("account", 0, ["9", "10", "1000", str(2**60 + 1)]),
    ):
        part.locator("th", has_text=heading).click()
        expect(part.locator(f"td:nth-child({place + 1})")).to_have_text(order)
    part.get_by_role("searchbox").fill("1200")
    expect(part.locator("tbody tr")).to_have_count(1)
    assert downloaded(part) == [["account", "posts", "age"], [str(2**60 + 1), "1200", "3 hours"]]
    photograph(page, "sorted")


def test_a_cut_table_and_a_cut_choice_say_so(visit, tmp_path):
    rows = Section("Rows", table=pd.DataFrame({"n": range(20_050)}))
    choice = Choice("place", "places", list(map(str, range(2100))), order="largest")
    page = visit(saved(tmp_path, rows, Section("Places", choice=choice)))
    of_rows, of_places = page.locator(".left-out").all_inner_texts()
    assert "first 20,000 of 20,050 rows. The other 50 are left out" in of_rows
    assert of_places == "This page holds the largest 2,000 of 2,100 places, and leaves out 100."
    assert len(downloaded(section(page, "Rows"))) == 1 + 20_000


def test_hostile_text_stays_text_in_controls_and_downloads(visit, tmp_path):
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", "\t=1+1", "＝1", '=T("a","b")']
    texts = [*hostile("a"), 'a,"b"\nc', "<!--<script>&amp;", "__proto__", "_TOTAL_ $&", "x" * 500]
    names = formulas + texts
    table = pd.DataFrame({f"={MARKS[1]}": names, "change": -0.5})

    def view(place):
        return View(
            names[place], chart(forecast([0, 1], [1, 2], [0, 1], [2, 3], names[place]), "", "")
        )

    choice = Choice("story", "stories", names, view)
    page = visit(saved(tmp_path, Section("Rows", table=table), Section("Pick", choice=choice)))
    part = section(page, "Rows")
    assert downloaded(part) == [
        [f"'={MARKS[1]}", "change"],
        *([f"'{text}", "-0.5"] for text in formulas),
        *([text, "-0.5"] for text in texts),
    ]
    part.locator("th").first.click()
    part.get_by_role("searchbox").fill("onerror=alert(1)>&lt")
    expect(part.locator("td:first-child")).to_have_text(texts[:1])
    part = section(page, "Pick")
    part.get_by_role("searchbox").fill(MARKS[1])
    assert part.locator("option").all_inner_texts() == texts[:1]
    assert part.locator(".told").inner_text() == texts[0]
    assert hovered(part, 1, 1).startswith(texts[0])
    photograph(page, "hostile")


def test_a_swipe_over_a_chart_scrolls_the_page(visit, tmp_path):
    figure = chart(forecast(STEPS, STEPS, STEPS - 1, STEPS + 1, "a"), "x", "y")
    page = visit(saved(tmp_path, *[Section("Chart", chart=figure)] * 4), PHONE)
    drawn = page.locator(".chart").first
    axes = "chart => [chart.layout.xaxis.range, chart.layout.yaxis.range]"
    before, top = drawn.evaluate(axes), drawn.bounding_box()["y"]
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": 200 + 5 * step, "y": top + 260 - 25 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("() => scrollY > 50")
    assert drawn.evaluate(axes) == before


def test_a_wide_table_says_that_it_scrolls(visit, tmp_path):
    table = pd.DataFrame({f"score_{n}": [0.123] for n in range(30)})
    page = visit(saved(tmp_path, Section("Scores", table=table)))
    expect(page.get_by_text("Scroll sideways")).to_be_visible()


def test_print_keeps_ids_whole_and_repeats_headings(visit, tmp_path):
    ids = [f"team-account-{10**17 + n}" for n in range(150)]
    table = pd.DataFrame({"source": ids, "target": ids, "reasons": "they often write " * 6})
    figure = chart(forecast(STEPS, STEPS, STEPS - 1, STEPS + 1, "a"), "x", "y")
    page = visit(saved(tmp_path, Section("Links", chart=figure, table=table)))
    page.evaluate(
        """addEventListener("beforeprint", () => {
            const all = (selector) => [...document.querySelectorAll(selector)];
            window.printed = {
                lines: Math.max(...all("td .word").map((word) => word.getClientRects().length)),
                first: all("td .word")[0].textContent,
                width: Math.max(...all("table, .main-svg").map((part) => part.clientWidth)),
                head: getComputedStyle(all("thead")[0]).display,
                rows: all(".dt-info")[0].textContent,
                controls: all("input, button").filter((control) => control.offsetWidth).length,
            };
        })"""
    )
    folder = Path(os.environ.get("SCREENSHOTS", tmp_path))
    page.pdf(path=folder / "print.pdf", format="A4")
    printed = page.evaluate("printed")
    assert printed.pop("width") <= 672
    assert printed == {
        "lines": 1,
        "first": ids[0],
        "head": "table-header-group",
        "rows": "Rows 1 to 100 of 150",
        "controls": 0,
    }
    expect(page.locator("tbody tr")).to_have_count(10)
