"""Forecast how information spreads, from a log of who passed what to whom."""

import lazy_loader

__version__ = "0.5.0"

# The names in `__init__.pyi` load on first use, so that `--help` does not wait for torch or Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
