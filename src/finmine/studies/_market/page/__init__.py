"""The report and the tables of the studies that group."""
