"""What the forecast study finds: the backtest, its verdicts, its tables, and one stock in depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Dates, Floats, Ints
from finmine.forecast import (
    KPSS_LIMIT,
    PRICE_FIELDS,
    SQUARE_SIDE,
    CalendarGroup,
    Decomposition,
    PriceBacktest,
    acf,
    clusters_of,
    compare_inputs,
    decompose,
    kpss,
    pacf,
)
from finmine.metrics import LossComparison, compare_losses, percentage_error
from finmine.prices import Gaps
from finmine.report import spaced
from finmine.studies._result import excluded_table

_SIGNIFICANCE = 0.05
_WORTHWHILE = 0.005  # a relative gain in MAPE that is worth calling one
_ENOUGH_ORIGINS = 20
_FAR_OFF = 0.05  # between coverage and its level
_LAGS, _WEEK, _FEWEST_VALUES = 20, 5, 20  # for the stock that is shown in depth
_PICTURED, _CLUSTERED = 25, 300  # stocks to draw, and those among which their cluster is sought
_DIGITS = 12  # significant ones: enough to keep a price as it was typed, and none of the rounding
# A model, then the two variants of `compare_inputs` and what each is called.
_QUESTIONS = (
    ("SVR", "svr_cluster", "a cluster's lags", "svr_unrelated", "unrelated lags"),
    (
        "Linear regression",
        "linear_cluster",
        "a cluster's lags",
        "linear_unrelated",
        "unrelated lags",
    ),
    ("SVR", "svr_cluster", "normalised prices", "svr_raw", "raw prices"),
)


class PointVerdict(StrEnum):
    """How the forecast did against the last value."""

    UNTESTED = "untested"
    BETTER = "better"
    WORSE = "worse"
    PERHAPS_WORSE = "perhaps_worse"
    MEMBER_BETTER = "member_better"
    WITHIN_CHANCE = "within_chance"
    NO_BETTER = "no_better"
    IS_BASELINE = "is_baseline"


class RangeVerdict(StrEnum):
    """Whether the ranges held the shares that they claim."""

    UNTESTED = "untested"
    FEW_TRIALS = "few_trials"
    ROUGH = "rough"
    HELD = "held"


@dataclass(frozen=True, eq=False, kw_only=True)
class StockDiagnostics:
    """One stock's history, taken apart.

    `kpss` and `wanders` are of its logs, and then of their changes. `acf` and `pacf` are of the
    changes if the logs wander, and otherwise of the logs: `n_values` in all.
    """

    dates: Dates
    series: Floats
    kpss: list[float]
    kpss_limit: float
    wanders: list[bool]
    acf: Floats
    pacf: Floats
    n_values: int
    period: int
    parts: Decomposition

    @classmethod
    def of(cls, tested: PriceBacktest, row: int) -> Self | None:
        """For a series of the backtest's past, unless it is too short or grows at one rate."""
        values = tested.past.history[[row]]
        first, last = np.flatnonzero(~np.isnan(values[0]))[[0, -1]]
        Gaps.between(~np.isnan(values)).fill(values)
        series = values[0, first : last + 1]
        period = tested.config.season if tested.config.season > 1 else _WEEK
        logs = np.log(series)
        changes = np.diff(logs)
        if len(series) < max(_FEWEST_VALUES, 2 * period + 1) or np.ptp(changes) < 1e-12:
            return None
        statistics = [float(kpss(logs)), float(kpss(changes))]
        wanders = [statistic > KPSS_LIMIT for statistic in statistics]
        modelled = changes if wanders[0] else logs
        lags = min(max(_LAGS, 2 * period), len(series) // 3)
        return cls(
            dates=tested.dates[tested.past.observed.days[first : last + 1]],
            series=series,
            kpss=statistics,
            kpss_limit=KPSS_LIMIT,
            wanders=wanders,
            acf=acf(modelled, lags),
            pacf=pacf(modelled, lags),
            n_values=len(modelled),
            period=period,
            parts=decompose(series, period),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class LagInputs:
    """Which inputs suit a regression on lags.

    `table` has a row for each question, and `differs` says whether its gap is beyond chance. Both
    are empty if too few origins had clusters. `mape` is that of each variant.
    """

    table: pl.DataFrame
    differs: list[bool]
    mape: dict[str, float]
    n_origins: int
    side: int = SQUARE_SIDE

    @classmethod
    def of(cls, tested: PriceBacktest) -> Self:
        """Run the comparison on the prices of a backtest."""
        losses = compare_inputs(tested)
        if (n_origins := len(losses["last"])) < 3:
            return cls(table=pl.DataFrame(), differs=[], mape={}, n_origins=n_origins)
        mape = {name: float(values.mean()) for name, values in losses.items()}
        rows = []
        for model, one, inputs, other, other_inputs in _QUESTIONS:
            p_value = compare_losses(losses[one], losses[other]).p_value
            rows.append((model, inputs, mape[one], other_inputs, mape[other], p_value))
        columns = ["model", "inputs", "mape", "other_inputs", "other_mape", "p_value"]
        return cls(
            table=pl.DataFrame(rows, columns, orient="row"),
            differs=[row[-1] < _SIGNIFICANCE for row in rows],
            mape=mape,
            n_origins=n_origins,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class MarketForecast:
    """All that the study finds.

    `tests` are of each model against the last value, and `best_model` is the best of those that
    clearly beat it. `stock` is shown in depth. `pictured` are places among the stocks of the last
    origin. `lag_inputs` are compared only if every model was asked for.
    """

    backtest: PriceBacktest
    tests: list[LossComparison]
    point_verdict: PointVerdict
    range_verdict: RangeVerdict
    best_model: str | None
    tables: dict[str, pl.DataFrame]
    stock: str
    diagnostics: StockDiagnostics | None
    pictured: Ints
    pictures_a_cluster: bool
    lag_inputs: LagInputs | None

    @classmethod
    def of(cls, tested: PriceBacktest, row: int) -> Self:
        """Judge a backtest, and look into one series of its past."""
        tests = tested.scores.against_last_value()
        point_verdict, best_model = _judge_points(tested, tests)
        pictured, is_cluster = _pictured(tested)
        return cls(
            backtest=tested,
            tests=tests,
            point_verdict=point_verdict,
            range_verdict=_judge_ranges(tested),
            best_model=best_model,
            tables=_tables(tested, tests),
            stock=tested.tickers[tested.past.observed.rows[row]],
            diagnostics=StockDiagnostics.of(tested, row),
            pictured=pictured,
            pictures_a_cluster=is_cluster,
            lag_inputs=LagInputs.of(tested) if tested.config.has_every_model else None,
        )

    @property
    def is_price(self) -> bool:
        """Whether the field is a price, and not a volume or an amount."""
        return self.backtest.field in PRICE_FIELDS


def _judge_points(
    tested: PriceBacktest, tests: Sequence[LossComparison]
) -> tuple[PointVerdict, str | None]:
    """The verdict on the last model, and the best of the models that clearly beat the baseline."""
    if not tested.scores.days:
        return PointVerdict.UNTESTED, None
    if len(tests) == 1:
        return PointVerdict.IS_BASELINE, None
    gaps = _mape_against_last(tested)
    # Of many models one would pass by luck, so they share the level of significance.
    differs = np.array([test.p_value < _SIGNIFICANCE / (len(tests) - 1) for test in tests])
    gains, loses = gaps < -_WORTHWHILE, gaps > _WORTHWHILE
    is_better = differs & gains
    best = tested.models[np.where(is_better, gaps, np.inf).argmin()] if is_better.any() else None
    if is_better[-1]:
        return PointVerdict.BETTER, best
    if loses[-1] and differs[-1]:
        return PointVerdict.WORSE, best
    if best is not None:
        return PointVerdict.MEMBER_BETTER, best
    if loses[-1]:
        return PointVerdict.PERHAPS_WORSE, None
    return (PointVerdict.WITHIN_CHANCE if gains.any() else PointVerdict.NO_BETTER), None


def _judge_ranges(tested: PriceBacktest) -> RangeVerdict:
    if not tested.scores.days:
        return RangeVerdict.UNTESTED
    if len(tested.scores.days) < _ENOUGH_ORIGINS * (1 + tested.config.overlap):
        return RangeVerdict.FEW_TRIALS
    means = tested.scores.by_model
    misses = [abs(means[f"coverage_{x:g}"][-1] - x / 100) for x in tested.config.levels]
    return RangeVerdict.ROUGH if max(misses) > _FAR_OFF else RangeVerdict.HELD


def _mape_against_last(tested: PriceBacktest) -> Floats:
    mape = tested.scores.by_model["mape"]
    with np.errstate(divide="ignore", invalid="ignore"):
        return mape / mape[0] - 1


def _pictured(tested: PriceBacktest) -> tuple[Ints, bool]:
    """The stocks of the last origin to draw, and whether they are of one cluster."""
    if tested.scores.latest is None:
        return np.empty(0, np.int64), False
    rows, past = tested.scores.latest.rows, tested.past
    if len(rows) > _PICTURED:
        sample = spaced(len(past.history), _CLUSTERED)
        labels = clusters_of(past.logs[sample], tested.config.seed)
        if labels.max() >= 0:
            largest = np.bincount(labels[labels >= 0]).argmax()
            places = np.flatnonzero(np.isin(rows, past.observed.rows[sample[labels == largest]]))
            if len(places):
                return places[spaced(len(places), _PICTURED)], True
    return spaced(len(rows), _PICTURED), False


def _tables(tested: PriceBacktest, tests: Sequence[LossComparison]) -> dict[str, pl.DataFrame]:
    """Every table, by the name of its file."""
    scores = tested.scores
    reasons = {ticker: f"Not forecast: {why}." for ticker, why in tested.left_out.items()}
    by_stock = _grid({"model": tested.models, "ticker": tested.tickers}, scores.by_series)
    made = {
        "forecast": _by_ticker([_forecasts(tested, group) for group in tested.forecasts]),
        "backtest": _by_model(tested, tests),
        "backtest_steps": _grid({"model": tested.models, "step": _steps(tested)}, scores.by_step),
        "backtest_stocks": by_stock.drop_nulls("mae"),
        "excluded": excluded_table(reasons),
    }
    if (latest := scores.latest) is not None:
        days = tested.cleaned.days
        dates = tested.dates[days[days > latest.day][: tested.config.horizon]]
        tickers = [tested.tickers[row] for row in latest.rows]
        columns = {
            "actual": np.broadcast_to(latest.actual, latest.points.shape),
            "forecast": latest.points,
            "ae": np.abs(latest.actual - latest.points),
            "ape": percentage_error(latest.actual, latest.points),
        }
        axes = {"model": tested.models, "ticker": tickers, "step": _steps(tested)}
        made["backtest_latest"] = _dated(_grid(axes, columns), dates).drop_nulls("actual")
    if tested.forecasts[0].forms:
        forms = [{"ticker": group.tickers, **group.forms} for group in tested.forecasts]
        made["forecast_models"] = _by_ticker([pl.DataFrame(columns) for columns in forms])
    return made


def _forecasts(tested: PriceBacktest, group: CalendarGroup) -> pl.DataFrame:
    columns = {"forecast": group.points}
    for level, low, high in zip(tested.config.levels, group.low, group.high, strict=True):
        columns |= {f"lo_{level:g}": low, f"hi_{level:g}": high}
    table = _grid({"ticker": group.tickers, "step": _steps(tested)}, columns)
    return _dated(table, group.future.dates)


def _by_ticker(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts, how="vertical_relaxed").sort("ticker", maintain_order=True)


def _by_model(tested: PriceBacktest, tests: Sequence[LossComparison]) -> pl.DataFrame:
    weights = tested.weights
    columns = {
        "mape_vs_last": _mape_against_last(tested),
        "p_value": np.array([np.nan, *(test.p_value for test in tests[1:])]),
        "weight": np.array([weights.get(name, np.nan) for name in tested.models]),
    }
    return _grid({"model": tested.models}, tested.scores.by_model | columns)


def _steps(tested: PriceBacktest) -> range:
    return range(1, tested.config.horizon + 1)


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
