"""The temporal graph, its snapshots and splits, and negative sampling."""
