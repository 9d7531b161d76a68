"""Outbreaks in long series, and the influence of new rumors."""
