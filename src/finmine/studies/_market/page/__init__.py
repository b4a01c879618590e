"""The findings, tables and report of the studies that group. Nothing here fits."""

from collections.abc import Sequence

from finmine.studies._inputs.page import data_extent, data_part
from finmine.studies._market.page import (
    changes,
    checks,
    compare,
    groups,
    placement,
    stability,
    stocks,
)
from finmine.studies._market.result import GroupsResult
from finmine.studies._result import Part, Result


def result(title: str, grouped: GroupsResult, forecasts: Sequence[Part] = ()) -> Result:
    """The views, the tests of them and any forecasts, and last the finer checks of a lone view."""
    data, views = grouped.data, grouped.views
    if views:
        parts = [
            stocks.stocks_part(grouped, forecasts),
            *groups.views_parts(grouped),
            *_test_parts(grouped),
        ]
    else:
        parts = [groups.ungrouped_part(data.items, str(grouped.why_no_groups))]
    if grouped.changes:
        parts.insert(0, changes.changes_part(grouped.changes, data.items.noun))
    parts += [*forecasts, data_part(data)]
    if len(views) == 1:
        parts.append(checks.checks_part(views[0]))
    find = "Find a ticker" if data.market else "Find a row"
    return Result(title, data_extent(data), parts, find=find)


def _test_parts(grouped: GroupsResult) -> list[Part]:
    first, market, parts = grouped.views[0], grouped.data.market, []
    if grouped.comparison:
        parts.append(compare.compare_part(grouped.comparison, first.items.noun))
    if grouped.timeline:
        parts.append(
            stability.periods_part(
                grouped.timeline,
                str(grouped.period),
                grouped.period_names,
                is_stacked=grouped.is_stacked,
            )
        )
    if grouped.later_days and market:
        names = [view.by for view in grouped.views]
        parts.append(stability.later_days_part(market, names, grouped.later_days))
    if grouped.why_untested:
        parts.append(stability.untested_part(grouped.why_untested))
    return [*parts, placement.placement_part(first, grouped.model, grouped.placement_error)]
