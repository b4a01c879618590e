"""The parts of a result that show the views."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from finmine.report import Finding
from finmine.studies._items.items import Items
from finmine.studies._market.page.groups import approximation_findings, groups_parts
from finmine.studies._market.views import Groups, TooFewToGroup
from finmine.studies._result import Part, excluded_table


def around_views(groups: Sequence[Groups], parts: Sequence[Part]) -> list[Part]:
    """The views, then the study's other `parts`, then the finer checks of a single view.

    The first view's table is `clusters`; the others add their name. Facts go under `views`.
    """
    names = ["clusters", *(f"clusters_{found.by}" for found in groups[1:])]
    pairs = [
        groups_parts(found, name, folded=len(groups) > 1)
        for found, name in zip(groups, names, strict=True)
    ]
    facts = {by: facts for view, _ in pairs for by, facts in view.facts.items()}
    views = [replace(view, facts={}) for view, _ in pairs]
    overall = Part(findings=approximation_findings(groups), facts={"views": facts})
    return [*views, overall, *parts, *(checks for _, checks in pairs)]


def ungrouped_part(items: Items, reason: TooFewToGroup) -> Part:
    """What stands in for the views when there is nothing to group."""
    clusters = items.keys.with_columns(
        cluster=pl.lit(-1, pl.Int64), silhouette=pl.lit(None, pl.Float64)
    )
    excluded = dict.fromkeys(items.names, "Not grouped: too few stocks share its days.")
    return Part(
        findings=[Finding(f"Nothing was grouped. {reason}", "caution")],
        facts={"views": {}, "later_days": None, "placement": None},
        tables={"clusters": clusters, "excluded": excluded_table(excluded)},
    )
