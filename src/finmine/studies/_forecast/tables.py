"""The tables of an outlook."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from finmine._core.arrays import Dates, Floats
from finmine.metrics import percentage_error
from finmine.studies._forecast.cohorts import Cohort
from finmine.studies._forecast.outlook import Outlook
from finmine.studies._result import excluded_table

_DIGITS = 12  # significant ones: enough to keep a price as it was typed, and none of the rounding


def tables(outlook: Outlook) -> dict[str, pl.DataFrame]:
    """Every table, by the name of its file."""
    found, scores = outlook.backtest, outlook.backtest.scores
    reasons = {ticker: f"Not forecast: {why}." for ticker, why in outlook.left_out.items()}
    by_stock = _grid(
        {"model": found.models, "ticker": outlook.market.raw.tickers}, scores.by_series
    )
    made = {
        "forecast": _by_ticker([_forecasts(outlook, cohort) for cohort in outlook.cohorts]),
        "backtest": _by_model(outlook),
        "backtest_steps": _grid({"model": found.models, "step": _steps(outlook)}, scores.by_step),
        "backtest_stocks": by_stock.drop_nulls("mae"),
        "excluded": excluded_table(reasons),
    }
    if (latest := scores.latest) is not None:
        days = outlook.market.cleaned.days
        dates = outlook.market.raw.dates[days[days > latest.day][: found.plan.horizon]]
        tickers = [outlook.market.raw.tickers[row] for row in latest.rows]
        columns = {
            "actual": np.broadcast_to(latest.actual, latest.points.shape),
            "forecast": latest.points,
            "ae": np.abs(latest.actual - latest.points),
            "ape": percentage_error(latest.actual, latest.points),
        }
        axes = {"model": found.models, "ticker": tickers, "step": _steps(outlook)}
        made["backtest_latest"] = _dated(_grid(axes, columns), dates).drop_nulls("actual")
    if outlook.cohorts[0].forms:
        forms = [{"ticker": cohort.tickers, **cohort.forms} for cohort in outlook.cohorts]
        made["forecast_models"] = _by_ticker([pl.DataFrame(columns) for columns in forms])
    return made


def _forecasts(outlook: Outlook, cohort: Cohort) -> pl.DataFrame:
    columns = {"forecast": cohort.points}
    for level, low, high in zip(outlook.backtest.plan.levels, cohort.low, cohort.high, strict=True):
        columns |= {f"lo_{level:g}": low, f"hi_{level:g}": high}
    table = _grid({"ticker": cohort.tickers, "step": _steps(outlook)}, columns)
    return _dated(table, cohort.schedule.dates)


def _by_ticker(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts, how="vertical_relaxed").sort("ticker", maintain_order=True)


def _by_model(outlook: Outlook) -> pl.DataFrame:
    found, means = outlook.backtest, outlook.backtest.scores.by_model
    weights = np.full(len(found.models), np.nan)
    weights[: len(found.final.weights)] = found.final.weights
    p_values = np.array([np.nan, *(test.p_value for test in found.scores.against_last_value()[1:])])
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = means["mape"] / means["mape"][0] - 1
    tests = {"mape_vs_last": relative, "p_value": p_values, "weight": weights}
    return _grid({"model": found.models}, means | tests)


def _steps(outlook: Outlook) -> range:
    return range(1, outlook.backtest.plan.horizon + 1)


def _grid(axes: Mapping[str, Sequence[object]], columns: Mapping[str, Floats]) -> pl.DataFrame:
    """A row for each cell of some arrays, after its label on each axis."""
    places = np.indices([len(labels) for labels in axes.values()]).reshape(len(axes), -1)
    labels = (pl.Series(name, axes[name]).gather(at) for name, at in zip(axes, places, strict=True))
    values = (pl.Series(name, cells.ravel(), nan_to_null=True) for name, cells in columns.items())
    return pl.DataFrame([*labels, *(column.round_sig_figs(_DIGITS) for column in values)])


def _dated(table: pl.DataFrame, dates: Dates) -> pl.DataFrame:
    if dates.dtype != "datetime64[D]":
        dates = dates.astype("datetime64[ms]")  # Polars has no unit of seconds
    column = pl.Series("date", dates).gather(table["step"] - 1)
    return table.insert_column(table.get_column_index("step") + 1, column)
