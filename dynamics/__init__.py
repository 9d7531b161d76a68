"""Curves, bursts, contagion and trends."""
