"""Rules about series: how they are learnt, applied, printed and stored.

`EnvelopeClassifier` and the rules study both stand on this, which needs no scikit-learn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.parallel import parallel_map
from finmine._core.stored import State
from finmine._tabular.columns import Column, Columns
from finmine._tabular.conditions import Condition, Interval
from finmine.envelopes._descriptors import Descriptors, item_words
from finmine.envelopes._designs import even_sample, with_copies
from finmine.envelopes._essential import SIDES, TRIAL_SCHEDULE, Essentials
from finmine.envelopes._measures import Measure, Measures
from finmine.envelopes._shape import SeriesShape, training_set
from finmine.envelopes._shapelets import Shapelet, Shapelets
from finmine.rules import (
    CONDITIONS,
    NearestRules,
    Rule,
    RulePredictions,
    learn_rules,
    soft_rules,
)
from finmine.tree import ExtraTrees

Attributes: TypeAlias = Descriptors | Essentials
ATTRIBUTES: dict[str, type[Attributes]] = {each.kind: each for each in (Descriptors, Essentials)}

_BLOCK_COUNTS, _ATTRIBUTE_COUNTS = (8, 15, 30), (3, 5, 8)
_TRIAL_ROWS = 300
_MOST_ATTRIBUTES = 100
_SHAPES = 1_500
_SHAPE_COST = 1.5  # in tests of a measure, which is the easier to read and so wins a tie
_SCREENED_ROWS, _SCREENED_CELLS, _ROWS_OF_ALL_TREES = 3_000, 50_000_000, 300_000
_FEWEST_COLUMNS, _COLUMNS_OF_A_CLASS, _MOST_COLUMNS = 200, 20, 600
_FEWEST_SEARCHED, _MOST_SEARCHED, _MOST_COPIES = 3_000, 10_000, 150


@dataclass(frozen=True, eq=False)
class SeriesRules:
    """Fitted rules about series. `print` shows them.

    Attributes
    ----------
    shape : SeriesShape
        The steps and variables of the series that the rules are about.
    attributes : Descriptors or Essentials
        What turns series into the table that the rules test.
    nearest : NearestRules
        The rules on that table.
    step_names : sequence of str
        The name of each step, such as its date. Without names, the steps are numbered from 1.

    Examples
    --------
    >>> from finmine.envelopes import EnvelopeClassifier
    >>> X, y = [[1, 1], [1, 9]] * 5, ["flat", "up"] * 5
    >>> model = EnvelopeClassifier(envelope="upper", m=2).fit(X, y).model_
    >>> model.classes[model.decide([[2, 7]]).labels].tolist()
    ['up']
    """

    shape: SeriesShape
    attributes: Attributes
    nearest: NearestRules
    step_names: Sequence[str] = ()

    @property
    def classes(self) -> NDArray[Any]:
        """The class labels."""
        return self.nearest.classes

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules, in the order in which they are tried."""
        return self.nearest.rule_set.rules

    @property
    def columns(self) -> Columns:
        """The attributes that the rules test, named in words."""
        return self.nearest.rule_set.columns

    @cached_property
    def items(self) -> tuple[Measure | Shapelet, ...]:
        """The measure or the shape behind each of the `columns`. A net's attributes have none."""
        return self.attributes.items if isinstance(self.attributes, Descriptors) else ()

    @property
    def shapes(self) -> dict[int, Shapelet]:
        """The shapes that the rules look for, by their place among the `columns`."""
        return {at: item for at, item in enumerate(self.items) if isinstance(item, Shapelet)}

    def matches(self, X: Any) -> dict[int, Ints]:
        """For each column of a shape: the step, from 0, where each series' best match begins."""
        if not isinstance(self.attributes, Descriptors):
            return {}
        places = self.attributes.shapes.places(self.shape.conform(X))
        return dict(enumerate(places, len(self.attributes.measures)))

    def table(self, X: Any) -> Floats:
        """What the rules test, as columns × series."""
        return self.attributes.table(self.shape.conform(X))

    def decide(self, X: Any) -> RulePredictions:
        """The rule, the class and the probabilities of each series."""
        return self.nearest.decide(self.table(X))

    def words(self, condition: Condition) -> str:
        """A condition as a clause."""
        column = self.columns[condition.column]
        if not isinstance(condition, Interval):
            return condition.words(column)
        ends = {"above": condition.low, "at most": condition.high}
        limits = [f"{word} {column.show(end)}" for word, end in ends.items() if math.isfinite(end)]
        if (item := self.shapes.get(condition.column)) and len(limits) == 1:
            looks = "somewhere it looks" if math.isfinite(condition.low) else "nowhere does it look"
            shape = item_words(item, self.shape, self.step_names)
            return f"{looks} like {shape} (correlation {limits[0]})"
        return f"{column.name} is {' and '.join(limits)}"

    def premise(self, rule: Rule) -> str:
        """A rule's conditions as clauses."""
        return " AND ".join(map(self.words, rule.conditions))

    def sentence(self, rule: Rule) -> str:
        """A rule as IF … THEN …."""
        return f"IF {self.premise(rule)} THEN {self.classes[rule.label]}"

    def __str__(self) -> str:
        return self.nearest.as_text(self.premise)

    def to_state(self) -> State:
        return {
            "shape": self.shape.to_state(),
            "attributes": {"kind": self.attributes.kind, **self.attributes.to_state()},
            "rules": self.nearest.to_state(),
            "classes": self.classes.tolist(),
            "step_names": list(self.step_names),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        shape, names = SeriesShape.from_state(state["shape"]), tuple(map(str, state["step_names"]))
        classes = np.array(state["classes"])
        if len(names) not in (0, shape.length) or classes.ndim != 1:
            raise ValueError("the names of the steps or the classes have the wrong shape")
        attributes = ATTRIBUTES[state["attributes"]["kind"]].from_state(state["attributes"], shape)
        columns = _named_columns(attributes, shape, names)
        nearest = NearestRules.from_state(state["rules"], columns, classes)
        return cls(shape, attributes, nearest, names)


@dataclass(frozen=True, kw_only=True)
class RuleParams:
    """`EnvelopeClassifier` describes the settings. None leaves one to `attributes` or the data."""

    attributes: str = "envelopes"
    envelope: str = "both"
    m: int | None = None
    q: int | None = None
    conditions: str | None = None
    consistent: bool | None = None
    max_rules: int | None = None
    shapes: bool | None = None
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
                '`q` and `conditions="equality"` are for the attributes that a net finds. Leave '
                'them out, or give `attributes="essential"`.'
            )
        if self.is_essential and self.shapes:
            raise InputError('`shapes` is not for `attributes="essential"`. Leave one of them out.')
        if (self.q or 0) > _MOST_ATTRIBUTES:
            raise InputError(f"`q` cannot be {self.q}. Give at most {_MOST_ATTRIBUTES}.")

    @property
    def is_essential(self) -> bool:
        return self.attributes == Essentials.kind

    def learn(
        self,
        X: Any,
        labels: NDArray[Any],
        step_names: Sequence[str] = (),
        shape: SeriesShape | None = None,
        names: Sequence[str] = (),
    ) -> SeriesRules:
        """Learn rules that do not depend on the order of the series or the names of the classes.

        A shape is called after its series: by its entry in `names`, or else by its row from 1.
        """
        shape = shape or SeriesShape.of(X)
        series, y, classes, order = training_set(X, labels, shape)
        if self.is_essential:
            net = Essentials.of(series, self.envelope, *self._m_and_q(series, y), self.seed)
            columns = _named_columns(net, shape, step_names)
            nearest = self._cover(net.table(series), y, columns, classes)
            return SeriesRules(shape, net, nearest, step_names)
        called = [names[row] if names else f"training series {row + 1}" for row in order]
        descriptors = self._screened(series, y, called)
        columns = _named_columns(descriptors, shape, step_names)
        rows = np.arange(len(y)) if self.consistent else even_sample(y, _MOST_SEARCHED)
        n_copies = min(_FEWEST_SEARCHED // len(rows), _MOST_COPIES)
        table = with_copies(series[rows], y[rows], descriptors.table, n_copies)
        if self.consistent:
            nearest = self._cover(table[:, : len(y)], y, columns, classes, table[:, len(y) :])
        else:
            _discount_sources(table, descriptors.is_shape, y[rows])
            nearest = soft_rules(
                descriptors.table(series),
                y,
                columns,
                classes,
                table=table,
                labels=np.resize(y[rows], table.shape[1]),
                costs=np.where(descriptors.is_shape, _SHAPE_COST, 1),
                max_rules=self.max_rules,
            )
        return SeriesRules(shape, descriptors.only(nearest.tested), nearest.on_tested(), step_names)

    def _cover(
        self,
        values: Floats,
        y: Ints,
        columns: Columns,
        classes: NDArray[Any],
        copies: Floats | None = None,
    ) -> NearestRules:
        return learn_rules(
            values,
            y,
            columns,
            classes,
            conditions=self.conditions or ("equality" if self.is_essential else "interval"),
            consistent=self.max_rules is None if self.consistent is None else self.consistent,
            max_rules=self.max_rules,
            copies=copies,
            seed=self.seed,
        )

    def _screened(self, X: Floats, y: Ints, names: Sequence[str]) -> Descriptors:
        """The measures and shapes that extra trees find the most use for."""
        is_plain = self.envelope == "both" and self.m is None
        has_shapes = is_plain if self.shapes is None else self.shapes
        shapes, rows = Shapelets.spread(X, y, _SHAPES if has_shapes else 0)
        measures = Measures.of(X, self.envelope, self.m and int(self.m))
        every = Descriptors(measures, shapes, tuple(names[row] for row in rows))
        kept = np.clip(_COLUMNS_OF_A_CLASS * (y.max() + 1), _FEWEST_COLUMNS, _MOST_COLUMNS)
        if len(every) <= kept:
            return every
        sample = even_sample(y, min(_SCREENED_ROWS, _SCREENED_CELLS // len(every)))
        values = every.table(X[sample])
        values -= values.mean(axis=1, keepdims=True)  # the trees work in single precision
        values /= np.abs(values).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
        n_trees = _ROWS_OF_ALL_TREES // max(len(sample), 30)
        trees = ExtraTrees.fit(values, y[sample], n_trees=n_trees, seed=self.seed)
        return every.only(np.sort(np.argsort(-trees.importances, kind="stable")[:kept]).tolist())

    def _m_and_q(self, X: Floats, y: Ints) -> tuple[int, int]:
        """Those given, or the best by leave-one-out. A tie goes to the smaller net."""
        widths = [self.m] if self.m else [math.ceil(X.shape[1] / count) for count in _BLOCK_COUNTS]
        counts = [self.q] if self.q else _ATTRIBUTE_COUNTS
        pairs = list(dict.fromkeys((int(m), int(q)) for q, m in product(counts, widths)))
        if len(pairs) == 1 or len(X) < 2:
            return pairs[0]
        rows = even_sample(y, _TRIAL_ROWS)
        hits = parallel_map(_hits, pairs, X[rows], y[rows], self, description="Choosing m and q")
        return pairs[int(np.argmax(list(hits)))]


def _named_columns(
    attributes: Attributes, shape: SeriesShape, step_names: Sequence[str]
) -> Columns:
    """The columns of the table that `attributes` makes."""
    return Columns(tuple(map(Column, attributes.names(shape, step_names))))


def _discount_sources(table: Floats, is_shape: Flags, y: Ints) -> None:
    """A series matches its own shape perfectly, which is no evidence: put classmates in its place.

    `table` is columns × whole copies of the rows, side by side.
    """
    for column in np.flatnonzero(is_shape):
        copies = table[column].reshape(-1, len(y))
        source = copies[0].argmax()
        classmates = np.flatnonzero((y == y[source]) & (np.arange(len(y)) != source))
        if copies[0, source] == 1 and len(classmates):
            copies[:, source] = copies[np.arange(len(copies)), np.resize(classmates, len(copies))]


def _hits(pair: tuple[int, int], X: Floats, y: Ints, params: RuleParams) -> float:
    """How many series have the class of those nearest in their levels, after a short training.

    The net sees no label, so one serves for every series that is left out.
    """
    levels = Essentials.of(X, params.envelope, *pair, params.seed, TRIAL_SCHEDULE).table(X)
    distances = np.abs(levels[:, :, None] - levels[:, None]).sum(axis=0)
    np.fill_diagonal(distances, np.inf)
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    return float(((is_nearest & (y[:, None] == y)).sum(axis=1) / is_nearest.sum(axis=1)).sum())
