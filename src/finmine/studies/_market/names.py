"""Names for groups, from their typical members and the sector of most of them."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.studies._inputs.items import Items

_BESIDE_A_SECTOR, _WITHOUT_A_SECTOR = 2, 3  # members in a name


def group_names(
    items: Items, numbers: Ints, typicality: Floats, kept: Mapping[int, str] | None = None
) -> dict[int, str]:
    """A distinct name for each number, in rising order. Those that are `kept` stay as they are."""
    used = np.unique(numbers[numbers >= 0]).tolist()
    names = {number: name for number, name in (kept or {}).items() if number in used}
    for number in (number for number in used if number not in names):
        rows = np.flatnonzero(numbers == number)
        name = name_of(items, rows[np.argsort(-typicality[rows], kind="stable")])
        names[number] = f"{name}, group {number}" if name in names.values() else name
    return {number: names[number] for number in used}


def name_of(items: Items, rows: Ints) -> str:
    """What to call some rows, most typical first: after the one or two sectors of most of them."""
    known = items.known_of(rows) or []
    counts = Counter(name for name in known if name is not None)
    for most in (counts.most_common(1), counts.most_common(2)):
        if 2 * sum(count for _, count in most) > counts.total():
            sectors = [sector for sector, _ in most]
            typical = rows[[name in sectors for name in known]][:_BESIDE_A_SECTOR]
            return f"{' and '.join(sectors)} ({', '.join(items.named(typical))})"
    return items.noun.prefix + ", ".join(items.named(rows[:_WITHOUT_A_SECTOR]))


def period_names(items: Items, labels: Ints, names: Mapping[int, str]) -> dict[int, str]:
    """The `names` of all the days' groups, and one for each other group in items × periods."""
    every = dict(names)
    for number in sorted(set(np.unique(labels[labels >= 0]).tolist()) - names.keys()):
        periods = (labels == number).sum(axis=1)
        name = name_of(items, np.argsort(-periods, kind="stable")[: np.count_nonzero(periods)])
        every[number] = f"{name}, group {number}" if name in every.values() else name
    return every
