"""What the forecast study finds: the backtest, its verdicts, and one series in depth."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Dates, Floats
from finmine.forecast import (
    KPSS_LIMIT,
    SQUARE_SIDE,
    Decomposition,
    Trials,
    acf,
    compare_inputs,
    decompose,
    kpss,
    pacf,
)
from finmine.metrics import LossComparison, compare_losses
from finmine.prices import Gaps

_SIGNIFICANCE = 0.05
_WORTHWHILE = 0.005  # a relative gain in error that is worth calling one
_ENOUGH_ORIGINS = 20
_FAR_OFF = 0.05  # between coverage and its level
_LAGS, _WEEK, _FEWEST_VALUES = 20, 5, 20  # for the stock that is shown in depth
_WILDEST_MAPE = 50  # percent
_LATEST = 4  # trials
# By how much more than its level allows a range must miss in those to have broken: at least the
# first, and the second over the root of the number of forecasts.
_BROKEN, _BROKEN_FEW = 0.12, 1.2
_UNTOLD = ("y", "value", "values")  # headers that do not say what is measured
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
    BROKE = "broke"
    HELD = "held"


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesDiagnostics:
    """One series' history, taken apart.

    `kpss` and `wanders` are of its values, in logs if `is_log`, and then of their changes. `acf`
    and `pacf` are of the changes if the values wander, and otherwise of those: `n_values` in all.
    """

    dates: Dates | None
    is_log: bool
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
    def of(cls, tested: Trials, name: str) -> Self | None:
        """For a series that is forecast, unless it is too short or grows at one rate."""
        group = next(group for group in tested.forecasts if name in group.tickers)
        values = group.history[[group.tickers.index(name)]]
        first, last = np.flatnonzero(~np.isnan(values[0]))[[0, -1]]
        Gaps.between(~np.isnan(values)).fill(values)
        series, is_log = values[0, first : last + 1], tested.cleaned is not None or tested.of_prices
        period = tested.seasons[name] if tested.seasons[name] > 1 else _WEEK
        logs = np.log(series) if is_log else series / (np.abs(series).max() or 1)
        changes = np.diff(logs)
        if len(series) < max(_FEWEST_VALUES, 2 * period + 1) or np.ptp(changes) < 1e-12:
            return None
        statistics = [float(kpss(logs)), float(kpss(changes))]
        wanders = [statistic > KPSS_LIMIT for statistic in statistics]
        modelled = changes if wanders[0] else logs
        lags = min(max(_LAGS, 2 * period), len(series) // 3)
        return cls(
            dates=None if group.past_dates is None else group.past_dates[first : last + 1],
            is_log=is_log,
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
    def of(cls, tested: Trials) -> Self:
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


@dataclass(frozen=True)
class Breach:
    """The share that the range at a `level` `held` in the latest `trials`, which is far too few."""

    level: float
    trials: int
    held: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastResult:
    """All that the study finds of the prices, or of the other series.

    `tests` are of each model's `error` against the last value's, and `best_model` is the best of
    those that clearly beat it. `stated_error` is the measure to tell a reader. `quantity` is what
    the values are, such as "sales". The series `shown` is shown in depth. `lag_inputs` are compared
    only if every model was asked for.
    """

    backtest: Trials
    quantity: str
    error: str
    stated_error: str
    tests: list[LossComparison]
    point_verdict: PointVerdict
    range_verdict: RangeVerdict
    breach: Breach | None
    best_model: str | None
    shown: str
    diagnostics: SeriesDiagnostics | None
    lag_inputs: LagInputs | None

    @classmethod
    def of(cls, tested: Trials, shown: str, measure: str | None) -> Self:
        """Judge a backtest, and look into one series. `measure` is the file's word for values."""
        error = "mape" if tested.of_prices else "mase"
        tests = tested.scores.against_last_value(error)
        point_verdict, best_model = _judge_points(tested, tests, error)
        breach = _latest_breach(tested)
        asks_inputs = tested.config.has_every_model and tested.cleaned and tested.of_prices
        return cls(
            backtest=tested,
            quantity=_quantity(tested, measure),
            error=error,
            stated_error=_stated_error(tested),
            tests=tests,
            point_verdict=point_verdict,
            range_verdict=RangeVerdict.BROKE if breach else _judge_ranges(tested),
            breach=breach,
            best_model=best_model,
            shown=shown,
            diagnostics=SeriesDiagnostics.of(tested, shown),
            lag_inputs=LagInputs.of(tested) if asks_inputs else None,
        )

    @property
    def of_stocks(self) -> bool:
        """Whether the series are stocks' prices or volumes."""
        return self.backtest.cleaned is not None


def _quantity(tested: Trials, measure: str | None) -> str:
    if tested.cleaned is not None:
        return "price" if tested.of_prices else tested.field
    return "value" if measure is None or measure.lower() in _UNTOLD else measure


def _stated_error(tested: Trials) -> str:
    """Percentages, unless values near zero swell them or they tell another story than the verdict.

    Errors in the data's units serve one series, but their mean over several is the largest one's.
    """
    if tested.of_prices:
        return "mape"
    mape, mase = (tested.scores.by_model[measure] for measure in ("mape", "mase"))
    is_positive = (tested.outlook.members.past.lowest > 0).all()
    if is_positive and mape[-1] < _WILDEST_MAPE and (mape[-1] < mape[0]) == (mase[-1] < mase[0]):
        return "mape"
    return "mase" if len(tested.kinds) > 1 and np.isfinite(mase[0]) else "mae"


def _judge_points(
    tested: Trials, tests: Sequence[LossComparison], error: str
) -> tuple[PointVerdict, str | None]:
    """The verdict on the last model, and the best of the models that clearly beat the baseline."""
    if not tested.scores.days:
        return PointVerdict.UNTESTED, None
    if len(tests) == 1:
        return PointVerdict.IS_BASELINE, None
    gaps = tested.scores.relative(error)
    # Of many models one would pass by luck, so they share the level of significance.
    differs = np.array([test.p_value < _SIGNIFICANCE / (len(tests) - 1) for test in tests])
    if not tested.of_prices:  # but their combination is expected to gain, and is tested alone
        differs[-1] = tests[-1].p_value < _SIGNIFICANCE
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


def _judge_ranges(tested: Trials) -> RangeVerdict:
    if not tested.scores.days:
        return RangeVerdict.UNTESTED
    trials = len(tested.scores.days) / (1 + tested.config.overlap)
    if not tested.of_prices:  # other series move together less, so more of them say more
        trials *= np.sqrt(len(tested.kinds))
    if trials < _ENOUGH_ORIGINS:
        return RangeVerdict.FEW_TRIALS
    means = tested.scores.by_model
    misses = [abs(means[f"coverage_{x:g}"][-1] - x / 100) for x in tested.config.levels]
    return RangeVerdict.ROUGH if max(misses) > _FAR_OFF else RangeVerdict.HELD


def _latest_breach(tested: Trials) -> Breach | None:
    """The shortest run of the latest trials in which the range nearest to 95% broke, if any."""
    level = min(tested.config.levels, key=lambda level: abs(level - 95))
    held = tested.scores.by_origin[f"coverage_{level:g}"][-1]
    for trials in range(1, min(_LATEST, len(held)) + 1):
        count = trials * len(tested.kinds) * min(tested.config.horizon, tested.config.apart)
        share = float(held[-trials:].mean())
        if level / 100 - share > max(_BROKEN, _BROKEN_FEW / np.sqrt(count)):
            return Breach(level, trials, share)
    return None
