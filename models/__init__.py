"""GraphSAGE, link predictors, baselines and metrics."""
