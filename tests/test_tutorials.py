"""The tutorials run from their first step to their last, on less data than their pages show."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import spreadcast

SCRIPT = Path(__file__).parents[1] / "docs" / "tutorials" / "refresh.py"
REFRESH = SimpleNamespace(**runpy.run_path(SCRIPT))

BRIEFLY = "--examples 300 --epochs 1 --jobs 1"
QUICK = {
    "run": f"{BRIEFLY} --walks 1",
    "sweep": f"{BRIEFLY} --seeds 1",
    "experiment": f"{BRIEFLY} --seeds 1",
}
# What each page goes on to explain, in ids and names that do not depend on the wording.
FINDINGS = {
    "briefing": ["twitter", "Tap water is unsafe", "newsflash1"],
    "recommendations": ['"added":1', '"source":"9"'],
    "study": ["PageRank", "without your features"],
}


def outputs(text):
    return [step["output"] for step in REFRESH.STEP.finditer(text) if step["output"]]


@pytest.fixture
def less_work(monkeypatch):
    """The sample's busiest users alone, and short fits."""
    events, predictor = spreadcast.sample_events().to_frame(), spreadcast.LinkPredictor
    busiest = events.source.value_counts().index[:40]
    fewer = spreadcast.read_events(
        events[events.source.isin(busiest) & events.target.isin(busiest)]
    )
    briefly = {"examples": 300, "epochs": 1, "walks": 1}
    monkeypatch.setattr(spreadcast, "sample_events", lambda: fewer)
    monkeypatch.setattr(spreadcast, "LinkPredictor", lambda **given: predictor(**given | briefly))


@pytest.mark.parametrize("page", REFRESH.PAGES, ids=lambda page: page.stem)
def test_a_tutorial(page, less_work):
    shown, printed = outputs(page.read_text("utf-8")), outputs(REFRESH.refreshed(page, QUICK))
    assert len(printed) == len(shown) and all(block.count("\n") > 3 for block in shown)
    for finding in FINDINGS[page.stem]:
        assert finding in "".join(shown) and finding in "".join(printed)


def test_only_the_output_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    steps = "```python\nx = 6\n```\n\nSo:\n\n```python\nprint(x)\nx * 7\n```\n"
    text = steps + "\n```text\n{}```\n\nThe end.\n"
    page.write_text(text.format("stale\n"), "utf-8")
    assert REFRESH.refreshed(page) == text.format("6\n42\n")


def test_a_failing_command_stops_the_refresh(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```sh\nspreadcast ingest absent.csv\n```\n", "utf-8")
    with pytest.raises(RuntimeError, match="absent.csv"):
        REFRESH.refreshed(page)
