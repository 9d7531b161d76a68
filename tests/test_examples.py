"""The examples in docstrings and notebooks run."""

import doctest
import pkgutil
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


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path, tmp_path):
    notebook = NotebookClient(nbformat.read(path, 4), timeout=600).execute(cwd=tmp_path)
    assert any(cell.get("outputs") for cell in notebook.cells)
