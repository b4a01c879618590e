"""Placing newcomers in groups, by a vote of their nearest members."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.parallel import spans
from finmine._core.stored import State, stored_array
from finmine.cluster import FittedView, Grouping, Rows, as_rows
from finmine.neighbors import Neighbors, Votes, vote, weigh, winners_by_k
from finmine.prices import z_normalize

LISTED_NEIGHBORS = 5
_MOST_VOTERS, _USUAL_VOTERS = 20, 5
_WEIGHTS = "distance"
_CLOSEST = 3
_MARGIN = 0.1
_STANDARD_ERRORS = 3
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Placed:
    """For each newcomer: the group that won its vote, with what share, and its nearest members.

    `like_none` flags those that are not really like that group, or any other.
    """

    nearest: Ints
    shares: Floats
    like_none: Flags
    neighbors: Neighbors


@dataclass(frozen=True, eq=False)
class Placer:
    """The members' features and labels. Those labelled -1 have no vote.

    voters: how many of the nearest members vote, each weighing the inverse of its distance.
    limit: the remoteness beyond which a newcomer is like no group.
    """

    fitted: FittedView
    features: Rows
    labels: Ints
    voters: int
    limit: float

    @classmethod
    def of(cls, grouping: Grouping) -> Self:
        """Choose the number of voters and the limit by leaving out each member in turn."""
        labels = grouping.labels[grouping.sampled]
        rows, voters, limit = np.flatnonzero(labels >= 0), 1, 1.0
        if len(rows) > 1:
            distances = grouping.distances[np.ix_(rows, rows)]
            others = nearest_others(distances)
            voters = best_voters(others, labels[rows])
            means = distances.sum(axis=1) / (len(rows) - 1)
            usual = float(np.quantile(_remoteness(others, means), 0.99))
            limit = usual + _MARGIN * (1 - usual)
        return cls(grouping.fitted, grouping.features, labels, voters, limit)

    def place(self, data: Rows) -> Placed:
        """Place newcomers, given as the members were, with NaN on the steps that they lack."""
        has_groups = self.labels.max() >= 0
        rows = np.flatnonzero(self.labels >= (0 if has_groups else -1))
        blocks, means = [], []
        for block in spans(len(data), _BLOCK):
            distances = self.fitted.distances_from(data[block], self.features)[:, rows]
            blocks.append(nearest(distances, max(self.voters, LISTED_NEIGHBORS)))
            means.append(distances.mean(axis=1))
        indices, distances = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
        found = Neighbors(rows[indices], distances)
        if not has_groups:
            nowhere = np.full(len(data), -1)
            return Placed(nowhere, np.full(len(data), np.nan), nowhere < 0, found)
        votes = vote_of(found, self.labels, self.voters)
        if self.fitted.by == "returns":
            pairs = zip(self.fitted.transform(data), votes.winners, strict=True)
            like_none = [_moves_apart(own, self.features[self.labels == g]) for own, g in pairs]
        else:
            like_none = list(_remoteness(found, np.concatenate(means)) > self.limit)
        return Placed(votes.winners, votes.shares.max(axis=1), np.array(like_none), found)

    def to_state(self) -> State:
        """What a model file keeps. Features lie end to end, since their lengths may differ."""
        values = np.concatenate(list(self.features))
        return {
            "view": self.fitted.to_state(),
            "features": values.reshape(len(values), -1),
            "lengths": np.array([len(row) for row in self.features]),
            "labels": self.labels,
            "voters": self.voters,
            "limit": self.limit,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The placer that `to_state` described."""
        values = stored_array(state, "features", np.float64, None, None)
        lengths = stored_array(state, "lengths", np.int64, None, within=range(1, len(values) + 1))
        labels = stored_array(
            state, "labels", np.int64, len(lengths), within=range(-1, len(lengths))
        )
        if lengths.sum() != len(values) or not 1 <= state["voters"] <= len(labels):
            raise ValueError("its features or voters do not fit its members")
        values = values[:, 0] if values.shape[1] == 1 else values
        features = as_rows([values[start:end] for start, end in pairwise([0, *lengths.cumsum()])])
        fitted = FittedView.from_state(state["view"])
        return cls(fitted, features, labels, int(state["voters"]), float(state["limit"]))


def nearest(distances: Floats, count: int) -> Neighbors:
    """The `count` smallest of each row, or all of a shorter one.

    >>> nearest(np.array([[3.0, 1.0, 2.0]]), 2).indices.tolist()
    [[1, 2]]
    """
    count = min(count, distances.shape[1])
    columns = np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
    order = np.take_along_axis(distances, columns, axis=1).argsort(axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    return Neighbors(columns, np.take_along_axis(distances, columns, axis=1))


def nearest_others(distances: Floats) -> Neighbors:
    """For each of two or more members, as many of the nearest others as may vote."""
    apart = distances.copy()
    np.fill_diagonal(apart, np.inf)
    return nearest(apart, min(_MOST_VOTERS, len(apart) - 1))


def best_voters(others: Neighbors, labels: Ints) -> int:
    """The number of voters that puts most members back in their groups. Ties lean towards five."""
    weights = weigh(others.distances, _WEIGHTS)
    winners = winners_by_k(labels[others.indices], weights, labels.max() + 1)
    errors, counts = (winners != labels[:, None]).sum(axis=0), 1 + np.arange(winners.shape[1])
    return int(counts[np.lexsort((abs(counts - _USUAL_VOTERS), errors))[0]])


def vote_of(found: Neighbors, labels: Ints, voters: int) -> Votes:
    """The vote of the nearest `voters`, whose groups `labels` holds."""
    indices, distances = found.indices[:, :voters], found.distances[:, :voters]
    return vote(labels[indices], distances, labels.max() + 1, _WEIGHTS)


def _remoteness(found: Neighbors, means: Floats) -> Floats:
    """The distance to the closest members over that to all: near 1 if none is close.

    Unlike the distance itself, it does not grow with the number of days compared.
    """
    closest = found.distances[:, :_CLOSEST].mean(axis=1)
    return np.divide(closest, means, out=np.zeros_like(means), where=means > 0)


def _moves_apart(residuals: Floats, members: Floats) -> bool:
    """Whether a stock's tie to a group is within chance, and under a third of a member's."""
    days = np.isfinite(residuals)
    members = z_normalize(members[:, days])
    total = members.sum(axis=0)
    usual = np.median((members * z_normalize(total - members)).mean(axis=1))
    tie = (z_normalize(residuals[days]) * z_normalize(total)).mean()
    return bool(tie < min(_STANDARD_ERRORS / np.sqrt(days.sum()), usual / 3))
