"""Rényi entropy, DTWRE, Node2Vec and history features."""
