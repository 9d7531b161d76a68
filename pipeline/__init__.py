"""Stages, the run directory, sweeps and benchmark protocols."""
