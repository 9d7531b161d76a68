"""Settings compared over seeds, and the published protocols."""
