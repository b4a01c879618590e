"""Rating grades: named bands of the score."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State


@dataclass(frozen=True)
class Grades:
    """Named bands of the score, from the safest down.

    Parameters
    ----------
    names : tuple of str
        The name of each grade.
    lowest_scores : tuple of int
        The lowest score of each grade but the last, which takes every score below.

    Examples
    --------
    >>> Grades(("A", "B", "C"), (600, 550)).of(np.array([600, 599, 400])).to_list()
    ['A', 'B', 'C']
    """

    names: tuple[str, ...]
    lowest_scores: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(set(self.names)) != len(self.names):
            raise InputError("Two grades have the same name. Give each its own.")
        if len(self.lowest_scores) != len(self.names) - 1:
            raise InputError("Give a lowest score for every grade but the last.")
        if any(higher <= lower for higher, lower in pairwise(self.lowest_scores)):
            raise InputError("Each grade must start at a lower score than the one before it.")

    def places(self, scores: Ints | Floats) -> Ints:
        """Each score's grade, as a place in `names`."""
        return np.searchsorted(-np.array(self.lowest_scores, np.float64), -scores, "left")

    def of(self, scores: Ints | Floats) -> pl.Series:
        """Each score's `grade`."""
        return pl.Series("grade", self.names).gather(self.places(scores))

    def to_state(self) -> State:
        return {"names": list(self.names), "lowest_scores": list(self.lowest_scores)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(map(str, state["names"])), tuple(map(int, state["lowest_scores"])))
