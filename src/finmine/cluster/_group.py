"""Grouping from end to end: features, then distances, then a partition."""

from dataclasses import replace
from typing import Any

import numpy as np

from finmine._core.errors import InputError
from finmine.cluster._grouping import Grouping, typical_members
from finmine.cluster._labels import data_order, require_k
from finmine.cluster._linkage import with_leaves
from finmine.cluster._methods import Sample
from finmine.cluster._partition import partition
from finmine.cluster._returns import LARGEST_PORTFOLIO
from finmine.cluster._rows import Rows, as_rows
from finmine.cluster._view import VIEWS, FittedView, View
from finmine.distance import Window
from finmine.metrics import silhouettes


def group_by_returns(log_returns: Any, *, k: int | None = None, seed: int = 0) -> Grouping:
    """Who moves together? `log_returns` is stocks × days, and finite."""
    view = VIEWS["returns"]
    if len(log_returns) <= LARGEST_PORTFOLIO:
        view = replace(view, method="average", k_rule="significance")
    return _group(as_rows(log_returns), view, k, seed)


def group_by_shape(
    series: Any, *, k: int | None = None, window: Window = 0.1, seed: int = 0
) -> Grouping:
    """Whose chart looks alike? `series` is series × time, and finite."""
    return _group(as_rows(series), replace(VIEWS["shape"], window=window), k, seed)


def _group(rows: Rows, view: View, k: int | None, seed: int) -> Grouping:
    _require_groupable(rows, k)
    order = data_order(rows)
    rows, back = rows[order], order.argsort()
    fitted = FittedView.fit(view, rows)
    features = fitted.transform(rows)
    distances = fitted.distances(features)
    found = partition(Sample(rows, features, distances, view, seed), k)
    return Grouping(
        labels=found.labels[back],
        k=int(found.labels.max()) + 1,
        has_groups=found.has_groups,
        why_k=found.why_k,
        distances=distances[np.ix_(back, back)],
        silhouettes=silhouettes(distances, found.labels)[back],
        typical=order[typical_members(distances, found.labels)],
        tree=None if found.tree is None else with_leaves(found.tree, order, len(order)),
        outliers=dict(sorted((int(order[row]), why) for row, why in found.outliers.items())),
        features=features[back],
        fitted=fitted,
    )


def _require_groupable(rows: Rows, k: int | None) -> None:
    if len(rows) < 2:
        raise InputError("There is only one series, and grouping needs at least two.")
    if k is not None:
        require_k(k, len(rows))
    for index, row in enumerate(rows):
        if not np.isfinite(row).all():
            raise InputError(
                f"Series {index} has a missing or infinite value. Fill it, or leave the series "
                "out and place it afterwards with nearest_group."
            )
