"""The section that takes one stock apart."""

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine.forecast import KPSS_LIMIT, acf, decompose, kpss, pacf
from finmine.prices import Gaps
from finmine.report import Chart, Grid, Section, Table, charts
from finmine.studies._forecast.outlook import Outlook
from finmine.studies._inputs.page import steps

_LAGS = 20
_WEEK = 5
_FEWEST_VALUES = 20


def sections(outlook: Outlook) -> list[Section]:
    """Stationarity, ACF, PACF, and trend, season and residual, if the history is long enough."""
    found, row = outlook.backtest, outlook.focus
    values = found.past.history[[row]]
    first, last = np.flatnonzero(~np.isnan(values[0]))[[0, -1]]
    Gaps.between(~np.isnan(values)).fill(values)
    series = values[0, first : last + 1]
    dates = outlook.market.raw.dates[found.past.record.days[first : last + 1]]
    period = found.plan.season if found.plan.season > 1 else _WEEK
    changes = np.diff(np.log(series))
    if len(series) < max(_FEWEST_VALUES, 2 * period + 1) or np.ptp(changes) < 1e-12:
        return []

    tested = {
        f"The log of the {outlook.field}": np.log(series),
        f"Changes in the log of the {outlook.field}": changes,
    }
    statistics = [float(kpss(values)) for values in tested.values()]
    verdicts = ["wanders" if value > KPSS_LIMIT else "may be stationary" for value in statistics]
    stationarity = Table(
        pl.DataFrame({"Series": list(tested), "KPSS": statistics, "Verdict": verdicts}),
        "Stationarity",
        f"Above {KPSS_LIMIT}, a series does not keep to one level (at 5%), and ARIMA takes its "
        "differences.",
        formats={"KPSS": ".3f"},
    )
    what, modelled = list(tested.items())[statistics[0] > KPSS_LIMIT]
    lags = min(max(_LAGS, 2 * period), len(series) // 3)
    memory = [
        _correlogram(title, function(modelled, lags), len(modelled), what)
        for title, function in (
            ("Autocorrelation (ACF)", acf),
            ("Partial autocorrelation (PACF)", pacf),
        )
    ]

    parts, cycle = decompose(series, period), steps(outlook.market.cleaned.panel, period)
    level = charts.lines(
        {outlook.field.title(): (dates, series), "Trend": (dates, parts.trend)}, height=240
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
    title = f"Inside one stock: {outlook.focus_ticker}"
    return [Section(title, [stationarity, Grid(memory), Grid(split)], lead)]


def _correlogram(title: str, values: Floats, n: int, what: str) -> Chart:
    figure = charts.bars(range(1, len(values) + 1), {"Correlation": values}, height=240)
    for bound in (-1.96 / np.sqrt(n), 1.96 / np.sqrt(n)):
        figure = charts.guide(figure, y=bound)
    caption = f"{what}, by lag. Chance puts one bar in twenty past the dashed lines."
    return Chart(figure, title, caption)
