"""Generated data with known answers, for demonstrations, tests and benchmarks."""

from finmine.datasets._control_charts import make_control_charts
from finmine.datasets._loans import GeneratedLoans, make_loans
from finmine.datasets._market import Fault, GeneratedMarket, make_market
from finmine.datasets._patterns import make_patterns

__all__ = [
    "Fault",
    "GeneratedLoans",
    "GeneratedMarket",
    "make_control_charts",
    "make_loans",
    "make_market",
    "make_patterns",
]
