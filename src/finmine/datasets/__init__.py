"""Generated data with known answers, for demonstrations, tests and benchmarks."""

from finmine.datasets._market import Fault, GeneratedMarket, make_market

__all__ = ["Fault", "GeneratedMarket", "make_market"]
