"""From cells to a panel of prices: the layout, then the quotes, on one axis of dates."""
