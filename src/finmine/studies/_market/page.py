"""The result of grouping a market: each view, the test on later days, and the cleaning."""

from collections.abc import Sequence
from dataclasses import replace

from finmine.studies._market.later_days import LaterDays
from finmine.studies._market.page_groups import groups_part
from finmine.studies._market.page_later_days import later_days_part
from finmine.studies._market.views import Groups
from finmine.studies._prices import Market
from finmine.studies._prices_page import cleaning_part, extent
from finmine.studies._result import Part, Result


def result(title: str, market: Market, groups: Sequence[Groups], later: LaterDays | None) -> Result:
    """Put the parts together. The first view's table is `clusters`; the others add their name."""
    names = ["clusters", *(f"clusters_{found.view.by}" for found in groups[1:])]
    views = [groups_part(market, found, name) for found, name in zip(groups, names, strict=True)]
    parts = [
        *(replace(view, facts={}) for view in views),
        Part(facts={"views": {by: facts for view in views for by, facts in view.facts.items()}}),
        later_days_part(market, later),
        cleaning_part(market),
    ]
    return Result(title, extent(market.cleaned.panel), parts, find="Find a ticker")
