import ast
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "core",
    "tables",
    "graphs",
    "features",
    "models",
    "dynamics",
    "reports",
    "pipeline",
    "app",
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        for parts in (name.split(".") for name in names):
            if parts[0] == "spreadcast":
                yield parts[1] if parts[1:] and parts[1] in LAYERS else "app"


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    for path in (ROOT / layer).rglob("*.py"):
        assert set(imported_layers(path)) <= set(LAYERS[: LAYERS.index(layer) + 1]), path


def test_no_stage_script_shadows_a_library():
    scripts = {path.stem for path in (ROOT / "pipeline").glob("*.py")} - {"__init__"}
    assert not scripts & (sys.stdlib_module_names | set(packages_distributions()))
