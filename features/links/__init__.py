"""The link model's feature blocks, and the indexes behind them."""
