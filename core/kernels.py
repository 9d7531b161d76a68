"""Numba kernels whose compiled code is kept only as long as it is right."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with Numba, free of the interpreter's lock, and cache it on disk.

    Where no cache can be written, as in a read-only install, each process compiles it anew.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # Numba found no folder to write to
        compiled._cache = _KernelCache(function)
    return compiled


def kernel_step(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel so that calling it costs nothing. It may not allocate arrays.

    Numba would otherwise count references to each array that is handed in, at every call. Python
    cannot call it, which halves the time to compile it.
    """
    return kernel(function, fastmath=True, forceinline=True, _nrt=False, no_cpython_wrapper=True)


class _KernelCache(FunctionCache):
    """Numba watches only a kernel's own file. This also watches what it takes from other files."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        digest = hashlib.sha256(b"".join(_dependencies(self._py_func))).hexdigest()
        return (*super()._index_key(signature, codegen), digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs to compile, which takes longer than a forecast.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only the time to compile again
            super().save_overload(signature, compiled)


def _dependencies(function: Callable[..., Any]) -> Iterator[bytes]:
    """The constants that a function reads, and the files of the kernels that it calls."""
    for name in _global_names(function.__code__):
        value = function.__globals__.get(name)
        if is_jitted(value):
            helper = inspect.unwrap(value)  # type: ignore[arg-type]
            yield Path(inspect.getfile(helper)).read_bytes()
            yield from _dependencies(helper)
        elif isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | str | tuple | np.generic):
            yield repr(value).encode()


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
