"""Compartment models, fitted to counts over time."""
