"""The backtest over rolling origins, which also learns the weights and the intervals."""
