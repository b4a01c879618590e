"""The parts of a result that a forecast makes: its findings, facts, tables and sections."""

from functools import partial
from typing import Any

from finmine._core.words import counted, listed
from finmine.report import Finding, Headline, Section
from finmine.studies._forecast.page import backtest, stocks
from finmine.studies._forecast.page.backtest import last_value
from finmine.studies._forecast.page.stocks import ahead
from finmine.studies._forecast.result import LagInputs, MarketForecast, PointVerdict, RangeVerdict
from finmine.studies._result import Part


def parts(result: MarketForecast) -> list[Part]:
    """The forecasts with their backtest, and the comparison of inputs if there was one."""
    if result.point_verdict is PointVerdict.UNTESTED:
        text = "The history is too short for a backtest, so the forecasts and ranges are untested."
        findings, headlines = [Finding(text, "caution")], []
    else:
        findings, headlines = [_on_points(result), _on_ranges(result)], _headlines(result)
    part = Part(
        findings=[*findings, *_on_stocks(result)],
        headlines=headlines,
        facts={"forecast": _facts(result)},
        tables=result.tables,
        sections=partial(_sections, result),
    )
    return [part] if result.lag_inputs is None else [part, _inputs_part(result.lag_inputs)]


def not_forecast_part(reason: str) -> Part:
    """What stands in for the forecasts when no stock has one."""
    return Part(findings=[Finding(reason, "caution")], facts={"forecast": None})


def _on_points(result: MarketForecast) -> Finding:
    tested, name = result.backtest, last_value(result)
    mape = result.tables["backtest"]["mape"]
    trials = f"in {counted(len(tested.scores.days), 'past trial')}, {ahead(result)}"
    errors = f"{trials}, it was off by {mape[-1]:.2f}% on average, against {mape[0]:.2f}%"
    match result.point_verdict:
        case PointVerdict.BETTER:
            return Finding(f"The forecast beat {name}: {errors}.", "good")
        case PointVerdict.WORSE:
            return Finding(f"The forecast did worse than {name}: {errors}.", "caution")
        case PointVerdict.PERHAPS_WORSE:
            text = f"The forecast did worse than {name}, though that may be chance: {errors}."
            return Finding(text, "caution")
        case PointVerdict.MEMBER_BETTER:
            assert result.best_model is not None
            return Finding(
                f'The model "{tested.config.titles[result.best_model]}" beat {name}, with an error '
                f"of {mape[tested.models.index(result.best_model)]:.2f}%. The forecast, which "
                f"weighs the models by their earlier trials, did not clearly: {errors}."
            )
        case PointVerdict.IS_BASELINE:
            opening = f"The forecast is {name}"
        case PointVerdict.WITHIN_CHANCE:
            opening = f"No model beat {name} by more than chance"
        case _:
            opening = f"No model beat {name}"
    return Finding(
        f"{opening}. {name.capitalize()} was off by {mape[0]:.2f}% on average {trials}. "
        "Read the range, not the point."
    )


def _on_ranges(result: MarketForecast) -> Finding:
    levels, used = result.backtest.config.levels, result.tables["backtest"].row(-1, named=True)
    claimed = listed([f"{level:g}%" for level in levels])
    held = listed([f"{used[f'coverage_{level:g}']:.1%}" for level in levels])
    ranges = "range" if len(levels) == 1 else "ranges"
    text = f"In the backtest, the {claimed} {ranges} held {held} of the values that followed."
    match result.range_verdict:
        case RangeVerdict.FEW_TRIALS:
            return Finding(f"{text} So few trials say little about the days to come.", "caution")
        case RangeVerdict.ROUGH:
            return Finding(f"{text} Take their levels as rough.", "caution")
    return Finding(text, "good")


def _on_stocks(result: MarketForecast) -> list[Finding]:
    """Which stocks have no forecast, other dates, or the last value in place of a model's."""
    tested, findings = result.backtest, []
    if tested.left_out:
        count = counted(len(tested.left_out), "stock was", "stocks were")
        causes = listed([f"{ticker} ({why})" for ticker, why in tested.left_out.items()], 3)
        findings.append(Finding(f"{count} not forecast: {causes}.", "caution"))
    if apart := [ticker for group in tested.forecasts[1:] for ticker in group.tickers]:
        count = counted(len(apart), "stock has", "stocks have")
        text = f"{count} another calendar or later prices, and so other dates: {listed(apart, 3)}."
        findings.append(Finding(text))
    for name, times in tested.fallbacks.items():
        text = (
            f'The model "{tested.config.titles[name]}" gave no forecast for a stock '
            f"{counted(times, 'time')}, so {last_value(result)} stood in."
        )
        findings.append(Finding(text, "caution"))
    return findings


def _headlines(result: MarketForecast) -> list[Headline]:
    table, level = result.tables["backtest"], f"{result.backtest.config.levels[0]:g}"
    baseline = f"{table['mape'][0]:.2f}% for {last_value(result)}"
    held = table[f"coverage_{level}"][-1]
    return [
        Headline("Forecast error", f"{table['mape'][-1]:.2f}%", baseline),
        Headline(f"Held by the {level}% range", f"{held:.1%}", ahead(result)),
    ]


def _facts(result: MarketForecast) -> dict[str, Any]:
    tested, origins = result.backtest, result.backtest.scores.days
    future = tested.forecasts[0].future
    return {
        "field": tested.field,
        "model": tested.models[-1],
        "point_verdict": result.point_verdict.value,
        "range_verdict": result.range_verdict.value,
        "stocks": sum(len(group.tickers) for group in tested.forecasts),
        "not_forecast": tested.left_out,
        "dates": future.dates.astype(str),
        "exchange": future.exchange,
        "weights": tested.weights,
        "origins": len(origins),
        "first_origin": str(tested.dates[origins[0]]) if origins else None,
        "every": tested.config.every,
        "history": tested.config.length,
        "backtest": result.tables["backtest"].rows_by_key("model", named=True, unique=True),
    }


def _sections(result: MarketForecast) -> list[Section]:
    return [stocks.fans(result), *backtest.sections(result), *stocks.inside_one(result)]


def _inputs_part(inputs: LagInputs) -> Part:
    if inputs.table.is_empty():
        text = "Too few clusters were found to compare a cluster's lags with unrelated ones."
        return Part(findings=[Finding(text)], facts={"lag_inputs": None})
    findings = []
    for row, differs in zip(inputs.table.iter_rows(), inputs.differs, strict=True):
        model, first, mape, second, other_mape, _ = row
        erred = f"about as much on {first} as"
        if differs:
            erred = f"{'less' if mape < other_mape else 'more'} on {first} than"
        text = f"{model} erred {erred} on {second}: {mape:.2f}% against {other_mape:.2f}%."
        findings.append(Finding(text))
    return Part(
        findings=findings,
        facts={"lag_inputs": inputs.mape},
        tables={"lag_inputs": inputs.table},
        sections=partial(backtest.inputs_sections, inputs),
    )
