"""Carrying on from earlier groups: the same numbers, and no move without clear evidence.

Two runs a day apart differ mostly by luck: a tie in k-means, or one more eigenvalue over its limit.
So a stock changes group only if the fresh split moves it, and it is also clearly closer there.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine.metrics import confusion

ABSENT = -2

# Closeness to a group is how much nearer it is than the average series, as a share of what is usual
# for a member. Being in no group counts as one such level, and a move must gain the margin.
_NO_GROUP, _MARGIN = 0.25, 0.15
_WAVERING_K = 0.1  # the share by which the number of groups differs from day to day


@dataclass(frozen=True, eq=False)
class EarlierGroups:
    """The groups of an earlier run, in the order of today's rows.

    Parameters
    ----------
    numbers : ndarray of int
        Each row's group then, -1 for none, or `EarlierGroups.ABSENT` if the row is new.
    families : ndarray of int, optional
        Each row's family then.
    unused : int, default 0
        New groups are numbered from here, or from past the highest of the `numbers`.

    Examples
    --------
    >>> from finmine.cluster import View, group
    >>> series = [[1, 2, 3], [1, 2, 4], [1, 3, 4], [3, 2, 1], [4, 2, 1]]
    >>> earlier = EarlierGroups(np.array([7, 7, EarlierGroups.ABSENT, 3, 3]))
    >>> group(series, View("shape", k=2), earlier=earlier).numbers.tolist()
    [7, 7, 7, 3, 3]
    """

    ABSENT = ABSENT

    numbers: Ints
    families: Ints | None = None
    unused: int = 0


def continued(
    fresh: Ints,
    before: Ints,
    unused: int,
    sampled: Ints,
    matrix: Floats,
    distances_of: Callable[[Ints], Floats],
    *,
    is_k_given: bool,
) -> Ints:
    """Each item's number, from its `fresh` label and its number `before`.

    `matrix` is between the `sampled` items, and `distances_of` measures any items against those.
    """
    plain = renumbered(fresh, before, unused)
    disputed = np.flatnonzero((before != ABSENT) & (before != plain))
    if not len(disputed) or min(fresh.max(), before.max()) < 0:
        return plain
    grouped = np.flatnonzero(fresh[sampled] >= 0)
    own = _closeness(matrix, sampled, sampled, fresh)[grouped]
    usual = max(float(np.median(own[np.isfinite(own)])) if np.isfinite(own).any() else 0, 1e-12)
    distances = distances_of(disputed)

    def gains(numbers: Ints) -> Floats:
        new, old = (
            np.where(
                each[disputed] < 0,
                _NO_GROUP,
                np.nan_to_num(_closeness(distances, disputed, sampled, each) / usual),
            )
            for each in (numbers, before)
        )
        gain = np.zeros(len(fresh))
        gain[disputed] = new - old
        return gain

    proposed, must_go = _with_groups_settled(plain, before, gains(plain), is_k_given=is_k_given)
    goes = must_go | (before == ABSENT) | (gains(proposed) > _MARGIN)
    numbers = np.where(goes, proposed, before)
    names, sizes = np.unique(numbers, return_counts=True)
    is_left_alone = np.isin(numbers, names[(sizes == 1) & (names >= 0)])
    numbers[is_left_alone] = proposed[is_left_alone]
    kept = np.unique(numbers[numbers >= 0])
    is_sound = np.isin(kept, numbers[sampled]).all() and len(kept) > 0
    return numbers if is_sound and not (is_k_given and len(kept) != fresh.max() + 1) else plain


def _with_groups_settled(
    numbers: Ints, before: Ints, gains: Floats, *, is_k_given: bool
) -> tuple[Ints, Flags]:
    """Undo the new groups that may be luck, and flag the members of those that begin or end.

    A group begins if there are clearly more of them now, or if it draws on several and is clearly
    closer than they are. One ends if there are clearly fewer, and it no longer stands apart.
    """
    now, then = (set(each[each >= 0].tolist()) for each in (numbers, before))
    more, wavering = len(now) - len(then), int(_WAVERING_K * len(then))
    settled, must_go = numbers.copy(), np.zeros(len(numbers), dtype=np.bool_)
    for number in now - then:
        members = numbers == number
        sources, counts = np.unique(before[members], return_counts=True)
        source = sources[counts.argmax()]
        is_split_off = source >= 0 and 2 * counts.max() > members.sum()
        is_clear = source == ABSENT or (not is_split_off and np.median(gains[members]) > _MARGIN)
        if is_clear or more > (0 if is_k_given else wavering):
            must_go |= members
        else:
            settled[members] = source
    for number in then - now:
        members = before == number
        stands_apart = np.median(gains[members]) < -_MARGIN
        if (is_k_given and more < 0) or (more < -wavering and not stands_apart):
            must_go |= members
    return settled, must_go


def _closeness(distances: Floats, items: Ints, sampled: Ints, labels: Ints) -> Floats:
    """How much nearer each item is to the rest of its group than to all. NaN if it is alone."""
    is_other = items[:, None] != sampled
    is_companion = is_other & (labels[items, None] == labels[sampled])
    count = is_companion.sum(axis=1)
    to_group = distances.sum(axis=1, where=is_companion) / np.where(count, count, np.nan)
    return distances.mean(axis=1, where=is_other) - to_group


def continued_families(families: Ints, numbers: Ints, earlier: EarlierGroups) -> Ints:
    """A group that carries on stays in its family. A new one joins those that it is found with."""
    if earlier.families is None:
        return families
    matched = renumbered(families, earlier.families, earlier.families.max() + 1)
    stayed = (earlier.numbers == numbers) & (earlier.families >= 0) & (numbers >= 0)
    for number in np.unique(numbers[stayed]):
        matched[numbers == number] = earlier.families[stayed & (numbers == number)][0]
    return matched


def renumbered(labels: Ints, before: Ints, unused: int) -> Ints:
    """Labels that agree with `before` as far as they can. New groups count on from `unused`.

    >>> renumbered(np.array([0, 0, 1, 2, -1]), np.array([1, 1, 0, 1, 0]), 2).tolist()
    [1, 1, 0, 2, -1]
    """
    from scipy.optimize import linear_sum_assignment

    numbers, both = np.full(max(labels.max() + 1, 1), -1), (before >= 0) & (labels >= 0)
    if both.any():
        table = confusion(before[both], labels[both])
        old, new = linear_sum_assignment(table.counts, maximize=True)
        shared = table.counts[old, new] > 0
        numbers[table.groups[new[shared]]] = table.classes[old[shared]]
    numbers[numbers < 0] = max(unused, 0) + np.arange((numbers < 0).sum())
    return np.where(labels >= 0, numbers[labels.clip(0)], labels)
