"""One function for each command. Flags are keywords, and each returns a `Result`."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports

if TYPE_CHECKING:
    from finmine.studies._credit.study import credit
    from finmine.studies._demo import demo
    from finmine.studies._forecast.study import forecast
    from finmine.studies._inspect.study import inspect
    from finmine.studies._knn.study import knn
    from finmine.studies._market.study import cluster, market
    from finmine.studies._model import Model
    from finmine.studies._predict import load, predict
    from finmine.studies._result import Result
    from finmine.studies._rules.study import rules
    from finmine.studies._similar.study import similar

__all__ = [
    "Model",
    "Result",
    "cluster",
    "credit",
    "demo",
    "forecast",
    "inspect",
    "knn",
    "load",
    "market",
    "predict",
    "rules",
    "similar",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Model": "._model",
        "Result": "._result",
        "cluster": "._market.study",
        "credit": "._credit.study",
        "demo": "._demo",
        "forecast": "._forecast.study",
        "inspect": "._inspect.study",
        "knn": "._knn.study",
        "load": "._predict",
        "market": "._market.study",
        "predict": "._predict",
        "rules": "._rules.study",
        "similar": "._similar.study",
    },
)
