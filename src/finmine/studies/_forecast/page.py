"""The parts of a result that an outlook makes: its findings, facts, tables and sections."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from finmine._core.words import counted, listed
from finmine.forecast import TITLES
from finmine.report import Finding, Headline, Section
from finmine.studies._forecast import page_backtest, page_fans, page_stock
from finmine.studies._forecast.options import ForecastOptions
from finmine.studies._forecast.outlook import NothingToForecast, Outlook, look_ahead
from finmine.studies._forecast.page_inputs import inputs_part
from finmine.studies._forecast.tables import tables
from finmine.studies._forecast.wording import ahead, last_value
from finmine.studies._inputs.prices import Market
from finmine.studies._result import Part

_SIGNIFICANCE = 0.05
_WORTHWHILE = 0.005  # a relative gain in MAPE that is worth calling one
_ENOUGH_ORIGINS = 20
_FAR_OFF = 0.05  # between coverage and its level


def forecast_parts(market: Market, request: ForecastOptions) -> list[Part]:
    """The forecasts as parts of a larger study, which goes on if there are none."""
    try:
        return outlook_parts(look_ahead(market, request))
    except NothingToForecast as reason:
        return [Part(findings=[Finding(str(reason), "caution")], facts={"forecast": None})]


def outlook_parts(outlook: Outlook) -> list[Part]:
    """The forecasts with their backtest, and the comparison of inputs if there was one."""
    made = tables(outlook)
    scored = made["backtest"].rows(named=True)
    if outlook.backtest.scores.days:
        findings = [_on_points(outlook, scored), _on_ranges(outlook, scored[-1])]
        headlines = _headlines(outlook, scored)
    else:
        text = "The history is too short for a backtest, so the forecasts and ranges are untested."
        findings, headlines = [Finding(text, "caution")], []
    if outlook.left_out:
        count = counted(len(outlook.left_out), "stock was", "stocks were")
        causes = listed([f"{ticker} ({why})" for ticker, why in outlook.left_out.items()], 3)
        findings.append(Finding(f"{count} not forecast: {causes}.", "caution"))
    if apart := [ticker for cohort in outlook.cohorts[1:] for ticker in cohort.tickers]:
        count = counted(len(apart), "stock has", "stocks have")
        text = f"{count} another calendar or later prices, and so other dates: {listed(apart, 3)}."
        findings.append(Finding(text))
    part = Part(
        findings=findings,
        headlines=headlines,
        facts={"forecast": _facts(outlook, scored)},
        tables=made,
        sections=partial(_sections, outlook, made),
    )
    return [part] if outlook.lag_inputs is None else [part, inputs_part(outlook.lag_inputs)]


def _on_points(outlook: Outlook, scored: list[dict[str, Any]]) -> Finding:
    baseline, used, name = scored[0], scored[-1], last_value(outlook)
    tested = f"in {counted(len(outlook.backtest.scores.days), 'past trial')}, {ahead(outlook)}"
    # Of many models one would pass by luck, so they share the level of significance.
    limit = _SIGNIFICANCE / max(len(scored) - 1, 1)
    differ = [row for row in scored if row["p_value"] is not None and row["p_value"] < limit]
    better = [row for row in differ if (row["mape_vs_last"] or 0) < -_WORTHWHILE]
    errors = f"it was off by {used['mape']:.2f}% on average, against {baseline['mape']:.2f}%"
    if used in better:
        return Finding(f"The forecast beat {name}: {tested}, {errors}.", "good")
    if (used["mape_vs_last"] or 0) > _WORTHWHILE and (used in differ or not better):
        sure = "" if used in differ else ", though that may be chance"
        return Finding(f"The forecast did worse than {name}{sure}: {tested}, {errors}.", "caution")
    if better:
        best = min(better, key=lambda row: row["mape"])
        return Finding(
            f'The model "{TITLES[best["model"]]}" beat {name}, with an error of '
            f"{best['mape']:.2f}%. The forecast, which weighs the models by their earlier trials, "
            f"did not clearly: {tested}, {errors}."
        )
    verdict = f"No model beat {name}" if len(scored) > 1 else f"The forecast is {name}"
    if len(scored) > 1 and min(row["mape_vs_last"] or 0 for row in scored) < -_WORTHWHILE:
        verdict += " by more than chance"
    return Finding(
        f"{verdict}. {name.capitalize()} was off by {baseline['mape']:.2f}% on average {tested}. "
        "Read the range, not the point."
    )


def _on_ranges(outlook: Outlook, used: Mapping[str, Any]) -> Finding:
    levels = outlook.backtest.plan.levels
    held = [used[f"coverage_{level:g}"] for level in levels]
    text = (
        f"In the backtest, the {listed([f'{level:g}%' for level in levels])} "
        f"range{'s' * (len(levels) > 1)} held {listed([f'{share:.1%}' for share in held])} of "
        "the values that followed."
    )
    if len(outlook.backtest.scores.days) < _ENOUGH_ORIGINS * (1 + outlook.backtest.plan.overlap):
        return Finding(f"{text} So few trials say little about the days to come.", "caution")
    if any(abs(share - level / 100) > _FAR_OFF for share, level in zip(held, levels, strict=True)):
        return Finding(f"{text} Take their levels as rough.", "caution")
    return Finding(text, "good")


def _headlines(outlook: Outlook, scored: list[dict[str, Any]]) -> list[Headline]:
    level, used = outlook.backtest.plan.levels[0], scored[-1]
    baseline = f"{scored[0]['mape']:.2f}% for {last_value(outlook)}"
    return [
        Headline("Forecast error", f"{used['mape']:.2f}%", baseline),
        Headline(
            f"Held by the {level:g}% range", f"{used[f'coverage_{level:g}']:.1%}", ahead(outlook)
        ),
    ]


def _facts(outlook: Outlook, scored: list[dict[str, Any]]) -> dict[str, Any]:
    found, dates = outlook.backtest, outlook.market.raw.dates
    schedule = outlook.cohorts[0].schedule
    return {
        "field": outlook.field,
        "model": found.models[-1],
        "stocks": sum(len(cohort.tickers) for cohort in outlook.cohorts),
        "not_forecast": outlook.left_out,
        "dates": schedule.dates.astype(str),
        "exchange": schedule.exchange,
        "weights": dict(zip(found.plan.members, found.final.weights, strict=True)),
        "origins": len(found.scores.days),
        "first_origin": str(dates[found.scores.days[0]]) if found.scores.days else None,
        "every": found.plan.every,
        "history": found.plan.length,
        "backtest": {
            row["model"]: {k: v for k, v in row.items() if k != "model"} for row in scored
        },
    }


def _sections(outlook: Outlook, made: Mapping[str, pl.DataFrame]) -> list[Section]:
    return [
        page_fans.section(outlook, made["excluded"]),
        *page_backtest.sections(outlook, made),
        *page_stock.sections(outlook),
    ]
