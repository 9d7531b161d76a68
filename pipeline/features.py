"""Stage 2: Rényi entropy, DTWRE and Node2Vec."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "features")
    runpy.run_module("spreadcast", run_name="__main__")
