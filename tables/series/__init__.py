"""Tables of values over time."""
