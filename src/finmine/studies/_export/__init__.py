"""`finmine export`: a saved scorecard as SQL or PMML."""
