"""The server behind `spreadcast serve`."""
