"""A tree in its user's words, to print or to draw."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.words import class_counts
from finmine._tabular.columns import Columns
from finmine._tabular.conditions import Condition, Interval, OneOf
from finmine.tree._forest import LEAF, Forest


@dataclass(frozen=True)
class Outline:
    """A node of a fitted tree and all below it, in the names and units of the table.

    Attributes
    ----------
    branch : str
        The condition that leads here. It is empty at the root.
    label : str
        The class that the node predicts.
    classes : tuple of str
        The names of the classes, in the order of `counts` and `probabilities`.
    counts : tuple of float
        The weight of each class among the node's training rows.
    probabilities : tuple of float
        The probability of each class.
    children : tuple of Outline
        The nodes below. A leaf has none.

    Examples
    --------
    >>> from finmine.tree import HuntTree
    >>> root = HuntTree().fit({"late": [0, 10] * 20}, ["good", "bad"] * 20).outline()
    >>> [(child.branch, child.label) for child in root.children]
    [('late <= 5 or missing', 'good'), ('late > 5', 'bad')]
    """

    branch: str
    label: str
    classes: tuple[str, ...]
    counts: tuple[float, ...]
    probabilities: tuple[float, ...]
    children: tuple["Outline", ...] = ()

    @property
    def leaves(self) -> int:
        """The number of leaves from here down."""
        return sum(child.leaves for child in self.children) or 1

    @property
    def depth(self) -> int:
        """The most splits from here to a leaf."""
        return max((child.depth + 1 for child in self.children), default=0)

    def __str__(self) -> str:
        return "\n".join(self._lines("", ""))

    def _lines(self, stem: str, indent: str) -> Iterator[str]:
        verdict = "" if self.children else f" → {self.label}"
        counts = class_counts(self.counts, self.classes)
        yield f"{stem}{self.branch or 'all rows'}{verdict}  ({counts})"
        for child in self.children:
            fork, line = ("└─ ", "   ") if child is self.children[-1] else ("├─ ", "│  ")
            yield from child._lines(indent + fork, indent + line)


def outline(
    tree: Forest, counts: Floats, labels: Sequence[int], columns: Columns, classes: tuple[str, ...]
) -> Outline:
    """Describe a forest of one tree, given each node's class counts and predicted class."""

    def describe(node: int, branch: str) -> Outline:
        children = tuple(describe(*each) for each in _branches(tree, node, columns))
        numbers = tuple(counts[node].tolist()), tuple(tree.values[node].tolist())
        return Outline(branch, classes[labels[node]], classes, *numbers, children)

    return describe(0, "")


def _branches(tree: Forest, node: int, columns: Columns) -> Iterator[tuple[int, str]]:
    """Each child with its condition. Between them, they say where any value goes."""
    index, start, stop, otherwise, missing = tree.nodes[node].tolist()
    if index == LEAF:
        return
    column, tests, targets = columns[index], tree.tests[start:stop], tree.targets[start:stop]
    ends, ordered = [-math.inf, *tests, math.inf], [*targets.tolist(), otherwise]
    for child in sorted({*ordered, missing}):
        condition: Condition = OneOf(index, (), missing=True)
        if column.is_categorical:
            condition = OneOf(index, tuple(tests[targets == child]), child == missing)
        elif child in ordered:
            place = ordered.index(child)
            condition = Interval(index, ends[place], ends[place + 1], child == missing)
        if not column.is_categorical or child != otherwise:
            yield child, condition.words(column)
        elif child == missing and not np.any(targets == child):
            yield child, f"{column.name} is missing or any other"
        elif np.any(targets == child):
            yield child, f"{condition.words(column)} or any other"
        else:
            yield child, f"{column.name} is any other"
