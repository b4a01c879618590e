"""What a rule can say about a stretch of a series, in words and in the data's own units."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.stored import State
from finmine.envelopes._shape import SeriesShape


def _range_about_trend(block: Floats) -> Floats:
    """The width of the envelopes once the least-squares line is taken away."""
    steps = np.arange(len(block)) - (len(block) - 1) / 2
    return np.ptp(block - np.outer(steps, steps @ block / (steps @ steps)), axis=0)


# Each takes steps × series.
_KINDS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "high": ("the high of", lambda block: block.max(axis=0)),
    "low": ("the low of", lambda block: block.min(axis=0)),
    "range": ("the range of", lambda block: np.ptp(block, axis=0)),
    "channel": ("the range about the trend of", _range_about_trend),
    "mean": ("the mean of", lambda block: block.mean(axis=0)),
    "rise": ("the largest one-step rise in", lambda block: np.diff(block, axis=0).max(axis=0)),
    "fall": ("the largest one-step fall in", lambda block: -np.diff(block, axis=0).min(axis=0)),
    "move": ("the mean one-step move in", lambda block: abs(np.diff(block, axis=0)).mean(axis=0)),
}
_LEVELS = ("high", "low", "mean")
_COURSES = ("channel", "rise", "fall", "move")
_OF_ENVELOPE = {"upper": ("high",), "lower": ("low",), "both": tuple(_KINDS)}
_SCALES = (1, 2, 4, 8, 16, 32)
_SHORTEST_COURSE = 4
_DIGITS = 11


@dataclass(frozen=True)
class Measure:
    """A `kind` of figure for `start:stop` of one variable, less the same for `earlier:start`.

    >>> Measure("high", 48, 52).words(), Measure("low", 4, 8, earlier=0).words()
    ('the high of steps 49-52', 'the change in the low from steps 1-4 to steps 5-8')
    """

    kind: str
    start: int
    stop: int
    earlier: int | None = None
    variable: int = 0

    @property
    def is_level(self) -> bool:
        """Whether the figure is a level of the series, and no change, width or move."""
        return self.kind in _LEVELS and self.earlier is None

    def words(self, step_names: Sequence[str] = ()) -> str:
        def span(start: int, stop: int) -> str:
            if step_names:
                return "..".join(dict.fromkeys([step_names[start], step_names[stop - 1]]))
            return f"step {stop}" if stop - start == 1 else f"steps {start + 1}-{stop}"

        own = span(self.start, self.stop)
        if self.earlier is None:
            opening = "the value at" if self.stop - self.start == 1 else _KINDS[self.kind][0]
            return f"{opening} {own}"
        what = "" if self.stop - self.earlier == 2 else f" in the {self.kind}"
        return f"the change{what} from {span(self.earlier, self.start)} to {own}"

    def fits(self, shape: SeriesShape) -> bool:
        return (
            self.kind in _KINDS
            and 0 <= self.start < self.stop - (self.kind in _COURSES)
            and self.stop <= shape.length
            and self.variable in range(shape.variables)
            and (self.earlier is None or (self.kind in _LEVELS and 0 <= self.earlier < self.start))
        )


@dataclass(frozen=True)
class Measures:
    """Turns series into a table. It rounds to `decimals`, so that 0.3 - 0.1 is 0.2 as by hand."""

    kind: ClassVar[str] = "envelopes"
    items: tuple[Measure, ...]
    decimals: int

    @classmethod
    def of(cls, X: Floats, envelope: str, m: int | None) -> Self:
        """The measures of blocks of `m` steps, or else of blocks of every scale."""
        _, length, variables = X.shape
        grids = _grids(length) if m is None else [[*range(0, length, m), length]]
        one = dict.fromkeys(each for edges in grids for each in _on(edges, _OF_ENVELOPE[envelope]))
        items = tuple(replace(each, variable=at) for at in range(variables) for each in one)
        sizes = np.abs(X).max(axis=1)
        smallest = min(np.median(own[own > 0]) if own.any() else 1.0 for own in sizes.T)
        return cls(items, min(_DIGITS - math.ceil(math.log10(smallest)), 150))

    def __len__(self) -> int:
        return len(self.items)

    def only(self, chosen: Sequence[int]) -> Self:
        return replace(self, items=tuple(self.items[at] for at in chosen))

    def names(self, shape: SeriesShape, step_names: Sequence[str] = ()) -> list[str]:
        whose = " of variable {}" if shape.variables > 1 else ""
        return [each.words(step_names) + whose.format(each.variable + 1) for each in self.items]

    def table(self, X: Floats) -> Floats:
        """Series × time × variables as measures × series."""
        by_step = np.ascontiguousarray(X.T)

        @lru_cache(maxsize=2 * len(_KINDS))  # a change needs this block and the one before
        def figure(kind: str, variable: int, start: int, stop: int) -> Floats:
            return _KINDS[kind][1](by_step[variable, start:stop])

        values = np.empty((len(self), len(X)))
        for row, each in zip(values, self.items, strict=True):
            row[:] = figure(each.kind, each.variable, each.start, each.stop)
            if each.earlier is not None:
                row -= figure(each.kind, each.variable, each.earlier, each.start)
        return values.round(self.decimals, out=values)

    def to_state(self) -> State:
        return {"measures": [asdict(each) for each in self.items], "decimals": self.decimals}

    @classmethod
    def from_state(cls, state: State, shape: SeriesShape) -> Self:
        items = tuple(
            Measure(
                str(each["kind"]),
                int(each["start"]),
                int(each["stop"]),
                None if each["earlier"] is None else int(each["earlier"]),
                int(each["variable"]),
            )
            for each in state["measures"]
        )
        if not all(each.fits(shape) for each in items) or abs(state["decimals"]) > 150:
            raise ValueError("a measure lies outside the series")
        return cls(items, int(state["decimals"]))


def _grids(length: int) -> Iterator[list[int]]:
    """The edges of blocks at each scale, and of the same blocks moved by half their width."""
    for blocks in sorted({min(scale, length) for scale in _SCALES}):
        edges = [round(length * at / blocks) for at in range(blocks + 1)]
        yield edges
        if 1 < blocks <= length // 2:
            yield [(start + stop) // 2 for start, stop in pairwise(edges)]


def _on(edges: list[int], kinds: Sequence[str]) -> Iterator[Measure]:
    for earlier, (start, stop) in zip([None, *edges], pairwise(edges), strict=False):
        for kind in kinds:
            if stop - start >= (_SHORTEST_COURSE if kind in _COURSES else 2) or kind == kinds[0]:
                yield Measure(kind, start, stop)
            if kind in _LEVELS and earlier is not None and (stop - earlier > 2 or kind == kinds[0]):
                yield Measure(kind, start, stop, earlier)
