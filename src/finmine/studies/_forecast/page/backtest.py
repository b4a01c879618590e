"""The sections on how the forecasts did, and on the models behind them."""

from collections import Counter

import numpy as np
import polars as pl

from finmine._core.words import counted
from finmine.report import Block, Chart, ChartPicker, Each, Grid, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._forecast.page.stocks import ahead
from finmine.studies._forecast.result import LagInputs, MarketForecast
from finmine.studies._inputs.page import steps

_FORMS = 6


def last_value(result: MarketForecast) -> str:
    """What the baseline is called for this field."""
    return "the last price" if result.is_price else f"the last {result.backtest.field}"


def sections(result: MarketForecast) -> list[Section]:
    """The backtest, if there was one, and the weights and orders."""
    tested, dates = result.backtest, result.backtest.dates
    choices = _choices(result)
    if not (days := tested.scores.days):
        return choices
    panel = result.backtest.cleaned.panel
    lead = (
        "Each trial starts from a past day, its origin, and knows nothing later. "
        f"At {counted(len(days), 'origin')}, {steps(panel, tested.config.every)} apart from "
        f"{dates[days[0]]} to {dates[days[-1]]}, the prices were cleaned and every model was "
        f"fitted on the {steps(panel, tested.config.length)} before, at most. That gave each model "
        f"{counted(tested.scores.count, 'forecast')}, {ahead(result)}."
    )
    figures = [_coverage(result)]
    if len(tested.models) > 1:
        figures.insert(0, _against_baseline(result))
    blocks: list[Block] = [
        _models(result, result.tables["backtest"]),
        Grid(figures),
        _actual_and_forecast(result),
    ]
    return [Section("How the forecasts did", blocks, lead), *choices]


def _models(result: MarketForecast, table: pl.DataFrame) -> Table:
    levels = [f"{level:g}" for level in result.backtest.config.levels]
    columns = {
        "model": ("Model", "s"),
        "mape": ("MAPE, %", ".3f"),
        "mape_vs_last": ("Against last", "+z.1%"),
        "p_value": ("p", ".3f"),
        "mae": ("MAE", None),
        **{f"coverage_{level}": (f"Held by {level}%", ".1%") for level in levels},
        f"winkler_{levels[0]}": (f"Score of {levels[0]}%", ".2f"),
    }
    return Table(
        pl.concat([table[-1], table[:-1]])
        .select(*columns)
        .with_columns(pl.col("model").replace_strict(result.backtest.config.titles)),
        "The models",
        "The first row gives the forecast. MAPE and MAE are mean errors, in percent and in "
        "the data's units. p is the chance of such a gap to the last value if there were none; "
        "it counts origins, not stocks, since stocks move together. The score is a range's "
        "width plus a price for each miss, in percent: lower is better.",
        labels={name: label for name, (label, _) in columns.items()},
        formats={name: spec for name, (_, spec) in columns.items() if spec},
        highlight=[0],
    )


def _against_baseline(result: MarketForecast) -> Chart:
    mape, tests = result.backtest.scores.by_model["mape"], result.tests[1:]
    baseline = mape[0] or np.nan
    gap = mape[1:] / baseline - 1
    reach = 2 * np.array([test.standard_error for test in tests]) / baseline
    figure = charts.bars(
        [result.backtest.config.titles[name] for name in result.backtest.models[1:]],
        {"Error": gap},
        axis=Axis(f"MAPE against {last_value(result)}", "+.1%"),
        intervals={"Error": (gap - reach, gap + reach)},
        horizontal=True,
        height=_height(result),
    )
    caption = "Left of zero is better. A whisker spans two standard errors on either side."
    return Chart(figure, "The models against the baseline", caption)


def _coverage(result: MarketForecast) -> Chart:
    config, by_step = result.backtest.config, result.backtest.scores.by_step
    along = np.arange(1, config.horizon + 1).astype(str if config.horizon <= 12 else int)
    held = {f"{x:g}% range": (along, by_step[f"coverage_{x:g}"][-1]) for x in config.levels}
    figure = charts.lines(
        held, x=Axis("Steps ahead"), y=Axis("Values held", ".0%"), height=_height(result)
    )
    for level in config.levels:
        figure = charts.guide(figure, y=level / 100)
    return Chart(figure, "Coverage by step", "A sound range stays near its dashed line.")


def _height(result: MarketForecast) -> int:
    return max(300, 44 + 26 * len(result.backtest.models))


def _actual_and_forecast(result: MarketForecast) -> Block:
    latest = result.backtest.scores.latest
    assert latest is not None
    places = result.pictured
    which = "the stocks" if len(places) == len(latest.rows) else "some stocks"
    if result.pictures_a_cluster:
        which = "stocks of one cluster"
    tickers = [result.backtest.tickers[row] for row in latest.rows[places]]
    start = latest.points[0, places, 0]
    start = np.where(start == 0, np.nan, start)
    actual, forecasts = (x[..., places, -1] / start - 1 for x in (latest.actual, latest.points))
    span = steps(result.backtest.cleaned.panel, result.backtest.config.horizon)
    figure = charts.lines(
        {"Actual": (tickers, actual), "Forecast": (tickers, Each(forecasts[::-1]))},
        y=Axis(f"Change over {span}", "+.1%"),
    )
    figure["data"][0] |= {"type": "bar", "marker": {"color": charts.color(0)}}
    figure["data"][1] |= {"mode": "markers", "marker": {"size": 8, "symbol": "diamond"}}
    caption = (
        f"Each model's forecast for {which}, from the last origin, "
        f"{result.backtest.dates[latest.day]}. backtest_latest.csv has every stock."
    )
    titles = [result.backtest.config.titles[name] for name in reversed(result.backtest.models)]
    return ChartPicker(titles, figure, "Actual against forecast", caption)


def _choices(result: MarketForecast) -> list[Section]:
    config, titles = result.backtest.config, result.backtest.config.titles
    blocks: list[Chart] = []
    if config.combinations:
        weights = result.backtest.weights.items()
        shown = {titles[name]: w for name, w in weights if w > 0 or len(config.members) <= _FORMS}
        figure = charts.bars(
            list(shown),
            {"Weight": list(shown.values())},
            axis=Axis("Weight", ".0%"),
            baselines=[titles["last"]],
            horizontal=True,
        )
        caption = "These weights were given, not learned."
        if config.fixed_weights is None:
            caption = "A model gains weight only as far as earlier origins showed it to be right."
        blocks.append(Chart(figure, "Weights of the combination", caption))
    chosen = result.tables.get("forecast_models", pl.DataFrame())
    for name in chosen.columns[1:]:
        forms, counts = zip(*Counter(chosen[name]).most_common(_FORMS), strict=True)
        figure = charts.bars(forms, {"Stocks": counts}, axis=Axis("Stocks", ",d"), horizontal=True)
        key = "Past values, differences and past errors used. ARIMA(0,1,0) is the last value."
        if name == "ets":
            key = "Error, trend and season: None, Additive, Ad for damped, or Multiplicative."
        blocks.append(Chart(figure, f"{titles[name]}: forms chosen", key))
    lead = "What was chosen for the forecast from the last day. forecast_models.csv has each stock."
    return [Section("Weights and orders", [Grid(blocks)], lead)] if blocks else []


def inputs_sections(inputs: LagInputs) -> list[Section]:
    """Which inputs suit a regression on lags."""
    table, baseline = inputs.table, inputs.mape["last"]
    headings = ["Model", "Inputs", "MAPE, %", "Other inputs", "Their MAPE, %", "p"]
    shown = Table(
        table,
        caption=f"On the same stocks and days the last value erred by {baseline:.2f}%. "
        "Scaling cannot change a linear regression's forecasts, so it is tried on SVR alone. "
        "On raw prices its solver may run out of steps, which is part of their cost.",
        labels=dict(zip(table.columns, headings, strict=True)),
        formats={"mape": ".3f", "other_mape": ".3f", "p_value": ".3f"},
    )
    lead = (
        f"At each of {inputs.n_origins} origins, up to {inputs.side} stocks were drawn from each "
        f"of up to {inputs.side} clusters of the past alone. Each was forecast from the lags of "
        "its cluster, and again from the lags of as many stocks of different clusters."
    )
    return [Section("Which inputs suit a regression?", [shown], lead)]
