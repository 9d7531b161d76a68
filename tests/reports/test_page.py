import json
import re

import numpy as np
import pandas as pd
import pytest

import spreadcast
from spreadcast.pipeline.opening import open_cascades
from spreadcast.reports.charts import chart, forecast, lightened, line, on_axis, with_gaps
from spreadcast.reports.network import network_sections
from spreadcast.reports.page import Page
from spreadcast.reports.sections import Choice, Section, View


def test_a_page_stays_under_ten_megabytes():
    x, y = on_axis(60.0 * np.arange(5000), True), np.random.default_rng(0).random(5000)
    figure = chart(forecast(x, y, y - 1, y + 1, "a") * 12, "x", "y")
    table = pd.DataFrame({f"column {n}": ['"' * 1000] * 400 for n in range(6)})
    page = Page("t" * 10**6, "a" * 10**6, "", [Section("s" * 10**5, "", figure, table)] * 20, "")
    assert len(page.html().encode()) < 10e6


def test_choices_fill_the_page_and_each_has_all_of_its_rows():
    x, rng = np.arange(500), np.random.default_rng(0)
    owners = np.repeat(np.arange(3000), 3)
    table = pd.DataFrame({"text": [f"<谣{owner}" * 80 for owner in owners]})

    def view(place):
        return View("", chart([line(x, rng.random(500), "a")], "x", "y"))

    names = list(map(str, range(3000)))
    sections = [
        Section("Rows", table=table, choice=Choice("a", "as", names, owners=owners)),
        Section("Charts", choice=Choice("b", "bs", names, view)),
    ]
    html = Page("", "", "", sections, "").html()
    assert 9e6 < len(html.encode()) < 10e6
    rows, charts = json.loads(re.search('id="data">(.*?)</script>', html)[1])["sections"]
    assert len(rows["table"]["rows"]) == 3 * len(rows["choice"]["options"]) > 300
    assert 100 < len(charts["choice"]["options"]) < charts["choice"]["total"] == 3000


def test_an_empty_stretch_breaks_a_line_even_when_it_is_thinned():
    time = np.append(np.arange(50_000), np.arange(60_000, 110_000))
    table = with_gaps(pd.DataFrame({"time": time, "count": 1.0}), "time", 1)
    (trace,) = lightened(chart([line(table.time, table["count"], "a")], "x", "y"), 100)["data"]
    assert trace["x"][np.isnan(trace["y"])].tolist() == [50_000]


def test_the_network_is_not_drawn_where_it_is_only_stars():
    stars = [(hub, f"{hub}{n}", n) for hub in "ab" for n in range(4)]
    nothing = pd.DataFrame({"source": [], "target": []})
    for events, is_drawn in ((stars, False), ([*stars, ("a", "b", 9)], True)):
        graph = spreadcast.read_events(pd.DataFrame(events, columns=["source", "target", "time"]))
        assert bool(network_sections(graph, np.ones(len(graph.ids)), nothing)) == is_drawn


def test_an_accounts_entropy_is_the_one_that_rank_gives(fitted, run_folder):
    (choice,) = [part.choice for part in fitted.report().sections if part.choice]
    first = spreadcast.rank(run_folder, by="entropy").nodes.iloc[0]
    told = choice.view(choice.names.index(first.node)).text
    assert told.endswith(f"Its entropy is {first.entropy:.2g}, which ranks 1 of 80.")


def test_the_terminal_gives_times_as_dates(cli, run_folder):
    for words in (("rank", run_folder, "--paths", "u1"), ("export", run_folder, "snapshots")):
        said = cli(*words).out
        assert " 2024-03-0" in said and "e+0" not in said and "1,709," not in said


def test_thinning_keeps_the_peak_and_the_ends():
    y = np.sin(np.arange(100_000) / 999)
    y[31_415] = 7
    (trace,) = lightened(chart([line(np.arange(len(y)), y, "a")], "x", "y"), 100)["data"]
    assert len(trace["y"]) <= 102 and max(trace["y"]) == 7
    assert (trace["x"][0], trace["x"][-1]) == (0, len(y) - 1)


def test_a_result_plots_itself(fitted):
    report = fitted.report()
    assert list(report.plot().data[0].x) == list(fitted.top_links().probability)
    assert [trace.name for trace in report.plot("entropy of all").data] == ["entropy"]
    with pytest.raises(spreadcast.InputError, match="Training"):
        report.plot("no such chart")


def test_a_run_keeps_its_cascades_through_an_update(cli, make_cascades, tmp_path, make_log):
    posts, run = make_cascades(count=30).sort_values("time"), tmp_path / "run"
    for name, table in {"a": posts[:400], "b": posts[300:], "other": make_log()}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    cli("ingest", tmp_path / "a.csv", "--out", run)
    cli("update", run, tmp_path / "b.csv")
    whole = spreadcast.read_cascades(posts).to_frame()
    pd.testing.assert_frame_equal(open_cascades(run).to_frame(), whole)
    cli("ingest", tmp_path / "other.csv", "--out", run, "--force")
    assert open_cascades(run) is None


def test_too_few_cascades_leave_out_only_those_parts(fitted, make_cascades):
    page = fitted.report(cascades=make_cascades(count=3))
    assert "The busiest is story c2" in page.answer and "likeliest link" in page.answer
    assert "at least 20 stories" in page.answer and page.sections[0].title == "Live stories"


@pytest.mark.parametrize(
    ("header", "options"),
    [
        (["root_mid", "screen_name", "retweeted_screen_name", "created_at"], []),
        (["故事", "甲", "乙", "time"], ["--cascade", "故事", "--target", "甲", "--source", "乙"]),
    ],
)
def test_an_export_with_its_own_headers_leads_to_a_block_list(
    cli, make_cascades, tmp_path, header, options
):
    posts, run = make_cascades(count=30), tmp_path / "run"
    posts.set_axis(header, axis=1).to_csv(tmp_path / "export.csv", index=False)
    cli("ingest", tmp_path / "export.csv", "--out", run, *options)
    whole = spreadcast.read_cascades(posts).to_frame()
    pd.testing.assert_frame_equal(open_cascades(run).to_frame(), whole)
    as_of = posts.time[posts.cascade == "c29"].min() + 1800
    said = cli("intervene", run, "--budget", 2, "--story", "c29", "--as-of", as_of, "--json")
    joined = posts.user[(posts.cascade == "c29") & (posts.time < as_of)]
    assert said.json["nodes"] and {row["node"] for row in said.json["nodes"]} <= set(joined)
