"""Log odds as points."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State

# A tree may be sure, and a score must be finite.
_SUREST = 1e-6
_LARGEST = 1e6


@dataclass(frozen=True)
class Scale:
    """`base_score` means `base_odds` goods to one bad, and every `pdo` points double those odds.

    >>> Scale(600, 50, 20).scores(np.array([1 / 51, 1 / 101])).tolist()
    [600, 620]
    """

    base_score: float = 600
    base_odds: float = 50
    pdo: float = 20

    def __post_init__(self) -> None:
        for name, least in (("base_score", -_LARGEST), ("base_odds", 1 / _LARGEST), ("pdo", 1)):
            value = getattr(self, name)
            if not (isinstance(value, Real) and least <= float(value) <= _LARGEST):
                raise InputError(
                    f"{name} cannot be {value!r}. Give a number from {least:g} to {_LARGEST:,.0f}."
                )

    @property
    def factor(self) -> float:
        """The points for one unit of log odds."""
        return self.pdo / math.log(2)

    @property
    def even_score(self) -> float:
        """The score at which a borrower is as likely to be bad as good."""
        return self.base_score - self.factor * math.log(self.base_odds)

    def scores(self, probability: Floats) -> Ints:
        """The whole score nearest to each probability of bad."""
        bad = np.clip(probability, _SUREST, 1 - _SUREST)
        return np.rint(self.even_score + self.factor * np.log((1 - bad) / bad)).astype(np.int64)

    def probabilities(self, scores: Ints | Floats) -> Floats:
        """The probability of bad that each score stands for."""
        return 1 / (1 + np.exp(np.minimum((scores - self.even_score) / self.factor, 700)))

    def to_state(self) -> State:
        return {"base_score": self.base_score, "base_odds": self.base_odds, "pdo": self.pdo}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["base_score"], state["base_odds"], state["pdo"])
