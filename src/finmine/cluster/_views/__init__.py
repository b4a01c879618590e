"""Grouping from end to end: a view turns series into features, distances and then groups."""
