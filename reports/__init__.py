"""Plots and HTML pages, drawn from results."""
