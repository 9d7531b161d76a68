"""The commands, which parse, call and print."""
