import ast
import sys
from graphlib import TopologicalSorter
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


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["spreadcast", *parts[parts[0] == "app" :]]).removesuffix(".__init__")


MODULES = {module_name(path): path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}


def imports(path):
    """The package's own modules that a file imports anywhere, even only for its annotations."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield from [module for module in (name, node.module) if module in MODULES][:1]


def layer_of(module):
    return LAYERS.index(MODULES[module].relative_to(ROOT).parts[0])


@pytest.mark.parametrize("layer", range(len(LAYERS)), ids=LAYERS)
def test_imports_point_down(layer):
    for module in (module for module in MODULES if layer_of(module) == layer):
        assert all(layer_of(other) <= layer for other in imports(MODULES[module])), module


def test_imports_have_no_cycle():
    graph = {module: set(imports(path)) for module, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_every_package_is_installed():
    packages = {name for name, path in MODULES.items() if path.stem == "__init__"}
    assert packages <= set((ROOT / "setup.cfg").read_text("utf-8").split())


def test_no_stage_script_shadows_a_library():
    scripts = {path.stem for path in (ROOT / "pipeline").glob("*.py")} - {"__init__"}
    assert not scripts & (sys.stdlib_module_names | set(packages_distributions()))
