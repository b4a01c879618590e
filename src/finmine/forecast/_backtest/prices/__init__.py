"""The backtest of traded prices, which start from the last value and share their ranges."""
