"""The nearest-neighbour study, for a table or labelled series."""
