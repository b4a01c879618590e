"""From series to essential attributes: envelopes, their aggregation, a net, and levels.

An envelope is the highest or the lowest value of each block of m steps. The attributes are the
hidden layer of a net that learns to reproduce the aggregated envelopes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.stored import State
from finmine.envelopes._shape import SeriesShape
from finmine.neural import Net, TrainingSchedule, train

SIDES = ("upper", "lower")

TOP = 1000.0
"""Attributes lie between 0 and this."""
SCHEDULE = TrainingSchedule(epochs=2000, rate=0.01, penalty=3e-6, patience=100)
TRIAL_SCHEDULE = TrainingSchedule(epochs=150, rate=0.05, penalty=3e-6)
"""Enough to tell which sizes of net suit the series."""
_MARGIN = 0.25  # where the output units are nearly straight, and so need no wide swing
_MOST_ROWS = 1_000


def envelope(X: Floats, m: int, side: str) -> Floats:
    """Series × time with each value moved to the extreme of its block. The last may be short.

    >>> envelope(np.array([[1, 3, 2, 0, 5]]), 2, "upper").tolist()
    [[3, 3, 2, 2, 5]]
    """
    return extremes(X, m, side)[:, np.arange(X.shape[1]) // m]


def extremes(X: Floats, m: int, side: str) -> Floats:
    """The aggregated envelope, without the step function between."""
    extreme = np.maximum if side == "upper" else np.minimum
    return extreme.reduceat(X, np.arange(0, X.shape[1], m), axis=1)


@dataclass(frozen=True, eq=False)
class Autoassociator:
    """A net with one narrow hidden layer, whose inputs are `(X - offset) / scale`."""

    net: Net
    offset: float
    scale: float

    @classmethod
    def fit(
        cls,
        X: Floats,
        q: int,
        seed: int,
        schedule: TrainingSchedule = SCHEDULE,
        divisor: float | None = None,
    ) -> Self:
        """Learn from rows × inputs, which are divided by `divisor`, or else put in 0.25 to 0.75."""
        scale = divisor or float(np.ptp(X)) / (1 - 2 * _MARGIN) or 1.0
        offset = 0.0 if divisor else float(X.min()) - _MARGIN * scale
        rng = np.random.default_rng(seed)
        inputs = (X[rng.permutation(len(X))[:_MOST_ROWS]] - offset) / scale
        net = Net.random([X.shape[1], q, X.shape[1]], "sigmoid", "sigmoid", rng)
        return cls(train(net, inputs, inputs, schedule, seed=rng), offset, scale)

    def encode(self, X: Floats) -> Floats:
        """Rows × inputs as rows × attributes."""
        return TOP * self.net.hidden((X - self.offset) / self.scale)

    def decode(self, attributes: Floats) -> Floats:
        """The inputs, as far as the attributes recall them."""
        return self.net.decode(attributes / TOP) * self.scale + self.offset


def nominalize(attributes: Floats, levels: int = 10, top: float = TOP) -> Ints:
    """Number equal parts of 0 to `top` from 1. Each part includes its upper end.

    >>> nominalize(np.array([0, 100, 100.5, 1000])).tolist()
    [1, 1, 2, 10]
    """
    return np.searchsorted(top * np.arange(1, levels) / levels, attributes).astype(np.int64) + 1


@dataclass(frozen=True, eq=False)
class Essentials:
    """Turns series into a table: envelopes, aggregation, attributes, and their levels."""

    kind: ClassVar[str] = "essential"
    sides: tuple[str, ...]
    m: int
    coder: Autoassociator

    @classmethod
    def of(
        cls,
        X: Floats,
        envelope: str,
        m: int,
        q: int,
        seed: int,
        schedule: TrainingSchedule = SCHEDULE,
    ) -> Self:
        sides = SIDES if envelope == "both" else (envelope,)
        return cls(sides, m, Autoassociator.fit(_aggregated(X, m, sides), q, seed, schedule))

    def __len__(self) -> int:
        return self.coder.net.sizes[1]

    def names(self, shape: SeriesShape, step_names: Sequence[str] = ()) -> list[str]:
        return [f"a{number}" for number in range(1, len(self) + 1)]

    def attributes(self, X: Floats) -> Floats:
        """Series × time × variables as series × attributes."""
        return self.coder.encode(_aggregated(X, self.m, self.sides))

    def reconstructed(self, X: Floats) -> Floats:
        """The aggregated envelopes, from the attributes: series × sides × blocks × variables."""
        flat = self.coder.decode(self.attributes(X))
        return flat.reshape(len(X), len(self.sides), -1, X.shape[2])

    def table(self, X: Floats) -> Floats:
        """The levels, as attributes × series."""
        return nominalize(self.attributes(X)).T.astype(np.float64)

    def to_state(self) -> State:
        scaling = {"offset": self.coder.offset, "scale": self.coder.scale}
        return {"sides": list(self.sides), "m": self.m, "net": self.coder.net.to_state(), **scaling}

    @classmethod
    def from_state(cls, state: State, shape: SeriesShape) -> Self:
        sides, m, net = tuple(state["sides"]), int(state["m"]), Net.from_state(state["net"])
        if m < 1 or not set(sides) <= set(SIDES) or not state["scale"] > 0 or len(net.layers) != 2:
            raise ValueError("the envelopes or the net have impossible settings")
        if net.sizes[0] != len(sides) * math.ceil(shape.length / m) * shape.variables:
            raise ValueError("the net does not fit the series")
        return cls(sides, m, Autoassociator(net, float(state["offset"]), float(state["scale"])))


def _aggregated(X: Floats, m: int, sides: Sequence[str]) -> Floats:
    return np.hstack([extremes(X, m, side).reshape(len(X), -1) for side in sides])
