"""The scorecard: its table of points, how that is fitted, and its SQL."""
