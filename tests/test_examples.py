"""The examples in docstrings, the manual and the notebooks run."""

import doctest
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import spreadcast

ROOT = Path(__file__).parents[1]


def test_docstring_examples():
    names = (found.name for found in pkgutil.walk_packages(spreadcast.__path__, "spreadcast."))
    results = [doctest.testmod(import_module(name)) for name in names]
    assert (
        sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)
    )


@pytest.mark.parametrize("page", ["curves", "contagion"])
def test_manual_examples(page):
    """The link example is left to the notebook, which makes the same calls."""
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text("utf-8"), re.S
    )
    *steps, last = example.splitlines()
    names = {}
    exec("\n".join(steps), names)
    assert len(eval(last, names)) > 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path, tmp_path):
    notebook = NotebookClient(nbformat.read(path, 4), timeout=600).execute(cwd=tmp_path)
    assert any(cell.get("outputs") for cell in notebook.cells)
