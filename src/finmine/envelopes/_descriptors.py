"""The columns that rules test by default: measures of blocks, and likenesses to shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.stored import State
from finmine.envelopes._measures import Measure, Measures, span_words
from finmine.envelopes._shape import SeriesShape
from finmine.envelopes._shapelets import Shapelet, Shapelets


@dataclass(frozen=True, eq=False)
class Descriptors:
    """Turns series into a table: the measures, and then the shapes, cut from the `sources`."""

    kind: ClassVar[str] = "envelopes"
    measures: Measures
    shapes: Shapelets
    sources: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.measures) + len(self.shapes)

    @property
    def is_shape(self) -> Flags:
        return np.arange(len(self)) >= len(self.measures)

    @property
    def items(self) -> tuple[Measure | Shapelet, ...]:
        """What each column is about."""
        shapes = (self.shapes.one(at, source) for at, source in enumerate(self.sources))
        return (*self.measures.items, *shapes)

    def only(self, chosen: Sequence[int]) -> Self:
        """The columns at some rising places."""
        first = len(self.measures)
        shapes = [at - first for at in chosen if at >= first]
        return type(self)(
            self.measures.only([at for at in chosen if at < first]),
            self.shapes.only(shapes),
            tuple(self.sources[at] for at in shapes),
        )

    def names(self, shape: SeriesShape, step_names: Sequence[str] = ()) -> list[str]:
        return [
            ("" if isinstance(item, Measure) else "the best correlation with ")
            + item_words(item, shape, step_names)
            for item in self.items
        ]

    def table(self, X: Floats) -> Floats:
        """Series × time × variables as columns × series."""
        return np.vstack([self.measures.table(X), self.shapes.table(X)])

    def to_state(self) -> State:
        if not len(self.shapes):
            return self.measures.to_state()
        shapes = {**self.shapes.to_state(), "sources": list(self.sources)}
        return {**self.measures.to_state(), "shapes": shapes}

    @classmethod
    def from_state(cls, state: State, shape: SeriesShape) -> Self:
        measures = Measures.from_state(state, shape)
        if "shapes" not in state:
            return cls(measures, Shapelets.none(), ())
        shapes, sources = Shapelets.from_state(state["shapes"], shape), state["shapes"]["sources"]
        if len(sources) != len(shapes):
            raise ValueError("a shape lacks its source")
        return cls(measures, shapes, tuple(map(str, sources)))


def item_words(item: Measure | Shapelet, shape: SeriesShape, step_names: Sequence[str]) -> str:
    """A measure or a shape as a phrase, which names its variable if there are several."""
    whose = f" of variable {item.variable + 1}" if shape.variables > 1 else ""
    if isinstance(item, Measure):
        return item.words(step_names) + whose
    return f"{span_words(item.start, item.stop, step_names)}{whose} of {item.source}"
