"""The section that shows any stock's forecast."""

import numpy as np
import polars as pl

from finmine._core.words import listed
from finmine.forecast import PRICE_FIELDS
from finmine.report import Block, ChartPicker, Details, Each, Section, Table, charts, spaced
from finmine.report.charts import Axis
from finmine.studies._forecast.cohorts import Cohort
from finmine.studies._forecast.outlook import Outlook
from finmine.studies._forecast.wording import ahead

_VALUES = 330_000  # in all the fans together, which then take about 1.2 MB
_MOST_STOCKS = 6_000
_MOST_DAYS, _MOST_STEPS = 60, 30


def section(outlook: Outlook, left_out: pl.DataFrame) -> Section:
    """A fan chart with a choice of stock for each cohort, and the stocks that have none."""
    most, *others = outlook.cohorts
    blocks: list[Block] = [_fans(outlook, most, "Forecast and ranges")]
    blocks += [_fans(outlook, own, f"On other dates: {listed(own.tickers, 3)}") for own in others]
    if left_out.height:
        labels = {"name": "Ticker", "reason": "Reason"}
        listing = Table(left_out, labels=labels, rest="excluded.csv", find="name")
        blocks.append(Details(f"Not forecast: {left_out.height:,}", [listing]))
    lead = (
        f"Each stock's {outlook.field}, {ahead(outlook)}. A range is wider where the stock has "
        "lately moved more."
    )
    return Section("Forecasts", blocks, lead)


def _fans(outlook: Outlook, cohort: Cohort, title: str) -> ChartPicker:
    plan, tickers = outlook.backtest.plan, cohort.tickers
    first = tickers.index(outlook.focus_ticker) if outlook.focus_ticker in tickers else 0
    rows = np.roll(np.arange(len(tickers)), -first)[:_MOST_STOCKS]
    each = _VALUES // sum(min(len(own.tickers), _MOST_STOCKS) for own in outlook.cohorts)
    lines = 1 + 2 * len(plan.levels)
    steps = spaced(plan.horizon, min(max(each // (2 * lines), 2), _MOST_STEPS))
    most_days = max(_MOST_DAYS, 3 * plan.horizon)
    days = slice(-min(max(each - lines * (len(steps) + 1), 10), most_days), None)

    def from_last(values: np.ndarray) -> Each:
        return Each(np.column_stack([cohort.history[rows, -1], values[rows][:, steps]]))

    ends = zip(plan.levels, cohort.low, cohort.high, strict=True)
    figure = charts.fan(
        cohort.past_dates[days],
        Each(cohort.history[rows, days]),
        np.append(cohort.past_dates[-1], cohort.schedule.dates[steps]),
        from_last(cohort.points),
        {f"{level:g}% range": (from_last(low), from_last(high)) for level, low, high in ends},
        y=Axis(outlook.field.title(), ",.5~g" if outlook.field in PRICE_FIELDS else ".3~s"),
    )
    caption = (
        f"The history is restated for splits, and ends on {cohort.past_dates[-1]}. The dates after "
        f"it are {cohort.schedule.rule}."
    )
    if len(rows) < len(tickers):
        caption += f" The page holds {len(rows):,} of the stocks, and forecast.csv all of them."
    return ChartPicker([tickers[row] for row in rows], figure, title, caption)
