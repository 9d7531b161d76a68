"""Node2Vec: random walks, skip-gram, and refits as a log grows."""
