"""Rules about series: how they are learnt, applied, printed and stored.

`EnvelopeClassifier` and the rules study both stand on this, which needs no scikit-learn.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine._core.parallel import parallel_map
from finmine._core.stored import State
from finmine._series import canonical_order
from finmine._tabular.columns import Column, Columns
from finmine._tabular.conditions import Condition, Interval
from finmine._tabular.folds import fold_splits, stratified_folds
from finmine.envelopes._essential import SIDES, Essentials
from finmine.envelopes._measures import Measures
from finmine.envelopes._shape import SeriesShape
from finmine.rules import (
    CONDITIONS,
    NearestRules,
    Rule,
    RulePredictions,
    learn_rules,
    require_few_classes,
)

Attributes: TypeAlias = Measures | Essentials
ATTRIBUTES: dict[str, type[Attributes]] = {Measures.kind: Measures, Essentials.kind: Essentials}

_BLOCK_COUNTS, _ATTRIBUTE_COUNTS = (8, 15, 30), (3, 5, 8)
_INNER_FOLDS, _INNER_ROWS = 3, 300
_MOST_CELLS, _MOST_ATTRIBUTES = 250_000_000, 100
_ENOUGH_ROWS, _MOST_COPIES = 400, 12
_KNOTS = 4
_WARP = 0.02  # the deviation of a knot's shift in time, as a share of the length
_JITTER = 0.25  # the share of the difference between two classmates that a copy gains


@dataclass(frozen=True, eq=False)
class SeriesRules:
    """Fitted rules about series. `print` shows them.

    Attributes
    ----------
    shape : SeriesShape
        The steps and variables of the series that the rules are about.
    attributes : Measures or Essentials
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
    ) -> SeriesRules:
        """Learn rules that do not depend on the order of the series or the names of the classes."""
        shape = shape or SeriesShape.of(X)
        series = shape.conform(X)
        classes, y = np.unique(labels, return_inverse=True)
        if len(y) != len(series):
            raise InputError(f"There are {len(series):,} series, and {len(y):,} labels.")
        require_few_classes(len(classes))
        order = canonical_order(series, classes=y)
        series, y = series[order], y[order]

        attributes = self._attributes(series, y)
        values = attributes.table(series)
        copies = None
        if isinstance(attributes, Measures):
            copies = _disturbed_copies(series, y, values, attributes.table, self.seed)
        is_consistent = self.is_essential and self.max_rules is None
        nearest = learn_rules(
            values,
            y,
            _named_columns(attributes, shape, step_names),
            classes,
            conditions=self.conditions or ("equality" if self.is_essential else "interval"),
            consistent=is_consistent if self.consistent is None else self.consistent,
            max_rules=self.max_rules,
            copies=copies,
            seed=self.seed,
        )
        if isinstance(attributes, Measures):
            attributes, nearest = attributes.only(nearest.tested), nearest.on_tested()
        return SeriesRules(shape, attributes, nearest, step_names)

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
        candidates = [replace(self, m=m, q=q) for m, q in pairs]
        hits = parallel_map(_hits, candidates, X[rows], y[rows], description="Choosing m and q")
        return pairs[int(np.argmax(list(hits)))]


def _named_columns(
    attributes: Attributes, shape: SeriesShape, step_names: Sequence[str]
) -> Columns:
    """The columns of the table that `attributes` makes."""
    return Columns(tuple(map(Column, attributes.names(shape, step_names))))


def _hits(params: RuleParams, X: Floats, y: Ints) -> int:
    hits = 0
    for train, test in fold_splits(stratified_folds(y, _INNER_FOLDS, params.seed)):
        model = params.learn(X[train], y[train])
        hits += int((model.classes[model.decide(X[test]).labels] == y[test]).sum())
    return hits


def _disturbed_copies(
    X: Floats, y: Ints, values: Floats, measure: Callable[[Floats], Floats], seed: int
) -> Floats | None:
    """Disturbed copies of `values`, on which a fragile rule shows itself.

    `values` is `measure(X)`, and the copies stand side by side. Each runs a little early or late,
    and varies as the members of its class do. A large collection needs none.
    """
    count = min(round(_ENOUGH_ROWS / len(X)), _MOST_COPIES)
    if not count:
        return None
    rng = np.random.default_rng(seed)
    rows, length = np.tile(np.arange(len(X)), count), X.shape[1]
    steps, knots = np.arange(length), np.linspace(0, length, _KNOTS)
    shifts = rng.normal(0, _WARP * length, (len(rows), _KNOTS))
    places = steps + np.array([np.interp(steps, knots, shift) for shift in shifts])
    warped = X[rows[:, None], places.round().clip(0, length - 1).astype(np.int64)]
    one, other = (_classmates(y, rows, rng) for _ in range(2))
    return measure(warped) + _JITTER * (values[:, one] - values[:, other])


def _classmates(y: Ints, rows: Ints, rng: np.random.Generator) -> Ints:
    """A random member of each row's class."""
    sizes = np.bincount(y)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(y, kind="stable")[starts[y[rows]] + rng.integers(sizes[y[rows]])]
