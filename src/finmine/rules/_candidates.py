"""The pools of rules, one for each class, from which a cover is chosen."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import TypeAlias

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._tabular.conditions import OneOf
from finmine.rules._grow import Cuts, Grower
from finmine.rules._tidy import Premise

Pools: TypeAlias = list[list[Premise]]

_FEWEST_RUNS, _MOST_RUNS, _RUNS_OF_ALL_CLASSES = 8, 24, 240
_COLUMN_SHARE, _FEWEST_COLUMNS, _MOST_COLUMNS = 0.25, 3, 600
_ROWS, _ROWS_OF_A_CLASS = 2_000, 20
_MOST_LISTED = 8_000  # pairs of a row and a set of columns
_MOST_COMPLETE, _MOST_EQUALITIES = 200, 3_000  # for one class


def interval_pools(values: Floats, y: Ints, spreads: Floats, seed: int) -> Pools:
    """Short rules from runs on random columns and rows, so that the runs find different ones."""
    n_classes = int(y.max()) + 1
    runs = min(max(_RUNS_OF_ALL_CLASSES // n_classes, _FEWEST_RUNS), _MOST_RUNS)
    pools: Pools = [[] for _ in range(n_classes)]
    for found in parallel_map(
        _run, range(runs), values, y, spreads, seed, description="Growing rules"
    ):
        for pool, rules in zip(pools, found, strict=True):
            pool += rules
    return pools


def complete_pools(values: Floats, y: Ints, spreads: Floats) -> Pools:
    """Interval rules that are enough for a consistent cover."""
    grower = Grower.of(values, spreads)
    return [_all_of(grower.complete_rules(y == at), _MOST_COMPLETE) for at in range(y.max() + 1)]


def equality_pools(values: Floats, y: Ints, *, complete: bool) -> Pools:
    """In a small table, every rule of `column = value` tests that covers a row of its class.

    A larger one gets the stages of one greedy rule for each row that is still uncovered, and
    of only so many rows unless the pools must be `complete`.
    """
    classes = [y == label for label in range(y.max() + 1)]
    if 2 ** len(values) * len(y) <= _MOST_LISTED:
        return [list(_every_equality(values, positive)) for positive in classes]
    found = [_greedy_equalities(values, positive) for positive in classes]
    if complete:
        return [_all_of(premises, _MOST_EQUALITIES) for premises in found]
    return [list(islice(premises, _MOST_EQUALITIES)) for premises in found]


def _all_of(premises: Iterator[Premise], most: int) -> list[Premise]:
    found = list(islice(premises, most + 1))
    if len(found) > most:
        raise InputError(
            "The classes overlap so much that one would need hundreds of consistent rules. "
            "Ask for rules that tolerate noise: --tolerant, or consistent=False."
        )
    return found


def _run(run: int, values: Floats, y: Ints, spreads: Floats, seed: int) -> list[list[Cuts]]:
    rng = np.random.default_rng([seed, run])
    count = min(max(math.ceil(_COLUMN_SHARE * len(values)), _FEWEST_COLUMNS), _MOST_COLUMNS)
    columns = np.sort(rng.permutation(len(values))[:count])
    shuffled, labels = rng.permutation(len(y)), range(y.max() + 1)
    firsts = [shuffled[y[shuffled] == label][:_ROWS_OF_A_CLASS] for label in labels]
    rows = np.unique(np.concatenate([shuffled[:_ROWS], *firsts]))
    grower = Grower.of(values[np.ix_(columns, rows)], spreads[columns])
    return [
        [
            tuple(replace(cut, column=int(columns[cut.column])) for cut in cuts)
            for cuts in grower.short_rules(y[rows] == label)
        ]
        for label in labels
    ]


def _every_equality(values: Floats, positive: Flags) -> Iterator[Premise]:
    for size in range(1, len(values) + 1):
        for columns in combinations(range(len(values)), size):
            for row in sorted(set(map(tuple, values[list(columns)][:, positive].T.tolist()))):
                yield tuple(OneOf(at, (value,)) for at, value in zip(columns, row, strict=True))


def _greedy_equalities(values: Floats, positive: Flags) -> Iterator[Premise]:
    uncovered = positive.copy()
    while uncovered.any():
        row = values[:, uncovered.argmax()]
        left = np.flatnonzero(uncovered | ~positive)
        premise: Premise = ()
        while not positive[left].all():
            matches = values[:, left] == row[:, None]
            right, kept = matches[:, positive[left]].sum(axis=1), matches.sum(axis=1)
            helps = kept - right < np.count_nonzero(~positive[left])
            if not helps.any():
                break
            gains = right * np.log(right / kept / positive[left].mean())
            column = int(np.where(helps, gains, -np.inf).argmax())
            premise, left = (*premise, OneOf(column, (float(row[column]),))), left[matches[column]]
            yield premise
        uncovered[left] = False
