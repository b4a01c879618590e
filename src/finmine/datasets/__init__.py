"""Generated data with known answers, for demonstrations, tests and benchmarks."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Fault",
    "GeneratedLoans",
    "GeneratedMarket",
    "make_control_charts",
    "make_loans",
    "make_market",
    "make_patterns",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
