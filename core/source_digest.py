"""A digest of the package's own code, by which a cache knows that it is out of date."""

import hashlib
from functools import cache
from importlib import import_module
from pathlib import Path

# An editable install keeps these in separate places.
_PACKAGES = ("core", "tables", "graphs", "features", "models", "pipeline")


@cache
def source_digest() -> str:
    """Changes with any upgrade or edit of the code that computes a stage's output."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        (folder,) = import_module(f"spreadcast.{package}").__path__
        for file in sorted(Path(folder).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
