"""The settings of a rule learner for series, and the learning itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.parallel import parallel_map
from finmine.envelopes._blocks import SIDES
from finmine.envelopes._copies import disturbed_copies
from finmine.envelopes._essential import Essentials
from finmine.envelopes._fitted import ATTRIBUTES, Attributes, SeriesRules, named_columns
from finmine.envelopes._measures import Measures
from finmine.envelopes._shape import Shape, content_order
from finmine.envelopes._splits import by_first_row, folds
from finmine.rules import CONDITIONS, minimal_rules

_BLOCK_COUNTS, _ATTRIBUTE_COUNTS = (8, 15, 30), (3, 5, 8)
_INNER_FOLDS, _INNER_ROWS = 3, 300
_MOST_CELLS, _MOST_CLASSES, _MOST_ATTRIBUTES = 250_000_000, 200, 100


@dataclass(frozen=True)
class Recipe:
    """`EnvelopeClassifier` describes the settings. None leaves one to `attributes` or the data."""

    attributes: str = "envelopes"
    envelope: str = "both"
    m: int | None = None
    q: int | None = None
    conditions: str | None = None
    consistent: bool | None = None
    max_rules: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("attributes", self.attributes, ATTRIBUTES)
        require_choice("envelope", self.envelope, (*SIDES, "both"))
        if self.conditions is not None:
            require_choice("conditions", self.conditions, CONDITIONS)
        for name in ("m", "q", "max_rules"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if not self.is_essential and (self.q is not None or self.conditions == "equality"):
            raise InputError(
                "q and equality conditions are for the net's attributes. Leave them out, or set "
                'attributes to "essential".'
            )
        if (self.q or 0) > _MOST_ATTRIBUTES:
            raise InputError(f"q cannot be {self.q}. Give at most {_MOST_ATTRIBUTES}.")

    @property
    def is_essential(self) -> bool:
        return self.attributes == Essentials.kind

    def learn(
        self,
        X: Any,
        labels: NDArray[Any],
        step_names: Sequence[str] = (),
        shape: Shape | None = None,
    ) -> SeriesRules:
        """Learn rules that do not depend on the order of the series or the names of the classes."""
        shape = shape or Shape.of(X)
        series = shape.conform(X)
        classes, y = np.unique(labels, return_inverse=True)
        if len(y) != len(series):
            raise InputError(f"There are {len(series):,} series, and {len(y):,} labels.")
        if len(classes) > _MOST_CLASSES:
            raise InputError(
                f"There are {len(classes):,} classes, and the limit is {_MOST_CLASSES}. "
                "Check that the labels are classes, and not ids or amounts."
            )
        order = content_order(series, y)
        series, appearing = series[order], by_first_row(y[order])
        y, classes = np.argsort(appearing)[y[order]], classes[appearing]

        attributes = self._attributes(series, y)
        values = attributes.table(series)
        copies = None
        if isinstance(attributes, Measures):
            copies = disturbed_copies(series, y, values, attributes.table, self.seed)
        is_consistent = self.is_essential and self.max_rules is None
        nearest = minimal_rules(
            values,
            y,
            named_columns(attributes, shape, step_names),
            classes.tolist(),
            conditions=self.conditions or ("equality" if self.is_essential else "interval"),
            consistent=is_consistent if self.consistent is None else self.consistent,
            max_rules=self.max_rules,
            copies=copies,
            seed=self.seed,
        ).with_classes(np.argsort(appearing))
        if isinstance(attributes, Measures):
            attributes, nearest = attributes.only(nearest.tested), nearest.on_tested()
        return SeriesRules(shape, attributes, nearest, np.sort(classes), step_names)

    def _attributes(self, X: Floats, y: Ints) -> Attributes:
        if self.is_essential:
            return Essentials.of(X, self.envelope, *self._m_and_q(X, y), self.seed)
        measures = Measures.of(X, self.envelope, self.m and int(self.m))
        if len(measures) * len(X) > _MOST_CELLS:
            raise InputError(
                f"{len(X):,} series are too many: the limit for series of this shape is "
                f"{_MOST_CELLS // len(measures):,}. Learn from a sample, and predict the rest."
            )
        return measures

    def _m_and_q(self, X: Floats, y: Ints) -> tuple[int, int]:
        """Those given, or the best by cross-validation. A tie goes to the smaller net."""
        widths = [self.m] if self.m else [math.ceil(X.shape[1] / count) for count in _BLOCK_COUNTS]
        counts = [self.q] if self.q else _ATTRIBUTE_COUNTS
        pairs = list(dict.fromkeys((int(m), int(q)) for q, m in product(counts, widths)))
        if len(pairs) == 1 or len(X) < 2:
            return pairs[0]
        rows = np.random.default_rng(self.seed).permutation(len(X))[:_INNER_ROWS]
        recipes = [replace(self, m=m, q=q) for m, q in pairs]
        hits = parallel_map(_hits, recipes, X[rows], y[rows], description="Choosing m and q")
        return pairs[int(np.argmax(list(hits)))]


def _hits(recipe: Recipe, X: Floats, y: Ints) -> int:
    hits = 0
    for train, test in folds(y, _INNER_FOLDS, recipe.seed):
        model = recipe.learn(X[train], y[train])
        hits += int((model.classes[model.decide(X[test]).labels] == y[test]).sum())
    return hits
