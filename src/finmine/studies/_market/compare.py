"""Methods and distances side by side, on the same items and with the same number of groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.errors import InputError
from finmine.cluster import METHODS, View, max_exact_size, sampled_rows
from finmine.metrics import Agreement, GroupCorrelation, Validity, validity
from finmine.studies._inputs.prices import Market
from finmine.studies._items.items import FULL_BARS, Items
from finmine.studies._market.later_days import check_on_later_days
from finmine.studies._market.scores import match_known, validity_curve
from finmine.studies._market.views import Groups, form_groups

_USUAL_K = 8
_WITH_EVERY_METHOD = {"shape": ("dtw", "euclidean")}
_WITH_ONE_METHOD = {
    "returns": ("correlation", "manhattan", "cross_correlation"),
    "shape": ("manhattan", "chebyshev", "correlation", "spearman", "cross_correlation"),
    "bars": ("eros", "euclidean"),
}


@dataclass(frozen=True)
class Contender:
    """One way of grouping, and its scores. `largest` is its largest group's share of all."""

    view: View
    largest: float
    validity: Validity
    cophenetic: float | None
    agreement: Agreement | None
    curve: list[Validity]
    later: GroupCorrelation | None = None


@dataclass(frozen=True)
class MethodComparison:
    """The first contender is the report's own set-up. `skipped` says why others could not run.

    Past the memory budget, all are compared on the same `sampled` items.
    """

    k: int
    contenders: list[Contender]
    skipped: list[str]
    sampled: int | None


def compare(
    groups: Groups, metrics: Sequence[str], methods: Sequence[str], market: Market | None
) -> MethodComparison:
    """Try the named metrics with the named methods, or a usual choice if there is one of each.

    No outlier is removed, so all are scored on the same items. With a `market`, each is also
    tested on later days.
    """
    own, k = groups.grouping.view, _common_k(groups)
    base = replace(own, k=k, height=None, k_rule=None, outliers="none")
    if len(metrics) > 1 or len(methods) > 1:
        pairs = product(metrics or [str(own.metric)], methods or [str(own.method)])
        views = [replace(base, metric=metric, method=method) for metric, method in pairs]
    else:
        views = _usual_rivals(base, groups.items)
    contenders, skipped = [], []
    items, sample = groups.items, _sample_for(views, groups)
    if sample is not None:
        items = replace(items, is_core=np.isin(np.arange(len(items)), sample))
    last, among = (groups, None) if sample is None else (None, items.named(sample))
    for view in views:
        try:
            last = form_groups(items, view, last)
        except InputError as error:
            skipped.append(f"{view.metric or view.by} was left out. {error}")
        else:
            contenders.append(_scored(last, with_curve=view.metric == own.metric))
    later = market and check_on_later_days(market, [each.view for each in contenders], among)
    if later:
        tests = zip(contenders, later.views, strict=True)
        contenders = [replace(each, later=found) for each, found in tests]
    return MethodComparison(
        k, contenders, list(dict.fromkeys(skipped)), len(among) if among else None
    )


def _sample_for(views: Sequence[View], groups: Groups) -> Ints | None:
    """The rows on which every view can be exact, or None if that is all of the members."""
    members, tightest = groups.members, min(views, key=max_exact_size)
    if len(members) <= max_exact_size(tightest) and not groups.grouping.approximation:
        return None
    view = replace(views[0], method=tightest.resolved(len(members)).method)
    return members[sampled_rows(groups.items.data(groups.by, members), view)]


def _common_k(groups: Groups) -> int:
    if len(groups.members) < 3:
        raise InputError(f"--compare needs at least 3 {groups.items.noun.many}.")
    known = len(set(groups.items.known or ()) - {None})
    k = next(k for k in (groups.grouping.k, known, _USUAL_K) if k >= 2)
    return min(k, len(groups.members) - 1)


def _usual_rivals(base: View, items: Items) -> list[View]:
    """Views that share a distance follow each other, so that each matrix is computed once."""
    pairs = [
        (base.metric, base.method),
        *product([base.metric, *_WITH_EVERY_METHOD.get(base.by, ())], METHODS),
        *product(_WITH_ONE_METHOD[base.by], [base.method]),
    ]
    # Averaging under DTW takes longer than all the rest together, so it runs only when named.
    pairs = [pair for pair in pairs if pair != ("dtw", "kmeans") or pair == pairs[0]]
    views = [replace(base, metric=metric, method=method) for metric, method in dict.fromkeys(pairs)]
    others = {"returns": items.dates is not None, "shape": True, "bars": {*items.bars} >= FULL_BARS}
    return views + [
        replace(base, by=by, metric=None, method=None, options={})
        for by, applies in others.items()
        if applies and by != base.by
    ]


def _scored(groups: Groups, *, with_curve: bool) -> Contender:
    grouping = groups.grouping
    match = match_known(groups.items, grouping.labels, groups.members)
    return Contender(
        view=grouping.view,
        largest=np.bincount(grouping.labels).max() / len(grouping.labels),
        validity=validity(grouping.distances, grouping.labels),
        cophenetic=grouping.cophenetic_correlation,
        agreement=match.agreement if match else None,
        curve=validity_curve(grouping) if with_curve and grouping.tree is not None else [],
    )
