"""From cells to a table whose columns have types."""
