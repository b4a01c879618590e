"""What the reports on series share: the two kinds of card, and which series get one."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Flags, Ints
from finmine.report import Block, Cards, spaced

TEST, TRAINING = "test-series", "training-series"
"""The kinds of card, since series 5 of one file is not series 5 of the other."""

_MOST_WANTED, _MOST_OTHERS = 5_000, 1_500
_POINTS_OF_ALL, _FEWEST_POINTS, _MOST_POINTS = 400_000, 100, 1_000


def with_cards(is_wanted: Flags) -> Ints:
    """The places of the series that get a card: the wanted ones, and others while they are few.

    >>> with_cards(np.array([False, True, False])).tolist()
    [1, 0, 2]
    """
    count = min(max(np.count_nonzero(is_wanted), _MOST_OTHERS), _MOST_WANTED)
    return np.argsort(~is_wanted, kind="stable")[:count]


def drawn_steps(length: int, n_cards: int) -> Ints:
    """The steps that so many cards have room to draw."""
    return spaced(length, min(max(_POINTS_OF_ALL // n_cards, _FEWEST_POINTS), _MOST_POINTS))


def series_cards(kind: str, names: Sequence[str], blocks: Sequence[Block]) -> Cards:
    """Cards that open only from a link of their kind, as a bare number could mean either."""
    missing = (
        f"A report has room for {_MOST_OTHERS:,} series of each kind, or for {_MOST_WANTED:,} "
        "that it points to, such as the misses."
    )
    return Cards(kind, names, blocks, autolink=False, missing=missing)
