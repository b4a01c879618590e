"""The backtest of series that are no prices, each with its own season, weights and ranges."""
