"""Contagion on a directed graph, with attitudes."""
