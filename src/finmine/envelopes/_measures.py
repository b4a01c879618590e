"""What a rule can say about a stretch of a series, in words and in the data's own units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.simd import Vector, greater, lesser, load, splat, store
from finmine._core.stored import State
from finmine.envelopes._lanes import by_lanes
from finmine.envelopes._shape import SeriesShape

_KINDS = {
    "high": "the high of",
    "low": "the low of",
    "range": "the range of",
    "channel": "the range about the trend of",
    "mean": "the mean of",
    "rise": "the largest one-step rise in",
    "fall": "the largest one-step fall in",
    "move": "the mean one-step move in",
}
_HIGH, _LOW, _RANGE, _CHANNEL, _MEAN, _RISE, _FALL, _MOVE = range(len(_KINDS))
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
        own = span_words(self.start, self.stop, step_names)
        if self.earlier is None:
            opening = "the value at" if self.stop - self.start == 1 else _KINDS[self.kind]
            return f"{opening} {own}"
        what = "" if self.stop - self.earlier == 2 else f" in the {self.kind}"
        return f"the change{what} from {span_words(self.earlier, self.start, step_names)} to {own}"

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

    items: tuple[Measure, ...]
    decimals: int

    @classmethod
    def of(cls, X: Floats, envelope: str, m: int | None) -> Self:
        """The measures of blocks of `m` steps, or else of blocks of every scale."""
        _, length, variables = X.shape
        grids = _grids(length) if m is None else [[*range(0, length, m), length]]
        one = dict.fromkeys(each for edges in grids for each in _on(edges, _OF_ENVELOPE[envelope]))
        items = (*one, *(replace(each, variable=at) for at in range(1, variables) for each in one))
        sizes = np.abs(X).max(axis=1)
        smallest = min(np.median(own[own > 0]) if own.any() else 1.0 for own in sizes.T)
        return cls(items, min(_DIGITS - math.ceil(math.log10(smallest)), 150))

    def __len__(self) -> int:
        return len(self.items)

    def only(self, chosen: Sequence[int]) -> Self:
        return replace(self, items=tuple(self.items[at] for at in chosen))

    def table(self, X: Floats) -> Floats:
        """Series × time × variables as measures × series."""
        values = by_lanes(_measure, X, len(self), self._blocks)
        return values.round(self.decimals, out=values)

    @cached_property
    def _blocks(self) -> Ints:
        """For each measure: its kind, its variable, and the edges of its two blocks."""
        codes = {kind: code for code, kind in enumerate(_KINDS)}
        rows = [
            (
                codes[m.kind],
                m.variable,
                m.start if m.earlier is None else m.earlier,
                m.start,
                m.stop,
            )
            for m in self.items
        ]
        return np.array(rows, np.int64).reshape(-1, 5)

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


def span_words(start: int, stop: int, step_names: Sequence[str]) -> str:
    """The steps `start:stop` by their names, or numbered from 1."""
    if step_names:
        return "..".join(dict.fromkeys([step_names[start], step_names[stop - 1]]))
    return f"step {stop}" if stop - start == 1 else f"steps {start + 1}-{stop}"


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


@kernel
def _measure(series: Floats, blocks: Ints, out: Floats) -> None:
    """Write the figure of each block, less that of the block before it if there is one."""
    length = series.shape[1]
    for row in range(len(blocks)):
        kind, first = blocks[row, 0], blocks[row, 1] * length
        earlier, start, stop = blocks[row, 2], blocks[row, 3], blocks[row, 4]
        figure = _figure(series, kind, first + start, first + stop)
        if earlier < start:
            figure = figure - _figure(series, kind, first + earlier, first + start)
        store(out, row, figure)


@kernel
def _figure(series: Floats, kind: int, start: int, stop: int) -> Vector:
    """One kind of figure for the vectors from `start` to `stop`."""
    zero, count = splat(0.0), stop - start
    total, high, low = zero, splat(-np.inf), splat(np.inf)
    if kind >= _RISE:
        for step in range(start + 1, stop):
            move = load(series, step) - load(series, step - 1)
            high, low = greater(high, move), lesser(low, move)
            total = total + greater(move, zero - move)
        if kind == _MOVE:
            return total / splat(count - 1.0)
        return high if kind == _RISE else zero - low
    slope, middle = zero, (start + stop - 1) / 2
    if kind == _CHANNEL:
        for step in range(start, stop):
            slope = slope + splat(step - middle) * load(series, step)
        slope = slope / splat((count * count - 1.0) * count / 12)
    for step in range(start, stop):
        value = load(series, step) - splat(step - middle) * slope
        total, high, low = total + value, greater(high, value), lesser(low, value)
    if kind == _MEAN:
        return total / splat(float(count))
    if kind == _HIGH:
        return high
    return low if kind == _LOW else high - low
