"""Stage 1: read and check a log, and cut it into windows."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "ingest")
    runpy.run_module("spreadcast", run_name="__main__")
