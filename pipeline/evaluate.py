"""Stage 4: scores on the validation and test parts."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "evaluate")
    runpy.run_module("spreadcast", run_name="__main__")
