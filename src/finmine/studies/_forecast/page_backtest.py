"""The sections on how the forecasts did, and on the models behind them."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from finmine._core.arrays import Ints
from finmine._core.words import counted
from finmine.forecast import BASELINE, TITLES, clusters_of
from finmine.report import Block, Chart, ChartPicker, Each, Grid, Section, Table, charts, spaced
from finmine.report.charts import Axis
from finmine.studies._forecast.outlook import Outlook
from finmine.studies._forecast.wording import ahead, last_value
from finmine.studies._inputs.page import steps

_CLUSTERED = 300  # stocks among which a cluster is sought for the picture
_PICTURED = 25
_FORMS = 6


def sections(outlook: Outlook, made: Mapping[str, pl.DataFrame]) -> list[Section]:
    """The backtest, if there was one, and the weights and orders."""
    found, dates = outlook.backtest, outlook.market.raw.dates
    choices = _choices(outlook, made)
    if not (days := found.scores.days):
        return choices
    panel = outlook.market.cleaned.panel
    lead = (
        "Each trial starts from a past day, its origin, and knows nothing later. "
        f"At {counted(len(days), 'origin')}, {steps(panel, found.plan.every)} apart from "
        f"{dates[days[0]]} to {dates[days[-1]]}, the prices were cleaned and every model was "
        f"fitted on the {steps(panel, found.plan.length)} before, at most. That gave each model "
        f"{counted(found.scores.count, 'forecast')}, {ahead(outlook)}."
    )
    blocks: list[Block] = [
        _models(outlook, made["backtest"]),
        Grid([_against_baseline(outlook), _coverage(outlook)][len(found.models) == 1 :]),
        _actual_and_forecast(outlook),
    ]
    return [Section("How the forecasts did", blocks, lead), *choices]


def _models(outlook: Outlook, table: pl.DataFrame) -> Table:
    levels = [f"{level:g}" for level in outlook.backtest.plan.levels]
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
        .with_columns(pl.col("model").replace_strict(TITLES)),
        "The models",
        "The first row gives the forecast. MAPE and MAE are mean errors, in percent and in "
        "the data's units. p is the chance of such a gap to the last value if there were none; "
        "it counts origins, not stocks, since stocks move together. The score is a range's "
        "width plus a price for each miss, in percent: lower is better.",
        labels={name: label for name, (label, _) in columns.items()},
        formats={name: spec for name, (_, spec) in columns.items() if spec},
        highlight=[0],
    )


def _against_baseline(outlook: Outlook) -> Chart:
    scores = outlook.backtest.scores
    mape, tests = scores.by_model["mape"], scores.against_last_value()[1:]
    baseline = mape[0] or np.nan
    gap = mape[1:] / baseline - 1
    reach = 2 * np.array([test.standard_error for test in tests]) / baseline
    figure = charts.bars(
        [TITLES[name] for name in outlook.backtest.models[1:]],
        {"Error": gap},
        axis=Axis(f"MAPE against {last_value(outlook)}", "+.1%"),
        intervals={"Error": (gap - reach, gap + reach)},
        horizontal=True,
        height=_height(outlook),
    )
    caption = "Left of zero is better. A whisker spans two standard errors on either side."
    return Chart(figure, "The models against the baseline", caption)


def _coverage(outlook: Outlook) -> Chart:
    plan, by_step = outlook.backtest.plan, outlook.backtest.scores.by_step
    along = np.arange(1, plan.horizon + 1).astype(str if plan.horizon <= 12 else int)
    held = {f"{x:g}% range": (along, by_step[f"coverage_{x:g}"][-1]) for x in plan.levels}
    figure = charts.lines(
        held, x=Axis("Steps ahead"), y=Axis("Values held", ".0%"), height=_height(outlook)
    )
    for level in plan.levels:
        figure = charts.guide(figure, y=level / 100)
    return Chart(figure, "Coverage by step", "A sound range stays near its dashed line.")


def _height(outlook: Outlook) -> int:
    return max(300, 44 + 26 * len(outlook.backtest.models))


def _actual_and_forecast(outlook: Outlook) -> Block:
    latest = outlook.backtest.scores.latest
    assert latest is not None
    places, which = _pictured(outlook, latest.rows)
    tickers = [outlook.market.raw.tickers[row] for row in latest.rows[places]]
    start = latest.points[0, places, 0]
    start = np.where(start == 0, np.nan, start)
    actual, forecasts = (x[..., places, -1] / start - 1 for x in (latest.actual, latest.points))
    span = steps(outlook.market.cleaned.panel, outlook.backtest.plan.horizon)
    figure = charts.lines(
        {"Actual": (tickers, actual), "Forecast": (tickers, Each(forecasts[::-1]))},
        y=Axis(f"Change over {span}", "+.1%"),
    )
    figure["data"][0] |= {"type": "bar", "marker": {"color": charts.color(0)}}
    figure["data"][1] |= {"mode": "markers", "marker": {"size": 8, "symbol": "diamond"}}
    caption = (
        f"Each model's forecast for {which}, from the last origin, "
        f"{outlook.market.raw.dates[latest.day]}. backtest_latest.csv has every stock."
    )
    titles = [TITLES[name] for name in reversed(outlook.backtest.models)]
    return ChartPicker(titles, figure, "Actual against forecast", caption)


def _pictured(outlook: Outlook, rows: Ints) -> tuple[Ints, str]:
    """The places in `rows` of the stocks to draw, and what they have in common."""
    past = outlook.backtest.past
    if len(rows) > _PICTURED:
        sample = spaced(len(past.history), _CLUSTERED)
        labels = clusters_of(past.logs[sample], outlook.backtest.plan.seed)
        if labels.max() >= 0:
            members = past.record.rows[sample[labels == np.bincount(labels[labels >= 0]).argmax()]]
            if len(places := np.flatnonzero(np.isin(rows, members))):
                return places[spaced(len(places), _PICTURED)], "stocks of one cluster"
    return spaced(len(rows), _PICTURED), "the stocks" if len(rows) <= _PICTURED else "some stocks"


def _choices(outlook: Outlook, made: Mapping[str, pl.DataFrame]) -> list[Section]:
    plan = outlook.backtest.plan
    blocks: list[Chart] = []
    if plan.combinations:
        weights = zip(plan.members, outlook.backtest.final.weights, strict=True)
        shown = {TITLES[name]: w for name, w in weights if w > 0 or len(plan.members) <= _FORMS}
        figure = charts.bars(
            list(shown),
            {"Weight": list(shown.values())},
            axis=Axis("Weight", ".0%"),
            baselines=[TITLES[BASELINE]],
            horizontal=True,
        )
        caption = "These weights were given, not learned."
        if plan.fixed is None:
            caption = "A model gains weight only as far as earlier origins showed it to be right."
        blocks.append(Chart(figure, "Weights of the combination", caption))
    chosen = made.get("forecast_models", pl.DataFrame())
    for name in chosen.columns[1:]:
        forms, counts = zip(*Counter(chosen[name]).most_common(_FORMS), strict=True)
        figure = charts.bars(forms, {"Stocks": counts}, axis=Axis("Stocks", ",d"), horizontal=True)
        key = "Past values, differences and past errors used. ARIMA(0,1,0) is the last value."
        if name == "ets":
            key = "Error, trend and season: None, Additive, Ad for damped, or Multiplicative."
        blocks.append(Chart(figure, f"{TITLES[name]}: forms chosen", key))
    lead = "What was chosen for the forecast from the last day. forecast_models.csv has each stock."
    return [Section("Weights and orders", [Grid(blocks)], lead)] if blocks else []
