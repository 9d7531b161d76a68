"""Stage 5: one HTML page with the forecast and how far to trust it."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "report")
    runpy.run_module("spreadcast", run_name="__main__")
