"""Reading and writing files, times, and the error type."""
