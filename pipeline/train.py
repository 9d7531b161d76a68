"""Stage 3: GraphSAGE and the MLP."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    runpy.run_module("spreadcast", run_name="__main__")
