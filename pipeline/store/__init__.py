"""Where the stages keep their output: in memory, or in a run directory."""
