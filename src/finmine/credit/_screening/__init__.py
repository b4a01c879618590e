"""The columns that a credit model should not learn from."""
