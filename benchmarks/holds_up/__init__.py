"""Which ways of grouping stocks hold up on real markets: the figures of docs/what-holds-up.md."""
