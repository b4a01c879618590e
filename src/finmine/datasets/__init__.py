"""Generated data with known answers, for demonstrations, tests and benchmarks."""

from finmine.datasets._market import Fault, GeneratedMarket, make_market
from finmine.datasets._patterns import make_patterns

__all__ = ["Fault", "GeneratedMarket", "make_market", "make_patterns"]
