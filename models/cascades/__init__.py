"""Models of who matters, how big a cascade gets, and who joins it next."""
