"""The groups of some items in one view."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import spans
from finmine._core.progress import stage
from finmine.cluster import Grouping, View, group, regroup
from finmine.studies._items.intake import FEWEST_STEPS
from finmine.studies._items.items import Items, whole_steps
from finmine.studies._market.placer import Placer

_BLOCK = 512


class TooFewToGroup(InputError):
    """Under two items have nearly every step."""


@dataclass(frozen=True, eq=False)
class Groups:
    """`grouping` is of the `members`, the rows of `items` that shape the groups.

    The rows in `late` lack too many steps for that, and are placed afterwards.
    """

    items: Items
    members: Ints
    late: Ints
    grouping: Grouping

    @property
    def by(self) -> str:
        """The name of the view."""
        return self.grouping.view.by

    @cached_property
    def sampled(self) -> Ints:
        """The members between which every distance is known: all, unless approximated."""
        return self.members[self.grouping.sampled]

    @cached_property
    def placer(self) -> Placer:
        """What puts other items into these groups."""
        return Placer.of(self.grouping)

    @cached_property
    def labels(self) -> Ints:
        """The group of every item, or -1."""
        labels = np.full(len(self.items), -1)
        labels[self.members] = self.grouping.labels
        if len(self.late) and self.grouping.k:
            labels[self.late] = self.placer.place(self.items.data(self.by, self.late)).nearest
        return labels

    @cached_property
    def silhouettes(self) -> Floats:
        """For every item. One that is no member has NaN."""
        silhouettes = np.full(len(self.items), np.nan)
        silhouettes[self.members] = self.grouping.silhouettes
        return silhouettes


def form_groups(items: Items, view: View, before: Groups | None = None) -> Groups:
    """Group the items that have nearly every step.

    `before` are groups of the same items, whose distances are reused if they are the right ones.
    """
    with stage(f"Grouping by {view.by}"):
        if before is not None and before.by == view.by and not before.grouping.approximation:
            return Groups(items, before.members, before.late, regroup(before.grouping, view))
        blocks = (items.data(view.by, rows) for rows in spans(len(items), _BLOCK))
        counts = [(whole_steps(row).sum(), len(row)) for block in blocks for row in block]
        steps, lengths = np.array(counts).reshape(-1, 2).T
        is_member = items.is_core & (steps == lengths)
        if is_member.sum() < 2:
            advice = ", choose a period that they share with --start and --end, or raise "
            raise TooFewToGroup(
                f"Grouping needs at least 2 {items.noun.many} with nearly every value, and the "
                f"input has {items.noun.count(is_member.sum())} like that. Add more"
                + ("." if items.dates is None or len(items) == 1 else f"{advice}--max-missing.")
            )
        late = np.flatnonzero(~is_member & (steps >= FEWEST_STEPS))
        members = np.flatnonzero(is_member)
        return Groups(items, members, late, group(items.data(view.by, members), view))


def form_each(items: Items, views: Iterable[View]) -> Iterator[Groups]:
    """Group in each view. Views that follow each other share their distances where they can."""
    groups = None
    for view in views:
        groups = form_groups(items, view, groups)
        yield groups
