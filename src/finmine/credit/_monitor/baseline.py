"""What a model remembers of training, to set new borrowers beside. No single borrower is kept."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import Column, Columns, EncodedTable
from finmine.binning import NumericBins
from finmine.credit._monitor.fingerprint import Fingerprint
from finmine.credit._monitor.psi import SCORE, Profile, Shift, score_profile
from finmine.credit._monitor.scores import ScoreCounts
from finmine.credit._scorecard.card import Scale
from finmine.metrics import effective_size

# Low scores count as left out of a file when it has under this share of those to expect.
_MOSTLY_ABSENT = 0.25


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingVariable:
    """One predictor in training. A model file of release 0.1.0 has only the `profile`.

    `by_score` splits the profile's counts by band of the score. `unseen` is the share of cells
    that were too rare to keep as a category. A number outside `span` is far from any of training.
    """

    profile: Profile
    by_score: Floats | None = None
    unseen: float = 0.0
    span: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def of(
        cls,
        column: Column,
        values: Floats,
        weights: Floats,
        special: Sequence[float],
        scored: Ints,
        bands: Ints,
    ) -> Self:
        """Sum up encoded values. The rows `scored` lie in these `bands` of the score."""
        profile = Profile.of(column, values, None if (weights == 1).all() else weights, special)
        size = len(profile.bins)
        cells = bands * size + profile.bins.codes(values[scored])
        counts = np.bincount(cells, weights[scored], (bands.max() + 1) * size)
        by_score = counts.astype(np.float64).reshape(-1, size)
        if column.is_categorical:
            unseen = float(np.average(values == column.unseen_code, weights=weights))
            return cls(profile=profile, by_score=by_score, unseen=unseen)
        return cls(profile=profile, by_score=by_score, span=_wide_span(values))

    @property
    def name(self) -> str:
        return self.profile.column.name

    def gaps(self, values: Floats) -> Flags:
        """Which cells say nothing: the missing, the unseen, and special codes."""
        bins = self.profile.bins
        if isinstance(bins, NumericBins):
            return np.isnan(values) | np.isin(values, bins.special)
        return np.isnan(values) | (values == bins.column.unseen_code)

    @property
    def gap_share(self) -> float:
        """The share of `gaps` in training."""
        bins, counts = self.profile.bins, self.profile.counts
        first = bins.ordinary if isinstance(bins, NumericBins) else bins.missing
        return float(counts[first:].sum() / counts.sum()) + self.unseen

    def never_met(self, values: Floats) -> Flags:
        """Which of the cells that the model can read are of a sort that training did not have."""
        bins, counts = self.profile.bins, self.profile.counts
        is_new = np.isnan(values) & (counts[bins.missing] == 0)
        if not isinstance(bins, NumericBins):
            return is_new
        absent = [code for at, code in enumerate(bins.special, bins.ordinary) if not counts[at]]
        is_far = (values < self.span[0]) | (values > self.span[1])
        return is_new | np.isin(values, absent) | is_far

    def to_state(self) -> State:
        state = {**self.profile.to_state(), "unseen": self.unseen}
        if self.by_score is not None:
            state["by_score"] = self.by_score.tolist()
        if all(map(math.isfinite, self.span)):
            state["span"] = list(self.span)
        return state

    @classmethod
    def from_state(cls, state: State, column: Column) -> Self:
        profile, by_score = Profile.from_state(state, column), None
        if "by_score" in state:
            by_score = stored_array(state, "by_score", np.float64, None, len(profile.bins))
        low, high = map(float, state.get("span", cls.span))
        unseen = float(state.get("unseen", 0))
        return cls(profile=profile, by_score=by_score, unseen=unseen, span=(low, high))


def _wide_span(values: Floats) -> tuple[float, float]:
    """The range, widened by its own width at each end, and rounded so that it quotes nobody."""
    known = values[~np.isnan(values)]
    width = float(known.max()) - float(known.min()) if len(known) else 0.0
    if not 1e-300 < width < 1e300:
        return TrainingVariable.span
    step = 10.0 ** (math.floor(math.log10(width)) - 1)
    low, high = known.min() - width, known.max() + width
    return math.floor(low / step) * step, math.ceil(high / step) * step


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline:
    """Each variable and the score in training, and the `held_out` rows with their outcomes.

    `scores` are the profiles of the held-out scores and of the model's own. `rows` is the training
    table's effective size, and `named` is false if it was a bare array.
    """

    variables: tuple[TrainingVariable, ...]
    scores: tuple[Profile, ...]
    held_out: ScoreCounts
    rows: float
    named: bool
    fingerprint: Fingerprint | None = None

    @classmethod
    def of(
        cls,
        table: EncodedTable,
        weights: Floats,
        *,
        used: Sequence[str],
        special: Sequence[Sequence[float]],
        scored: Ints,
        own_scores: Ints,
        held_out: ScoreCounts,
    ) -> Self:
        """Sum up a training table, of which the model gave the rows `scored` their `own_scores`."""
        own = score_profile(own_scores, weights[scored], effective_size(weights[scored]))
        bands = own.bins.codes(own_scores.astype(np.float64))
        columns = zip(table.columns, table.values, special, strict=True)
        return cls(
            variables=tuple(
                TrainingVariable.of(column, values, weights, codes, scored, bands)
                for column, values, codes in columns
            ),
            scores=(score_profile(held_out.scores, held_out.weights, held_out.effective_rows), own),
            held_out=held_out,
            rows=effective_size(weights),
            named=table.columns.named,
            fingerprint=Fingerprint.of(table, used),
        )

    @property
    def columns(self) -> Columns:
        """Every predictor of training, whether the model uses it or not."""
        return Columns(tuple(one.profile.column for one in self.variables), self.named)

    def never_met(self, table: EncodedTable, used: Collection[str]) -> pl.Series:
        """For each row, the variables in use whose cell training never met, as "job; age"."""
        names = []
        for one in self.variables:
            if one.name in used:
                place = table.columns.names.index(one.name)
                is_new = table.unknown[place] | one.never_met(table.values[place])
                if is_new.any():
                    names.append(pl.when(pl.Series(is_new)).then(pl.lit(one.name)))
        if not names:
            return pl.repeat(None, len(table), dtype=pl.String, eager=True).alias("unseen")
        joined = pl.concat_str(names, separator="; ", ignore_nulls=True).replace("", None)
        return pl.select(unseen=joined).to_series()

    def score_shift(self, now: ScoreCounts) -> Shift:
        """The smaller of the shifts from the held-out scores and from the model's own.

        Either alone raises false alarms. A flexible model is surer of its training rows than of
        any others, and the held-out scores of a small tree come from other trees' leaves.
        """
        shifts = [
            profile.shift(
                profile.count(now.scores, now.weights), profile.counts.sum(), now.effective_rows
            )
            for profile in self.scores
        ]
        return min(shifts, key=lambda shift: shift.psi)

    def like(self, now: ScoreCounts, lowest_approved: int) -> tuple[Self, int | None]:
        """The baseline for these borrowers, and the score under which it leaves training out.

        A book of granted loans lacks the low scores, and is no less healthy for that. Training is
        cut likewise if that alone accounts for the scores.
        """
        if self.score_shift(now).has_drifted:
            for floor, kept in self._floors(now, lowest_approved):
                booked = self._thinned(floor, kept)
                if not booked.score_shift(now).has_drifted:
                    return booked, floor
        return self, None

    def _floors(self, now: ScoreCounts, lowest_approved: int) -> Iterator[tuple[int, float]]:
        """Scores under which most borrowers are absent, with the share that is left."""
        for floor in (int(now.scores.min()), lowest_approved):
            below_now, below_then = now.share_below(floor), self.held_out.share_below(floor)
            if below_now < 1 and 0 < below_then < 1:
                kept = below_now / (1 - below_now) * (1 - below_then) / below_then
                if kept < _MOSTLY_ABSENT:
                    yield floor, kept

    def _thinned(self, floor: int, kept: float) -> Self:
        """Training with only the share `kept` of the borrowers under a score."""
        scores, weights = self.held_out.scores, self.held_out.weights
        left = np.where(scores < floor, kept, 1.0)

        def shares_left(profile: Profile) -> Floats:
            whole = profile.count(scores, weights)
            is_above = np.arange(len(whole)) >= profile.bins.codes(np.array([floor + 0.0]))
            shares = np.where(is_above, 1.0, kept)
            return np.divide(profile.count(scores, weights * left), whole, shares, where=whole > 0)

        by_band, variables = shares_left(self.scores[-1]), []
        for one in self.variables:
            counts = one.profile.counts
            if one.by_score is not None:
                counts = by_band[: len(one.by_score)] @ one.by_score
            variables.append(replace(one, profile=replace(one.profile, counts=counts)))
        return replace(
            self,
            variables=tuple(variables),
            scores=tuple(replace(one, counts=one.counts * shares_left(one)) for one in self.scores),
            rows=self.rows * float(np.average(left, weights=weights)),
        )

    def reanchored(self, points: int, scale: Scale) -> Self:
        """The baseline once every score gains `points`, and the odds of good change to match."""
        profiles = []
        for profile in self.scores:
            assert isinstance(profile.bins, NumericBins)
            cuts = tuple(cut + points for cut in profile.bins.cuts)
            profiles.append(replace(profile, bins=replace(profile.bins, cuts=cuts)))
        held_out = self.held_out.reanchored(points, scale)
        return replace(self, scores=tuple(profiles), held_out=held_out)

    def to_state(self) -> State:
        return {
            "columns": self.columns.to_state(),
            "variables": [one.to_state() for one in self.variables],
            "scores": [profile.to_state() for profile in self.scores],
            "held_out": self.held_out.to_state(),
            "rows": self.rows,
            "fingerprint": self.fingerprint.to_state() if self.fingerprint else None,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns, fingerprint = Columns.from_state(state["columns"]), state.get("fingerprint")
        stored = zip(state["variables"], columns, strict=True)
        return cls(
            variables=tuple(TrainingVariable.from_state(one, column) for one, column in stored),
            scores=tuple(Profile.from_state(profile, SCORE) for profile in state["scores"]),
            held_out=ScoreCounts.from_state(state["held_out"]),
            rows=float(state["rows"]),
            named=columns.named,
            fingerprint=Fingerprint.from_state(fingerprint) if fingerprint else None,
        )
