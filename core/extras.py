"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from spreadcast.core.errors import InputError


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which cannot be imported ({error}). "
            f"In a clone of spreadcast, run: pip install '.[{extra}]'"
        ) from None
