"""Each series' weights: those that suit its kind, moved by its own errors and by its likes'."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.forecast._backtest.config import BASELINE, BacktestConfig
from finmine.forecast._kinds import SeriesKind

_CORE = {"theta": 1.0, "ets": 1.0, "arima": 1.0}
_FIRST_WEIGHTS = {
    SeriesKind.SEASON: _CORE | {"seasonal": 0.2, "adjusted": 0.3, "pooled": 0.6},
    SeriesKind.TREND: _CORE | {"drift": 1.0},
    SeriesKind.LEVEL: _CORE,
    SeriesKind.INTERMITTENT: _CORE,
    SeriesKind.WALK: _CORE,
}
# Smoothing follows a long season badly, and ARIMA and smoothing need a few more steps than two.
_OF_LONG_SEASON = {"arima": 1.0, "adjusted": 1.0, "pooled": 0.7, "ets": 0.2, "theta": 0.2}
_OF_TWO_SEASONS = {"adjusted": 1.0, "seasonal": 0.5}
_OF_FEW_VALUES = {"theta": 1.0, "drift": 0.7}
_OF_LINE = {"drift": 1e12}
_LONG_SEASON, _FEW_VALUES = 20, 10
_SURE_WALK = 100  # values, with which the last one weighs as much as the three models of a walk
_OUTSIDER = 0.01  # the first weight of a member that does not suit a series
_FEWEST_TO_POOL = 10
# How strongly the log of a mean square error moves the log of a weight, and the horizons of errors
# that it takes to have half of that strength.
_OWN_PULL, _OWN_HALF = 5.0, 20.0
_POOLED_PULL, _POOLED_HALF = 2.0, 20.0


def default_members(n_series: int, may_have_season: bool) -> list[str]:
    """The models that are fitted unless some are named."""
    if not may_have_season:
        return ["drift", *_CORE]
    return ["seasonal", "drift", *_CORE, "adjusted", *["pooled"] * (n_series >= _FEWEST_TO_POOL)]


def first_weights(
    config: BacktestConfig, history: Floats, kinds: Sequence[SeriesKind], seasons: Ints
) -> Floats:
    """Members × series, before any backtest and not yet adding up to 1."""
    weights = np.empty((len(config.members), len(kinds)))
    n_alike, is_line = np.bincount(seasons), _are_lines(history)
    lengths = history.shape[1] - np.isnan(history).argmin(axis=1)
    for at, (kind, season, length) in enumerate(zip(kinds, seasons, lengths, strict=True)):
        suited = dict.fromkeys(list(config.members)[1:], 1.0)
        if config.has_default_models:
            suited = dict(_OF_LINE) if is_line[at] else _suited(kind, season, length)
            if n_alike[season] < _FEWEST_TO_POOL:
                suited["pooled"] = 0.0
        if kind is SeriesKind.WALK:
            suited[BASELINE] = len(_CORE) * (length / _SURE_WALK) ** 3
        weights[:, at] = [suited.get(name, _OUTSIDER) for name in config.members]
    return weights


def _are_lines(history: Floats) -> Flags:
    """Flag the series that change by the same amount at each of several steps."""
    changes = np.diff(history, prepend=np.nan)
    least, most = np.fmin.reduce(changes, axis=1), np.fmax.reduce(changes, axis=1)
    return ((~np.isnan(changes)).sum(axis=1) > 2) & (most - least < 1e-9 * np.abs(most))


def _suited(kind: SeriesKind, season: int, length: int) -> dict[str, float]:
    if season > 1 and length < 2 * season + _FEW_VALUES:
        return dict(_OF_TWO_SEASONS)
    if length < _FEW_VALUES:
        return dict(_OF_FEW_VALUES)
    return dict(_OF_LONG_SEASON if season >= _LONG_SEASON else _FIRST_WEIGHTS[kind])


class OwnWeights:
    """Each member's squared errors on each series, and the weights that they lead to."""

    def __init__(self, n_members: int, n_series: int) -> None:
        self._squares, self._horizons = np.zeros((n_members, n_series)), np.zeros(n_series)

    def add(self, rows: Ints, errors: Floats, worth: float) -> None:
        """Learn from members × series × steps of errors, each `worth` a share of a whole trial."""
        self._squares[:, rows] += worth * np.nansum(errors**2, axis=-1)
        self._horizons[rows] += worth * (~np.isnan(errors[0])).sum(axis=-1)

    def fade(self, kept: float) -> None:
        """Keep a share of all that was learned."""
        self._squares *= kept
        self._horizons *= kept

    def weights(self, rows: Ints, first: Floats, likes: Ints) -> Floats:
        """Members × series. Series that have the same number in `likes` learn from each other."""
        squares, horizons = self._squares[:, rows], self._horizons[rows]
        typical = np.median(squares, axis=0) + squares.mean(axis=0) * 1e-9
        losses = np.log(
            np.divide(squares, typical, np.ones_like(squares), where=typical > 0) + 1e-9
        )
        pull = _OWN_PULL * horizons / (horizons + _OWN_HALF) * losses
        for like in np.unique(likes):
            is_like = likes == like
            total = losses[:, is_like].clip(-2, 2) @ horizons[is_like]
            pull[:, is_like] += (
                _POOLED_PULL * total[:, None] / (horizons[is_like].sum() + _POOLED_HALF)
            )
        weights = first * np.exp(pull.min(axis=0) - pull)
        return weights / weights.sum(axis=0)
