"""Which rows each model is tested on: folds, a random part, or the latest loans."""

from collections.abc import Callable

import numpy as np
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted

TRAINING = -1
"""The fold of a row that is never tested."""
_FEWEST = 5


def stratified_folds(is_bad: Flags, folds: int, seed: int) -> Ints:
    """Each row's fold, with the same share of bads in all.

    >>> np.bincount(stratified_folds(np.arange(20) < 5, 5, 0)[:5]).tolist()
    [1, 1, 1, 1, 1]
    """
    if folds < 2:
        raise InputError(f"--folds cannot be {folds}. Give 2 or more.")
    _require_both(is_bad, max(folds, _FEWEST), "The table")
    fold = np.empty(len(is_bad), dtype=np.int64)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for number, (_, test) in enumerate(splitter.split(is_bad, is_bad)):
        fold[test] = number
    return fold


def random_holdout(is_bad: Flags, share: float, seed: int) -> Ints:
    """Fold 0 for a stratified `share` of the rows, and `TRAINING` for the rest."""
    _require_share(share)
    _require_both(is_bad, _FEWEST, "The table")
    count = int(np.clip(round(share * len(is_bad)), 2, len(is_bad) - 2))
    splitter = StratifiedShuffleSplit(1, test_size=count, random_state=seed)
    is_tested = np.zeros(len(is_bad), dtype=bool)
    is_tested[next(splitter.split(is_bad, is_bad))[1]] = True
    return _two_parts(is_bad, is_tested, "The training part", "The test part")


def latest_holdout(is_bad: Flags, share: float, time: Floats) -> Ints:
    """Fold 0 for about the latest `share` of the rows. Rows of one time stay together.

    >>> latest_holdout(np.arange(12) % 2 == 0, 0.3, np.arange(12) // 4).tolist()
    [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0]
    """
    _require_share(share)
    times, counts = np.unique(time, return_counts=True)
    if len(times) < 2 or np.isnan(times).any():
        raise InputError("--time needs a value in every row, and at least two different ones.")
    later = 1 - counts.cumsum()[:-1] / len(time)
    is_tested = time > times[np.abs(later - share).argmin()]
    return _two_parts(is_bad, is_tested, "The earlier part of --time", "The later part of --time")


def kept_together(split: Callable[[Flags], Ints], is_bad: Flags, unit: Ints) -> Ints:
    """Each row's fold, when the rows of a `unit` (numbered from 0) must share one.

    >>> halves = lambda is_bad: np.arange(len(is_bad)) % 2
    >>> kept_together(halves, np.arange(5) < 2, np.array([0, 0, 1, 2, 1])).tolist()
    [0, 0, 1, 0, 1]
    """
    return split(np.bincount(unit, is_bad) > is_bad.mean() * np.bincount(unit))[unit]


def _two_parts(is_bad: Flags, is_tested: Flags, training: str, test: str) -> Ints:
    _require_both(is_bad[~is_tested], 2, training)
    _require_both(is_bad[is_tested], 2, test)
    return np.where(is_tested, 0, TRAINING)


def _require_share(share: float) -> None:
    if not 0 < share < 1:
        raise InputError(f"--holdout cannot be {share}. Give a share of the rows, such as 0.3.")


def _require_both(is_bad: Flags, least: int, place: str) -> None:
    goods, bads = np.bincount(is_bad, minlength=2).tolist()
    if min(goods, bads) < least:
        raise InputError(
            f"{place} has {counted(bads, 'bad loan')} and {counted(goods, 'good one')}. "
            f"Testing a model needs at least {least} of each, and a useful one far more."
        )


_FEW_COPIES = 0.02
_SAMPLE = 2000
_CHANCE_TWINS = 0.01


def shared_ids(ranks: Floats) -> Ints:
    """A number from 0 for each id, given as its rank from 1. Each missing id is one of its own.

    >>> shared_ids(np.array([2, np.nan, 1, 2, np.nan])).tolist()
    [1, 2, 0, 1, 3]
    """
    missing = np.isnan(ranks)
    return np.where(missing, np.nanmax(ranks, initial=0) + missing.cumsum(), ranks).astype(int) - 1


def copied_rows(values: Floats, is_bad: Flags) -> Ints:
    """A number from 0 for each row of a sorted table (columns × rows), which copies share.

    Oversampling makes such copies. In a table of a few coarse columns, different loans are alike by
    chance, as new ones will be, and each row keeps a number of its own.
    """
    is_copy = np.arange(len(is_bad)) > 0
    for column in values:
        above, below = column[:-1], column[1:]
        is_copy[1:] &= (above == below) | (np.isnan(above) & np.isnan(below))
    are_few = all(is_copy[rows].sum() <= _FEW_COPIES * rows.sum() for rows in (is_bad, ~is_bad))
    if are_few or _chance_twins(values) > _CHANCE_TWINS:
        return np.arange(len(is_bad))
    return np.cumsum(~is_copy) - 1


def _chance_twins(values: Floats) -> float:
    """How many other rows would equal a row if the columns were independent."""
    rows = values.shape[1]
    sample = values[:, :: max(1, rows // _SAMPLE)]
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in sample)
    return rows * float(np.prod([(share**2).sum() for share in shares]))
