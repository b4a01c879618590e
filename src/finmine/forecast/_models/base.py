"""scikit-learn's conventions for a forecaster, without the time that it takes to import."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError, require_count
from finmine._core.parallel import parallel_map, spans
from finmine.prices import Gaps, first_and_last

_HELD_OUT = 5  # steps


@dataclass(eq=False)
class Estimator:
    """A dataclass of settings, which is fitted to series × time."""

    def fit(self, Y: Any, y: None = None) -> Self:
        """Fit every row."""
        raise NotImplementedError

    def predict(self, Y: Any = None, horizon: int = 1, **fitting: Any) -> Floats:
        """`predict(h)` gives the next h values of each fitted series: series × h.

        `predict(Y, horizon=h)` forecasts other series with the same settings, as a `Pipeline` asks.

        >>> from finmine.forecast import Drift
        >>> model = Drift().fit([[1, 2, 3]])
        >>> model.predict(2).tolist(), model.predict([[9, 8, 7]], horizon=2).tolist()
        ([[4.0, 5.0]], [[6.0, 5.0]])
        """
        self._require_fitted()
        steps: Any = Y if np.isscalar(Y) else horizon
        require_count("horizon", steps, most=10_000)
        is_fitted = Y is None or np.isscalar(Y)
        return (self if is_fitted else replace(self).fit(Y, **fitting))._predict(steps)

    def score(self, Y: Any, y: None = None) -> float:
        """Minus the mean absolute error on the last 5 steps of `Y`, forecast from those before."""
        values = as_series(Y)
        steps = min(_HELD_OUT, values.shape[1] // 2)
        misses = self.predict(values[:, :-steps], steps) - values[:, -steps:]
        return -float(np.nanmean(np.abs(misses)))

    def _predict(self, horizon: int) -> Floats:
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change some settings."""
        for name in params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no setting {name!r}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(allow_nan=True))

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"Call fit on this {type(self).__name__} first.")


_BLOCK = 128


class Fit(Protocol):
    """A model of each series of a block."""

    def forecast(self, horizon: int) -> Floats:
        """Series × horizon."""

    def names(self) -> Sequence[str]:
        """What each series' model is called."""


@dataclass(frozen=True, eq=False)
class Line:
    """A fit that goes straight on from the last value."""

    last: Floats
    slope: Floats | float = 0.0
    name: str = "Last value"

    def forecast(self, horizon: int) -> Floats:
        return self.last[:, None] + np.multiply.outer(self.slope, np.arange(1, horizon + 1))

    def names(self) -> list[str]:
        return [self.name] * len(self.last)


class _Block(NamedTuple):
    """Rows that have their first and last value on the same days."""

    rows: Ints
    days: slice
    is_group: bool
    is_flat: bool


@dataclass(eq=False)
class Forecaster(Estimator):
    """Fits a model to each row of series × time.

    A series starts at its first value, its inner gaps are filled by straight lines, and if it ends
    early it is forecast from its last value across the missing days. One that is constant or too
    short for the model keeps its last value. An empty one is forecast as NaN, and is in `skipped_`.
    """

    def fit(self, Y: Any, y: None = None, groups: Any = None) -> Self:
        """Fit every row. `groups` has a number for each, or -1, for the models that use peers."""
        self._check_settings()
        values = as_series(Y)
        known = ~np.isnan(values)
        Gaps.between(known).fill(values)
        self._blocks = list(_blocks(values, known, self._groups(groups, len(values))))
        self._fits = list(parallel_map(self._fit_block, self._blocks, values))
        self._last = values[:, -1].copy()
        self.skipped_ = dict.fromkeys(np.flatnonzero(~known.any(axis=1)).tolist(), "It is empty.")
        self.n_features_in_ = values.shape[1]
        return self

    def _predict(self, horizon: int) -> Floats:
        forecast = np.full((len(self._last), horizon), np.nan)
        with np.errstate(all="ignore"):
            for block, fit in zip(self._blocks, self._fits, strict=True):
                missed = self.n_features_in_ - block.days.stop
                forecast[block.rows] = fit.forecast(missed + horizon)[:, missed:]
        return np.where(np.isfinite(forecast).all(axis=1)[:, None], forecast, self._last[:, None])

    @property
    def models_(self) -> list[str | None]:
        """The name of each series' model, such as `ARIMA(0,1,1)`."""
        return self._by_row([fit.names() for fit in self._fits])

    def _by_row(self, by_block: Sequence[Sequence[Any]]) -> list[Any]:
        items = [None] * len(self._last)
        for block, found in zip(self._blocks, by_block, strict=True):
            for row, item in zip(block.rows.tolist(), found, strict=False):
                items[row] = item
        return items

    def _fit_block(self, block: _Block, values: Floats) -> Fit:
        series = values[block.rows, block.days]
        if block.is_flat or series.shape[1] < self._fewest_values():
            return Line(series[:, -1])
        with np.errstate(all="ignore"):
            return self._fit(np.ascontiguousarray(series), block.is_group)

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        """Fit finite series of one length, none of them constant."""
        raise NotImplementedError

    def _fewest_values(self) -> int:
        return 2

    def _check_settings(self) -> None:
        pass

    def _groups(self, groups: Any, n_series: int) -> Ints:
        return np.full(n_series, -1)


@dataclass(eq=False)
class PeerForecaster(Forecaster):
    """A forecaster that draws on the other series of a row's group, if `fit` is given groups."""

    def _groups(self, groups: Any, n_series: int) -> Ints:
        labels = np.full(n_series, -1) if groups is None else np.asarray(groups)
        if labels.shape != (n_series,) or labels.dtype.kind not in "iu":
            raise InputError(f"groups must be {n_series:,} whole numbers, one for each series.")
        return labels.astype(np.int64)


def _blocks(values: Floats, known: Flags, groups: Ints) -> Iterator[_Block]:
    first, last = first_and_last(known)
    is_flat = values.max(axis=1) == values.min(axis=1)
    keys = np.column_stack([first, last, groups, is_flat])
    rows = np.flatnonzero(known.any(axis=1))
    rows = rows[np.lexsort(keys[rows].T)]
    changes = np.flatnonzero(np.diff(keys[rows], axis=0).any(axis=1)) + 1
    for alike in filter(len, np.split(rows, changes)):
        start, end, group, flat = keys[alike[0]].tolist()
        for span in spans(len(alike), _BLOCK if group < 0 else len(alike)):
            yield _Block(alike[span], slice(start, end + 1), group >= 0, bool(flat))


def as_series(Y: Any) -> Floats:
    """A copy as series × time, with NaN for all that is not finite. Unequal series end together.

    >>> as_series([[1, 2, 3], [4, np.inf]]).tolist()
    [[1.0, 2.0, 3.0], [nan, 4.0, nan]]
    """
    if hasattr(Y, "toarray"):
        raise InputError("Sparse input cannot be forecast. Pass a dense array.")
    if isinstance(Y, list | tuple) and len(Y) and all(np.ndim(row) == 1 for row in Y):
        length = max(map(len, Y))
        Y = [[np.nan] * (length - len(row)) + list(row) for row in Y]
    given = _from_frame(Y) if hasattr(Y, "columns") else np.asarray(Y)
    if given.dtype.kind in "cMm":
        raise InputError("Complex data not supported, and nor are dates. Pass real numbers.")
    try:
        values = np.array(given, dtype=np.float64, order="C", ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The series hold more than numbers ({error}). Pass a row for each series, without "
            "its name or its dates."
        ) from None
    if values.ndim != 2 or not values.size:
        raise InputError(f"Expected series × time, not an array of shape {given.shape}.")
    values[np.isinf(values)] = np.nan
    return values


def _from_frame(frame: Any) -> np.ndarray:
    """A row for each series. Where the rows are dated, it is the columns that are series."""
    if (index := getattr(frame, "index", None)) is None:  # Polars, whose dates are a column
        dates = [column.name for column in frame if column.dtype.is_temporal()]
        return np.asarray(frame.sort(dates).drop(dates)).T if dates else np.asarray(frame)
    if index.inferred_type in ("datetime64", "datetime", "date", "period"):
        frame = frame.sort_index().T
    return np.where(frame.isna(), np.nan, frame)


@dataclass(eq=False)
class LastValue(Forecaster):
    """Each series stays where it is.

    >>> LastValue().fit([[1, 2, 4]]).predict(2).tolist()
    [[4.0, 4.0]]
    """

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        return Line(series[:, -1])


@dataclass(eq=False)
class Drift(Forecaster):
    """Each series goes on by its mean change.

    >>> Drift().fit([[1, 2, 4]]).predict(2).tolist()
    [[5.5, 7.0]]
    """

    def _fit(self, series: Floats, is_group: bool) -> Fit:
        return Line(series[:, -1], (series[:, -1] - series[:, 0]) / (series.shape[1] - 1), "Drift")
