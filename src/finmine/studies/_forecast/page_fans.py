"""The section that shows any stock's forecast."""

import numpy as np
import polars as pl

from finmine.forecast._prices import PRICE_FIELDS
from finmine.report import Block, ChartPicker, Details, Each, Section, Table, charts
from finmine.report._packing import spaced
from finmine.report.charts import Axis
from finmine.studies._forecast.outlook import Outlook
from finmine.studies._forecast.wording import ahead

_VALUES = 330_000  # in all the fans together, which then take about 1.2 MB
_MOST_STOCKS = 6_000
_MOST_DAYS, _MOST_STEPS = 60, 30


def section(outlook: Outlook, left_out: pl.DataFrame) -> Section:
    """A fan chart with a choice of stock, and the stocks that have none."""
    found, tickers = outlook.backtest, outlook.tickers
    rows = np.roll(np.arange(len(tickers)), -outlook.focus)[:_MOST_STOCKS]
    each, lines = _VALUES // len(rows), 1 + 2 * len(found.plan.levels)
    steps = spaced(found.plan.horizon, min(max(each // (2 * lines), 2), _MOST_STEPS))
    most_days = max(_MOST_DAYS, 3 * found.plan.horizon)
    days = slice(-min(max(each - lines * (len(steps) + 1), 10), most_days), None)

    def from_last(values: np.ndarray) -> Each:
        return Each(np.column_stack([found.past.record.values[rows, -1], values[rows][:, steps]]))

    ends = zip(found.plan.levels, *found.final.bounds(), strict=True)
    figure = charts.fan(
        outlook.past_dates[days],
        Each(found.past.record.values[rows, days]),
        np.append(outlook.past_dates[-1], outlook.schedule.dates[steps]),
        from_last(found.final.points[-1]),
        {
            f"{level:g}% range": (from_last(low[-1]), from_last(high[-1]))
            for level, low, high in ends
        },
        y=Axis(outlook.field.title(), ",.5~g" if outlook.field in PRICE_FIELDS else ".3~s"),
    )
    caption = "The history is restated for splits, and ends at the last real value."
    if len(rows) < len(tickers):
        caption += f" The page holds {len(rows):,} of the stocks, and forecast.csv all of them."
    names = [tickers[row] for row in rows]
    blocks: list[Block] = [ChartPicker(names, figure, "Forecast and ranges", caption)]
    if left_out.height:
        labels = {"name": "Ticker", "reason": "Reason"}
        listing = Table(left_out, labels=labels, rest="excluded.csv", find="name")
        blocks.append(Details(f"Not forecast: {left_out.height:,}", [listing]))
    lead = (
        f"Each stock's {outlook.field}, {ahead(outlook)} of {outlook.past_dates[-1]}. The dates "
        f"are {outlook.schedule.rule}. A range is wider where the stock has lately moved more."
    )
    return Section("Forecasts", blocks, lead)
