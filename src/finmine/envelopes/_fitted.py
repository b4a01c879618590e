"""Rules about series, with all that it takes to apply, print and store them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.stored import State
from finmine._tabular.columns import Column, Columns
from finmine._tabular.conditions import Condition, Interval
from finmine.envelopes._essential import Essentials
from finmine.envelopes._measures import Measures
from finmine.envelopes._shape import Shape
from finmine.rules import NearestRules, Rule, Verdicts

Attributes: TypeAlias = Measures | Essentials
ATTRIBUTES: dict[str, type[Attributes]] = {Measures.kind: Measures, Essentials.kind: Essentials}


def named_columns(attributes: Attributes, shape: Shape, step_names: Sequence[str]) -> Columns:
    """The columns of the table that `attributes` makes."""
    return Columns(tuple(map(Column, attributes.names(shape, step_names))))


@dataclass(frozen=True, eq=False)
class SeriesRules:
    """Series of one `shape` become `attributes`, to which the `nearest` rules apply."""

    shape: Shape
    attributes: Attributes
    nearest: NearestRules
    classes: NDArray[Any]
    step_names: Sequence[str] = ()

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.nearest.rule_set.rules

    @property
    def columns(self) -> Columns:
        return self.nearest.rule_set.columns

    def table(self, X: Any) -> Floats:
        """What the rules test, as columns × series."""
        return self.attributes.table(self.shape.conform(X))

    def decide(self, X: Any) -> Verdicts:
        return self.nearest.decide(self.table(X))

    def explained(self, verdicts: Verdicts) -> pl.DataFrame:
        """The verdicts as a table, with the rules numbered from 1."""
        return pl.DataFrame(
            {
                "prediction": pl.Series(self.classes.tolist()).gather(verdicts.labels),
                "rule_number": pl.Series(verdicts.rule + 1).replace(0, None),
                "covered": verdicts.covered,
            }
        )

    def words(self, condition: Condition) -> str:
        """A condition as a clause."""
        column = self.columns[condition.column]
        if not isinstance(condition, Interval):
            return condition.words(column)
        ends = {"above": condition.low, "at most": condition.high}
        limits = [f"{word} {column.show(end)}" for word, end in ends.items() if math.isfinite(end)]
        return f"{column.name} is {' and '.join(limits)}"

    def sentence(self, rule: Rule) -> str:
        premise = " AND ".join(map(self.words, rule.conditions))
        return f"IF {premise} THEN {self.classes[rule.label]}"

    def __str__(self) -> str:
        if not self.rules:
            return f"ALWAYS {self.classes[self.nearest.rule_set.default.label]}"
        lines = [
            f"{number}. {self.sentence(rule)}  ({rule.correct:,.0f} of {rule.covered:,.0f})"
            for number, rule in enumerate(self.rules, 1)
        ]
        return "\n".join([*lines, "The first rule that holds decides. If none does, the nearest."])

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
        shape, names = Shape.from_state(state["shape"]), tuple(map(str, state["step_names"]))
        classes = np.array(state["classes"])
        if len(names) not in (0, shape.length) or classes.ndim != 1:
            raise ValueError("the names of the steps or the classes have the wrong shape")
        attributes = ATTRIBUTES[state["attributes"]["kind"]].from_state(state["attributes"], shape)
        columns = named_columns(attributes, shape, names)
        nearest = NearestRules.from_state(state["rules"], columns, classes.tolist())
        return cls(shape, attributes, nearest, classes, names)
