"""The sections on single stocks: the forecast of any, and one of them taken apart."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.words import listed
from finmine.report import (
    Block,
    Chart,
    ChartPicker,
    Details,
    Each,
    Grid,
    Section,
    Table,
    charts,
    spaced,
)
from finmine.report.charts import Axis
from finmine.studies._forecast.result import MarketForecast
from finmine.studies._inputs.page import steps

if TYPE_CHECKING:
    from finmine.forecast import CalendarGroup

_VALUES = 330_000  # in all the fans together, which then take about 1.2 MB
_MOST_STOCKS = 6_000
_MOST_DAYS, _MOST_STEPS = 60, 30


def ahead(result: MarketForecast) -> str:
    """The steps that are forecast, such as `1 to 5 days ahead`."""
    horizon = result.backtest.config.horizon
    last = steps(result.backtest.cleaned.panel, horizon)
    return f"1 to {last} ahead" if horizon > 1 else f"{last} ahead"


def fans(result: MarketForecast) -> Section:
    """A fan chart with a choice of stock for each calendar, and the stocks that have none."""
    left_out = result.tables["excluded"]
    most, *others = result.backtest.forecasts
    blocks: list[Block] = [_fan_picker(result, most, "Forecast and ranges")]
    blocks += [
        _fan_picker(result, own, f"On other dates: {listed(own.tickers, 3)}") for own in others
    ]
    if left_out.height:
        labels = {"name": "Ticker", "reason": "Reason"}
        listing = Table(left_out, labels=labels, rest="excluded.csv", find="name")
        blocks.append(Details(f"Not forecast: {left_out.height:,}", [listing]))
    lead = (
        f"Each stock's {result.backtest.field}, {ahead(result)}. A range is wider where the stock "
        "has lately moved more."
    )
    return Section("Forecasts", blocks, lead)


def _fan_picker(result: MarketForecast, group: "CalendarGroup", title: str) -> ChartPicker:
    config, tickers = result.backtest.config, group.tickers
    first = tickers.index(result.stock) if result.stock in tickers else 0
    rows = np.roll(np.arange(len(tickers)), -first)[:_MOST_STOCKS]
    each = _VALUES // sum(min(len(own.tickers), _MOST_STOCKS) for own in result.backtest.forecasts)
    lines = 1 + 2 * len(config.levels)
    drawn = spaced(config.horizon, min(max(each // (2 * lines), 2), _MOST_STEPS))
    most_days = max(_MOST_DAYS, 3 * config.horizon)
    days = slice(-min(max(each - lines * (len(drawn) + 1), 10), most_days), None)

    def from_last(values: np.ndarray) -> Each:
        return Each(np.column_stack([group.history[rows, -1], values[rows][:, drawn]]))

    ends = zip(config.levels, group.low, group.high, strict=True)
    figure = charts.fan(
        group.past_dates[days],
        Each(group.history[rows, days]),
        np.append(group.past_dates[-1], group.future.dates[drawn]),
        from_last(group.points),
        {f"{level:g}% range": (from_last(low), from_last(high)) for level, low, high in ends},
        y=Axis(result.backtest.field.title(), ",.5~g" if result.is_price else ".3~s"),
    )
    caption = (
        f"The history is restated for splits, and ends on {group.past_dates[-1]}. The dates after "
        f"it are {group.future.rule}."
    )
    if len(rows) < len(tickers):
        caption += f" The page holds {len(rows):,} of the stocks, and forecast.csv all of them."
    return ChartPicker([tickers[row] for row in rows], figure, title, caption)


def inside_one(result: MarketForecast) -> list[Section]:
    """Stationarity, ACF, PACF, and trend, season and residual, if the history is long enough."""
    if (stock := result.diagnostics) is None:
        return []
    field = result.backtest.field
    logs, changes = f"The log of the {field}", f"Changes in the log of the {field}"
    verdicts = ["wanders" if wanders else "may be stationary" for wanders in stock.wanders]
    stationarity = Table(
        pl.DataFrame({"Series": [logs, changes], "KPSS": stock.kpss, "Verdict": verdicts}),
        "Stationarity",
        f"Above {stock.kpss_limit}, a series does not keep to one level (at 5%), and ARIMA takes "
        "its differences.",
        formats={"KPSS": ".3f"},
    )
    what = changes if stock.wanders[0] else logs
    correlograms = [
        _correlogram("Autocorrelation (ACF)", stock.acf, stock.n_values, what),
        _correlogram("Partial autocorrelation (PACF)", stock.pacf, stock.n_values, what),
    ]

    dates, series, parts = stock.dates, stock.series, stock.parts
    cycle = steps(result.backtest.cleaned.panel, stock.period)
    level = charts.lines(
        {field.title(): (dates, series), "Trend": (dates, parts.trend)}, height=240
    )
    rest = charts.lines(
        {"Residual": (dates, parts.residual), "Season": (dates, parts.season)}, height=240
    )
    share = f"The season explains {parts.seasonal_strength:.0%} of the variance about the trend."
    split = [
        Chart(level, "Trend", f"The trend is a centred mean over {cycle}."),
        Chart(rest, f"Season of {cycle}, and residual", share),
    ]
    lead = "The history that the models saw. The forecast command shows another with --stock."
    title = f"Inside one stock: {result.stock}"
    return [Section(title, [stationarity, Grid(correlograms), Grid(split)], lead)]


def _correlogram(title: str, values: Floats, n: int, what: str) -> Chart:
    figure = charts.bars(range(1, len(values) + 1), {"Correlation": values}, height=240)
    for bound in (-1.96 / np.sqrt(n), 1.96 / np.sqrt(n)):
        figure = charts.guide(figure, y=bound)
    caption = f"{what}, by lag. Chance puts one bar in twenty past the dashed lines."
    return Chart(figure, title, caption)
