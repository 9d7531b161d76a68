"""The examples in docstrings, the manual and the notebooks run."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

import spreadcast

ROOT = Path(__file__).parents[1]
GENERATED = SimpleNamespace(**runpy.run_path(ROOT / "notebooks" / "generated.py"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ARCHITECTURE = ROOT / "docs" / "architecture.md"
PAGES.remove(ARCHITECTURE)  # its examples change the package, so each gets a process

# Added to the manual's commands, to keep them quick.
QUICK = {
    "run": "--examples 300 --epochs 1 --walks 1",
    "sweep": "--seeds 1 --jobs 1",
    "experiment": "--seeds 1 --jobs 1",
}
# Run after a notebook's own cells.
CHECKS = {
    "link_prediction": "score = model.evaluation_.score; "
    "assert 0.995 > score() > score(model='popularity') > 0.95 > score(model='edgebank')",
    "alpha_and_decay": "assert len(study.trials) == 8",
    "rumor": ("assert size.predict(live, as_of=now).estimate[0] > 2 * len(live)"),
    "curves": "assert abs(fit.summary_.final_size[0] / 15_000 - 1) < 0.1",
    "trends": "last = model.forecast_[-8:].groupby('keyword').estimate.sum(); "
    "assert last.streaming > 2 * last.cable",
}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("notebooks/*.ipynb")))
def test_notebook(name, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # the other tests keep the other cores busy
    shutil.copy(ROOT / "notebooks" / "generated.py", tmp_path)
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS[name]))
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("plotly" in kind for output in outputs for kind in output.get("data", ()))
    assert not [output for output in outputs if output.output_type == "error"]


def with_doctests():
    layers = (
        "app",
        "core",
        "tables",
        "graphs",
        "features",
        "models",
        "dynamics",
        "reports",
        "pipeline",
    )
    for path in sorted(path for layer in layers for path in (ROOT / layer).rglob("*.py")):
        if ">>> " in path.read_text("utf-8"):
            yield ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("app.")


@pytest.mark.parametrize("module", list(with_doctests()))
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(import_module(f"spreadcast.{module}"))
    assert result.attempted and not result.failed


def examples(page):
    """Blocks marked `sh` or `python`. Those marked `console` need more than a test has."""
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S)


@pytest.fixture(scope="module")
def example_files(tmp_path_factory, make_log, make_cascades):
    """Generated data, under the names that the manual uses."""
    log = make_log(nodes=40, events=900, days=60).replace({"u0": "alice", "u1": "bob"})
    posts, searches, steps = make_cascades(count=50), GENERATED.searches(30), np.arange(20)
    is_live = posts.cascade == "c49"
    edges = posts[posts.parent != ""].rename(columns={"parent": "source", "user": "target"})
    totals = pd.DataFrame({"time": steps, "count": np.cumsum(300 // (2 + steps))})
    flu = spreadcast.compartment_model("sir").simulate(steps, beta=0.002, alpha=0.4, pool=762, f0=1)
    days = pd.date_range("1978-01-21", periods=20)
    tables = {
        "reposts": log[:800],
        "today": log[750:],
        "shop": log.assign(type=["view", "buy"] * 450, stars=[None, 4, None, 2] * 225),
        "people": pd.DataFrame({"node": [*log.source.unique(), "newcomer"]}).assign(
            team=lambda people: "team " + people.node.str[-1]
        ),
        "pairs": log[["source", "target"]][:5],
        "cascades": posts[posts.time < posts.time[is_live].min() + 9000],
        "history": posts[~is_live],
        "live": posts[is_live][:4],
        "graph": edges[["source", "target"]],
        "friends": edges[["source", "target"]][:30],
        "seeds": pd.DataFrame({"node": ["u1", "u2"]}),
        "by_hour": totals,
        "posts": pd.concat([totals.assign(post="a"), totals.assign(post="b")]),
        "flu": pd.DataFrame({"date": days, "in_bed": flu.active.round()})[1:],
        "volumes": GENERATED.outbreaks(),
        "rumors": pd.DataFrame({"id": GENERATED.outbreaks().id.unique()}),
        "new": pd.DataFrame({"id": ["rumor-3", "unheard of"]}),
        "searches": searches,
        "us": searches[searches.location == "north"],
        "japan": searches[searches.location == "east"],
    }
    folder = tmp_path_factory.mktemp("manual")
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_manual_examples(page, example_files, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))
    names = {}
    for language, text in examples(page):
        if language == "python":
            *steps, last = text.splitlines()
            exec("\n".join(steps), names)
            assert len(eval(last, names)) > 0
            continue
        for line in text.splitlines():
            program, command, *words = shlex.split(line, comments=True)
            assert program == "spreadcast"
            assert cli(command, *words, *QUICK.get(command, "").split()).out


def test_the_readmes_list_scores_are_the_measured_ones():
    accuracy = (ROOT / "docs" / "accuracy.md").read_text("utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| ([^,|]+), (\d+) days[^|]*((?:\| 0\.\d+ ){4})\|$", readme)
    assert rows
    for log, days, scores in rows:
        cells = re.search(rf"(?m)^\| {log} \| {days}d \|(.*)", accuracy)[1].split("|")
        partners, new_partners = cells[2:4]
        assert re.findall(r"0\.\d+", scores) == re.findall(r"0\.\d+", partners + new_partners)


@pytest.mark.parametrize("number", range(2))
def test_the_architecture_pages_examples(number, example_files, tmp_path):
    _, script = examples(ARCHITECTURE)[number]
    shutil.copy(example_files / "reposts.csv", tmp_path)
    (tmp_path / "example.py").write_text(script, "utf-8")
    printed = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
    assert len(script.splitlines()) < 40 and float(printed.split()[-1]) > 0.7
