"""The studies that group stocks: `market` and `cluster`."""
