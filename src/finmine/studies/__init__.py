"""One function for each command. Flags are keywords, and each returns a `Result`."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports

if TYPE_CHECKING:
    from finmine.studies._demo import demo
    from finmine.studies._market.study import cluster, market
    from finmine.studies._result import Result

__all__ = ["Result", "cluster", "demo", "market"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Result": "._result",
        "cluster": "._market.study",
        "demo": "._demo",
        "market": "._market.study",
    },
)
