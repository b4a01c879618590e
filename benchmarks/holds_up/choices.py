"""What the data is left to decide: whether there are groups, how many, and which are outliers."""

import re
from collections.abc import Iterator

import numpy as np

from benchmarks.holds_up.years import Year
from finmine.cluster import BarComponents, View
from finmine.metrics import adjusted_rand

_SCORES = {
    **dict.fromkeys(("ratio", "worst_ratio", "mean_ratio", "davies_bouldin"), min),
    **dict.fromkeys(("silhouette", "dunn"), max),
}
_VIEWS = ("returns", "shape", "bars")


def _spread(values: list[int]) -> str:
    return f"{np.median(values):.0f} ({min(values)} to {max(values)})" if values else "–"


def defaults(years: list[Year]) -> Iterator[dict[str, str]]:
    """Each view with no option set."""
    for by in _VIEWS:
        found = [(year, year.grouped(View(by))) for year in years if by in year.data]
        learned = [each.fitted.learned for _, each in found]
        yield {
            "View": f"`{by}`",
            "Years with real groups": f"{sum(g.has_groups for _, g in found)} of {len(found)}",
            "k": _spread([each.k for _, each in found]),
            "Outliers": _spread([len(each.outliers) for _, each in found]),
            "ARI": f"{np.mean([adjusted_rand(y.sectors, g.labels) for y, g in found]):z.2f}",
            "Components": _spread([pca.kept for pca in learned if isinstance(pca, BarComponents)]),
        }


def best_k(years: list[Year]) -> Iterator[dict[str, str]]:
    """The k from 3 to 50 that each score likes best."""
    curves = {
        by: [
            year.grouped(View(by, k=3, outliers="none")).validity_by_k(50)[1:]
            for year in years
            if by in year.data
        ]
        for by in _VIEWS
    }
    for score, best in _SCORES.items():
        picks = {
            by: [best((getattr(each, score), each.k) for each in curve)[1] for curve in curves[by]]
            for by in _VIEWS
        }
        yield {"Score": f"`{score}`"} | {f"`{by}`": _spread(picks[by]) for by in _VIEWS}


def outliers(years: list[Year]) -> Iterator[dict[str, str]]:
    """Each way of finding outliers by shape, where a group of at most 10 is tiny."""
    ways = [
        *(("two-step", "ward", 6), ("two-step-all", "ward", 6), ("iterative", "average", 3)),
        *(("iterative", method, 6) for method in ("average", "centroid", "median", "single")),
        *(("iterative-less-one", "average", 6), ("iterative-less-removed", "average", 6)),
    ]
    for way, method, k in ways:
        view = View("shape", method=method, k=k, outliers=way, tiny=10)
        found = [year.grouped(view) for year in years]
        settled = [each for each in found if "not settle" not in "".join(each.notes)]
        rounds = [int(re.findall(r"\d+", note)[0]) for each in settled for note in each.notes]
        yield {
            "Way": f"`{way}`, {method}, k = {k}",
            "Years settled": f"{len(settled)} of {len(found)}",
            "Rounds": _spread(rounds),
            "Removed": _spread([len(each.outliers) for each in settled]),
            "Groups left": _spread([each.k for each in settled]),
        }


TABLES = {"defaults": defaults, "k": best_k, "outliers": outliers}
