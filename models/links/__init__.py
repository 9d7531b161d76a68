"""Link models: their training, their scores and their forecasts."""
