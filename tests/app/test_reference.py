"""Every public name is documented in full."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

import spreadcast
from spreadcast.core.estimator import Estimator
from spreadcast.core.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = (DOCS / "reference.md").read_text("utf-8")


def test_the_site_has_a_page_for_each_public_name():
    listed = re.findall(r"(?m)^   (\w+)$", (DOCS / "api.rst").read_text("utf-8"))
    assert sorted(listed) == sorted(spreadcast.__all__)


def check_function(function):
    text, signature = inspect.getdoc(function) or "", inspect.signature(function)
    section = text.partition("Parameters\n---")[2]
    described = re.findall(r"\w+", " ".join(re.findall(r"(?m)^\S.*", section)))
    assert set(signature.parameters) - {"self", "cls"} <= set(described), function
    gives_nothing = signature.return_annotation is None or "Iterator" in str(signature)
    assert gives_nothing or "Returns\n---" in text, function


@pytest.mark.parametrize("name", spreadcast.__all__)
def test_a_public_name(name):
    public = getattr(spreadcast, name)
    assert ">>> " in public.__doc__ and f"`{name}" in REFERENCE
    if inspect.isfunction(inspect.unwrap(public)):
        check_function(public)
    elif inspect.isclass(public) and issubclass(public, Estimator):
        assert "Attributes\n---" in public.__doc__
        assert all(f"\n{spec.name} : " in public.__doc__ for spec in fields(public))
    if public is spreadcast.Run or public is spreadcast.Result or hasattr(public, "fit"):
        for method in set(dir(public)) - set(dir(Settings)):
            is_of_its_settings = any(
                hasattr(base, method)
                for base in public.__bases__
                if base.__name__.endswith("Settings")
            )
            member = getattr(public, method)
            if not method.startswith("_") and inspect.isroutine(member) and not is_of_its_settings:
                check_function(member)
