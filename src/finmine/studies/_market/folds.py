"""How often a newcomer would be placed in the wrong group, by cross-validation."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.parallel import parallel_map
from finmine.cluster import Grouping, threads_within
from finmine.metrics import confusion
from finmine.studies._market.placer import best_voters, nearest, nearest_others, vote_of

FOLDS = 10
_FEWEST_IN_A_GROUP = 3  # on average: holding one out of a pair leaves no group to place it in


@dataclass(frozen=True)
class PlacementError:
    """The shares of `scored` members that were misplaced when held out, over some `folds`.

    regrouped: when the groups are formed again without them. This is the honest figure.
    fixed_groups: when the others keep their groups, which the held-out ones helped to form.
    baseline: when each is put in the largest group.
    """

    regrouped: float
    fixed_groups: float
    baseline: float
    scored: int
    folds: int


def placement_error(grouping: Grouping) -> PlacementError | None:
    """Hold out each tenth of the grouped members. None with one group, or too few members.

    Every fold works on the grouping's own distances, and chooses its own number of voters.
    """
    labels, silhouettes = grouping.labels[grouping.sampled], grouping.silhouettes[grouping.sampled]
    rows = np.flatnonzero(labels >= 0)
    count = min(FOLDS, len(rows))
    if grouping.k < 2 or len(rows) < _FEWEST_IN_A_GROUP * grouping.k:
        return None
    # Dealt from an order that the data decides, so that the order of the rows changes nothing.
    rows = rows[np.lexsort((grouping.distances.max(axis=1)[rows], silhouettes[rows]))]
    fold = np.random.default_rng(grouping.view.seed).permutation(len(rows)) % count
    splits = [(rows[fold != each], rows[fold == each]) for each in range(count)]
    threads, description = threads_within(grouping.view, len(rows)), "Placing held-out members"
    misplaced = parallel_map(_misplaced, splits, grouping, n_jobs=threads, description=description)
    regrouped, fixed_groups = np.sum(list(misplaced), axis=0) / len(rows)
    baseline = 1 - np.bincount(labels[rows]).max() / len(rows)
    return PlacementError(regrouped, fixed_groups, baseline, len(rows), count)


def _misplaced(split: tuple[Ints, Ints], grouping: Grouping) -> list[int]:
    """The errors with new groups, then with the old. A new group counts as most of its members."""
    kept, held_out = split
    rows, truth = grouping.sampled[kept], grouping.labels[grouping.sampled[held_out]]
    old, new = grouping.labels[rows], grouping.split(grouping.k, rows)[rows]
    others = nearest_others(grouping.distances[np.ix_(kept, kept)])
    found = nearest(grouping.distances[np.ix_(held_out, kept)], others.indices.shape[1])
    in_new, in_old = (
        vote_of(found, labels, best_voters(others, labels)).winners for labels in (new, old)
    )
    overlap = confusion(old, new)
    names = overlap.classes[overlap.counts.argmax(axis=0)]
    return [int((placed != truth).sum()) for placed in (names[in_new], in_old)]
