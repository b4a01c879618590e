"""How well groups agree with known classes, all from one table of counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from finmine._core.arrays import Ints
from finmine._core.errors import InputError


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[i, j]` items belong to `classes[i]` and fell into `groups[j]`."""

    classes: NDArray[Any]
    groups: NDArray[Any]
    counts: Ints


@dataclass(frozen=True)
class Agreement:
    """Measures of agreement. Larger is better, except for `entropy`.

    The first four count pairs of items. `f_measure` matches each class to its best group, and
    weighs the classes by size. `entropy` is what is still unknown about the class once the group
    is known, in bits. `mutual_information` is in nats, and its normalised form divides by the
    mean of the two entropies.
    """

    rand: float
    adjusted_rand: float
    jaccard: float
    fowlkes_mallows: float
    f_measure: float
    entropy: float
    mutual_information: float
    normalized_mutual_information: float


def confusion(known: ArrayLike, labels: ArrayLike) -> Confusion:
    """Count the items of each known class in each group. Labels are numbers or text.

    >>> confusion(["bank", "bank", "oil"], [0, 1, 1]).counts.tolist()
    [[1, 1], [0, 1]]
    """
    classes, rows = np.unique(np.asarray(known), return_inverse=True)
    groups, columns = np.unique(np.asarray(labels), return_inverse=True)
    if rows.ndim != 1 or rows.shape != columns.shape or not rows.size:
        raise InputError(
            f"There are {rows.size} known classes and {columns.size} labels. "
            "Give one of each for every item."
        )
    counts = np.zeros((len(classes), len(groups)), dtype=np.int64)
    np.add.at(counts, (rows, columns), 1)
    return Confusion(classes, groups, counts)


def agreement(known: ArrayLike, labels: ArrayLike) -> Agreement:
    """Every measure of `labels` against `known`. The label -1 counts as one more group.

    >>> measures = agreement(list("aabb"), [0, 0, 0, 1])
    >>> measures.rand, measures.jaccard
    (0.5, 0.25)
    """
    counts = confusion(known, labels).counts
    class_sizes, group_sizes = counts.sum(axis=1), counts.sum(axis=0)
    both, same_class, same_group = _pairs(counts), _pairs(class_sizes), _pairs(group_sizes)
    pairs, either = _pairs(counts.sum(keepdims=True)), same_class + same_group - both
    by_chance = same_class * same_group / max(pairs, 1)
    best_f = (2 * counts / np.add.outer(class_sizes, group_sizes)).max(axis=1)
    of_classes, of_groups = _entropy(class_sizes), _entropy(group_sizes)
    information = max(of_classes + of_groups - _entropy(counts), 0.0)
    identical = both == either
    return Agreement(
        rand=1.0 if identical else 1 - (either - both) / pairs,
        adjusted_rand=(
            1.0 if identical else (both - by_chance) / ((same_class + same_group) / 2 - by_chance)
        ),
        jaccard=1.0 if identical else both / either,
        fowlkes_mallows=both / (same_class * same_group) ** 0.5 if both else 0.0,
        f_measure=float(np.average(best_f, weights=class_sizes)),
        entropy=max(of_classes - information, 0.0) / float(np.log(2)),
        mutual_information=information,
        normalized_mutual_information=(
            1.0 if identical else 2 * information / (of_classes + of_groups)
        ),
    )


def adjusted_rand(known: ArrayLike, labels: ArrayLike) -> float:
    """The adjusted Rand index: 1 for the same groups under any names, near 0 for chance.

    >>> adjusted_rand(["bank", "bank", "oil", "oil"], [1, 1, 0, 0])
    1.0
    """
    return agreement(known, labels).adjusted_rand


def _pairs(sizes: Ints) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _entropy(sizes: Ints) -> float:
    shares = sizes[sizes > 0] / sizes.sum()
    return float(-(shares * np.log(shares)).sum())
