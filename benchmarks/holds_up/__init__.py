"""Which ways of grouping stocks hold up on real markets: see docs/methods-what-holds-up.md."""
