"""Features of cascades and of the paths through a log."""
