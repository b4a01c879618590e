"""Forecasts of a market, with their ranges and their backtest."""
