"""Methods and distances side by side, on the same items and with the same number of groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.errors import InputError
from finmine._core.progress import stage
from finmine._settings.grouping import METHODS
from finmine.cluster import (
    Grouping,
    TooFewDays,
    View,
    check_on_later_days,
    max_exact_size,
    regroup,
    sampled_rows,
)
from finmine.metrics import Agreement, GroupCorrelation, Validity, validity
from finmine.studies._inputs.items import Items
from finmine.studies._inputs.prices import Market
from finmine.studies._market.result import ViewResult, group_items, match_known, validity_curve

_USUAL_K = 8
_LOPSIDED = 0.9  # a set-up that puts this share of all in one group has only peeled off a few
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

    @property
    def is_lopsided(self) -> bool:
        """Whether nearly all items are in one group."""
        return self.largest >= _LOPSIDED


@dataclass(frozen=True)
class MethodComparison:
    """The first contender is the report's own set-up. `skipped` says what could not run, and why.

    Past the memory budget, all are compared on the same `sampled` items.
    """

    k: int
    contenders: list[Contender]
    skipped: list[str]
    sampled: int | None


def compare(
    own: ViewResult, metrics: Sequence[str], methods: Sequence[str], market: Market | None
) -> MethodComparison:
    """Try the named metrics with the named methods, or a usual choice if there is one of each.

    No outlier is removed, so all are scored on the same items. With a `market`, each is also
    tested on later days.
    """
    items, k = own.items, _common_k(own)
    has_gaps = own.grouping.fitted.has_gaps(own.grouping.features)
    if market and has_gaps:  # most set-ups take none
        is_core = market.cleaned.is_core
        items = replace(items, is_core=is_core).comparable(takes_gaps=False)
    base = replace(own.grouping.view, k=k, height=None, k_rule=None, outliers="none")
    if len(metrics) > 1 or len(methods) > 1:
        pairs = product(metrics or [str(base.metric)], methods or [str(base.method)])
        views = [replace(base, metric=metric, method=method) for metric, method in pairs]
    else:
        views = _usual_rivals(base, items)
    last: Grouping | None = own.grouping
    among = None
    members = np.flatnonzero(items.is_core) if has_gaps else own.grouping.members
    sample = _sample_for(views, own, items, members)
    if sample is not None or has_gaps:
        rows = members if sample is None else sample
        items = replace(items, is_core=np.isin(np.arange(len(items)), rows))
        last, among = None, items.named(rows)
    contenders, skipped = [], []
    for view in views:
        try:
            last = _grouped(items, view, last)
        except InputError as error:
            skipped.append(f"{view.metric or view.by} was left out. {error}")
        else:
            contenders.append(_scored(items, last, with_curve=view.metric == base.metric))
    if market and contenders:
        contenders, untested = _tested(contenders, market, among)
        skipped += untested
    return MethodComparison(
        k, contenders, list(dict.fromkeys(skipped)), None if sample is None else len(sample)
    )


def _grouped(items: Items, view: View, last: Grouping | None) -> Grouping:
    """Group the items, on the distances of the `last` groups if those serve."""
    if last is None or last.view.by != view.by or last.approximation:
        return group_items(items, view, place=False)
    with stage(f"Grouping by {view.by}"):
        return regroup(last, view, place=False)


def _tested(
    contenders: list[Contender], market: Market, among: Sequence[str] | None
) -> tuple[list[Contender], list[str]]:
    """The contenders with their scores on later days, and why any has none."""
    try:
        later = check_on_later_days(market.cleaned, [each.view for each in contenders], among=among)
    except TooFewDays:
        return contenders, []  # the report says so for all
    pairs = list(zip(contenders, later.views, strict=True))
    untested = [
        f"{each.view.metric} was not tested on later days. {check.reason}"
        for each, check in pairs
        if check.reason
    ]
    return [replace(each, later=check.correlation) for each, check in pairs], untested


def _sample_for(views: Sequence[View], own: ViewResult, items: Items, members: Ints) -> Ints | None:
    """The rows on which every view can be exact, or None if that is all of the members."""
    tightest = min(views, key=max_exact_size)
    if len(members) <= max_exact_size(tightest) and not own.grouping.approximation:
        return None
    view = replace(views[0], method=tightest.resolved(len(members)).method)
    return members[sampled_rows(items.data(own.by)[members], view)]


def _common_k(own: ViewResult) -> int:
    """The report's k, or else the number of known groups, or else a usual one."""
    members = len(own.grouping.members)
    if members < 3:
        raise InputError(f"`compare` needs at least 3 {own.items.noun.many}.")
    known = len(set(own.items.known or ()) - {None})
    k = next(k for k in (own.grouping.k, known, _USUAL_K) if k >= 2)
    return min(k, members - 1)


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
    others = {"returns": items.dates is not None, "shape": True, "bars": items.has_full_bars}
    return views + [
        replace(base, by=by, metric=None, method=None, options={})
        for by, applies in others.items()
        if applies and by != base.by
    ]


def _scored(items: Items, grouping: Grouping, *, with_curve: bool) -> Contender:
    labels = grouping.labels[grouping.members]
    match = match_known(items, labels, grouping.members)
    return Contender(
        view=grouping.view,
        largest=np.bincount(labels).max() / len(labels),
        validity=validity(grouping.distances, labels),
        cophenetic=grouping.cophenetic_correlation,
        agreement=match.agreement if match else None,
        curve=validity_curve(grouping) if with_curve and grouping.tree is not None else [],
    )
