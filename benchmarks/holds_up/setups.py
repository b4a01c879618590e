"""Views, distances and methods, each asked for as many groups as there are sectors."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.holds_up.years import MARKETS, Year
from finmine._core.arrays import Ints
from finmine._settings.grouping import METHODS
from finmine.cluster import View
from finmine.metrics import adjusted_rand, agreement, within_group_correlation

Labeller = Callable[[Year], Ints | None]
_DISTANCES = (
    *("dtw", "dtw_per_step", "euclidean", "manhattan", "chebyshev", "mahalanobis"),
    *("correlation", "spearman", "cross_correlation", "dice", "jaccard"),
)


def _by(by: str, metric: str | None = None, method: str | None = None) -> Labeller:
    def labels(year: Year) -> Ints | None:
        view = View(by, metric, method, k=year.n_sectors, outliers="none")
        return year.grouped(view).labels if by in year.data else None

    return labels


def _shuffled(year: Year) -> Ints:
    return np.random.default_rng(year.prices.dates[0].astype(int)).permutation(year.sectors)


def _rows(setups: Mapping[str, Labeller], years: list[Year]) -> Iterator[dict[str, str]]:
    for name, labeller in setups.items():
        found = [(year, labels) for year in years if (labels := labeller(year)) is not None]
        scores = [agreement(year.sectors, labels) for year, labels in found]
        row = {"Set-up": name}
        for market in MARKETS:
            pairs = zip(found, scores, strict=True)
            own = [score.adjusted_rand for (year, _), score in pairs if year.market == market]
            row[f"ARI, {market}"] = f"{np.mean(own):z.2f}" if own else "–"
        lasting = [_lasting(*then, *now) for then, now in pairwise(found) if _follows(then, now)]
        same, gain = np.mean(lasting, axis=0)
        yield row | {
            "F": f"{np.mean([score.f_measure for score in scores]):.2f}",
            "Entropy": f"{np.mean([score.entropy for score in scores]):.2f}",
            "Largest": f"{np.mean([np.bincount(each).max() / len(each) for _, each in found]):.0%}",
            "ARI, next year": f"{same:z.2f}",
            "Gain": f"{gain:+z.3f}",
        }


def _follows(then: tuple[Year, Ints], now: tuple[Year, Ints]) -> bool:
    return then[0].market == now[0].market


def _lasting(then: Year, before: Ints, now: Year, after: Ints) -> tuple[float, float]:
    """The agreement with next year's groups, and the gain in correlation over random groups."""
    _, old, new = np.intersect1d(then.prices.tickers, now.prices.tickers, return_indices=True)
    found = within_group_correlation(now.returns[new], before[old])
    return adjusted_rand(before[old], after[new]), found.within - found.random


_SETUPS: dict[str, dict[str, Labeller]] = {
    "views": {
        "The sectors themselves": lambda year: year.sectors,
        **{f"`{by}`": _by(by) for by in ("returns", "shape", "bars")},
        "Random groups": _shuffled,
    },
    "distances": {f"`{metric}`": _by("shape", metric) for metric in _DISTANCES},
    **{
        f"methods on {by}": {f"`{method}`": _by(by, method=method) for method in METHODS}
        for by in ("shape", "returns", "bars")
    },
}
TABLES = {name: partial(_rows, setups) for name, setups in _SETUPS.items()}
