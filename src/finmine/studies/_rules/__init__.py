"""From labelled series to a few rules that a person can read."""
