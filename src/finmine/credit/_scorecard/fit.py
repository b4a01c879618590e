"""From a table to a card of whole points.

The joint method fits a smooth regression on fine bins, and takes the steps that come nearest to it.
The classic one regresses on weights of evidence. Both round their steps to points alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._tabular.columns import Column, EncodedTable
from finmine.binning import Binned, BinSearch, Constraint, best_partition, merged, spanned
from finmine.credit._scorecard.card import Card, Characteristic, Scale
from finmine.credit._scorecard.regression import (
    BinnedRows,
    Prior,
    Regression,
    SmoothEffects,
    smooth_effects,
)

_LEAST_INFORMATION = 0.02
# The regression's cost grows with the square of the variables, and the cube of their bins.
_MOST_VARIABLES = 60
_MOST_BINS = 2000
_SWEEPS = 3
# In units of χ². The smooth model is shrunk already, so these only weed out the trifling.
_STEP_PENALTY = 0.03
_TURN_PENALTY = 0.3


@dataclass(frozen=True, eq=False)
class _Steps:
    """An effect on the log odds of bad for each bin, and the `order` of the ordinary ones.

    Neighbours in that order that have the same effect belong together.
    """

    effects: Floats
    order: Ints


@dataclass(frozen=True, eq=False)
class _Candidate:
    binned: Binned
    values: Floats
    fixed: Constraint

    @property
    def is_wanted(self) -> bool:
        """A variable whose bins the analyst has fixed stays, useful or not."""
        return self.fixed.fixes_bins


@dataclass(frozen=True, eq=False, kw_only=True)
class CardFit:
    """One fit's table and limits. `dropped` gains the reason for each variable that is left out."""

    table: EncodedTable
    constraints: Sequence[Constraint]
    search: BinSearch
    scale: Scale
    dropped: dict[str, str] = field(default_factory=dict)

    def joint(self) -> Card:
        """Fit all variables together on fine bins, then take the nearest plain card."""
        candidates = self._candidates(self.search.fine_bins)
        fine, rows = [one.binned for one in candidates], self._rows(candidates)
        is_wanted = np.array([one.is_wanted for one in candidates], dtype=bool)
        smooth = smooth_effects(rows, Prior.smooth(fine), is_wanted)
        steps = _nearest_steps(
            smooth, rows.spans, fine, [one.fixed for one in candidates], self.search
        )
        return self._card(candidates, rows, steps)

    def classic(self, binning: str) -> Card:
        """Bin each variable alone, then regress on the weights of evidence."""
        candidates = []
        for one in self._candidates(partial(self.search.bins, method=binning)):
            if one.is_wanted or one.binned.iv >= _LEAST_INFORMATION:
                candidates.append(one)
            else:
                self.dropped[one.binned.name] = f"information value under {_LEAST_INFORMATION}"
        rows = self._rows(candidates)
        fit = Regression(rows, Prior.along_evidence([one.binned for one in candidates]))
        fit.converge(tolerance=1e-6)
        while fit.variables and fit.coefficients[1:].min() < 0:
            backward = fit.variables[fit.coefficients[1:].argmin()]
            reason = "beside the other variables, its points would run against its own bad rates"
            self.dropped[candidates[backward].binned.name] = reason
            fit.drop(backward)
            fit.converge(tolerance=1e-6)
        steps = {
            place: _Steps(fit.effects[rows.spans[place]], np.arange(one.binned.bins.ordinary))
            for place, one in enumerate(candidates)
            if place in fit.variables
        }
        return self._card(candidates, rows, steps)

    def _candidates(
        self, bin_column: Callable[[Column, Floats, Constraint], Binned]
    ) -> list[_Candidate]:
        """The variables that could have points: of very many, those that say most alone."""
        usable = []
        columns = zip(self.table.columns, self.table.values, self.constraints, strict=True)
        for column, values, fixed in columns:
            one = _Candidate(bin_column(column, values, fixed), values, fixed)
            bins, rows = one.binned.bins, one.binned.counts.sum(axis=1)
            filled = rows[: bins.ordinary + bins.column.is_categorical].sum()
            if np.count_nonzero(rows) < 2:
                self.dropped[one.binned.name] = "all its rows fall in one bin"
            elif 0 < filled < self.search.least and not one.is_wanted:
                self.dropped[one.binned.name] = "too few rows have a value to fill one bin"
            else:
                usable.append(one)
        ranked = sorted(usable, key=lambda one: (not one.is_wanted, -_association(one.binned)))
        sizes = np.cumsum([len(one.binned.bins) for one in ranked])
        for one in ranked[min(_MOST_VARIABLES, int((sizes <= _MOST_BINS).sum())) :]:
            if one.is_wanted:
                raise InputError(
                    f"A scorecard has at most {_MOST_VARIABLES} variables and {_MOST_BINS:,} "
                    "bins. Fix fewer cuts and groups."
                )
            self.dropped[one.binned.name] = "not among the strongest variables of a wide table"
        return [one for one in usable if one.binned.name not in self.dropped]

    def _rows(self, candidates: Sequence[_Candidate]) -> BinnedRows:
        columns = [(one.binned.bins, one.values) for one in candidates]
        return BinnedRows.of(columns, self.search.outcomes)

    def _card(
        self, candidates: Sequence[_Candidate], rows: BinnedRows, steps: dict[int, _Steps]
    ) -> Card:
        """Round to whole points about each variable's average, which a bin of no rows then gets."""
        characteristics, effects = [], np.zeros(rows.size)
        for place, one in enumerate(candidates):
            rounded = self._characteristic(one, steps[place]) if place in steps else None
            if rounded is None:
                self.dropped.setdefault(one.binned.name, "adds nothing to the other variables")
            else:
                characteristic, fine_points = rounded
                characteristics.append(characteristic)
                effects[rows.spans[place]] = -fine_points / self.scale.factor
        base = round(self.scale.even_score - self.scale.factor * rows.intercept(effects))
        characteristics.sort(key=lambda one: -one.spread)
        return Card(base, tuple(characteristics), self.scale)

    def _characteristic(self, one: _Candidate, steps: _Steps) -> tuple[Characteristic, Ints] | None:
        """The variable with equal neighbours merged, and the points of its fine bins."""
        rows, ordinary = one.binned.counts.sum(axis=1), one.binned.bins.ordinary
        gaps = np.average(steps.effects, weights=rows) - steps.effects
        points = np.rint(self.scale.factor * gaps * (rows > 0)).astype(np.int64)
        if len(filled := np.flatnonzero(rows[:ordinary])):
            # A fixed range that no row reached has the points of the nearest that one did.
            nearest = np.abs(filled - np.arange(ordinary)[:, None]).argmin(axis=1)
            points[:ordinary] = points[filled[nearest]]
        if one.is_wanted:
            return Characteristic(one.binned, points), points
        if not np.ptp(points[rows > 0]):
            return None
        starts = np.flatnonzero(np.diff(points[steps.order], prepend=np.nan))
        binned = merged(one.binned, steps.order, np.append(starts, ordinary))
        kept = np.concatenate([points[steps.order[starts]], points[ordinary:]])
        return Characteristic(binned, kept), points


def _association(binned: Binned) -> float:
    """How far the χ² of bins against outcomes exceeds chance, in standard deviations."""
    counts = binned.counts[binned.counts.any(axis=1)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = len(counts) - 1
    return float(((counts - expected) ** 2 / expected).sum() - freedom) / (2 * freedom) ** 0.5


def _nearest_steps(
    smooth: SmoothEffects,
    spans: Sequence[slice],
    fine: Sequence[Binned],
    fixed: Sequence[Constraint],
    search: BinSearch,
) -> dict[int, _Steps]:
    """The steps of each useful variable, by its place.

    Nearness is the Hessian's quadratic form, which approximates the divergence between the two
    models' predictions. Each variable in turn takes the steps that are exactly best given the
    others, so one makes up for what another's limits cannot express.
    """
    error, steps = np.zeros(len(smooth.effects)), dict[int, _Steps]()
    for _ in range(_SWEEPS):
        for place in smooth.useful:
            span = spans[place]
            error[span] = 0
            curvature = smooth.hessian.diagonal()[span] + 1e-9
            cross_terms = smooth.hessian[span] @ error
            wanted = smooth.effects[span] - cross_terms / curvature
            steps[place] = _best_steps(wanted, curvature, fine[place], fixed[place], search)
            error[span] = steps[place].effects - smooth.effects[span]
    return steps


def _best_steps(
    wanted: Floats, curvature: Floats, fine: Binned, fixed: Constraint, search: BinSearch
) -> _Steps:
    bins = fine.bins
    order, shape = np.arange(bins.ordinary), fixed.direction
    if fixed.groups is not None or not bins.ordinary:
        return _Steps(wanted, order)
    if bins.column.is_categorical:
        order, shape = np.argsort(wanted[order], kind="stable"), "increasing"
    sums = np.column_stack([curvature * wanted, curvature, fine.counts.sum(axis=1)])
    moment, mass, rows = np.moveaxis(spanned(sums[order]), -1, 0)
    level = moment / np.maximum(mass, 1e-12)
    gain, most = moment * level, None
    if not fixed.fixes_bins:
        gain = np.where(rows < search.least, -np.inf, gain - _STEP_PENALTY)
        most = search.room(fine)
    edges = best_partition(gain, level, shape, most)
    if shape == "auto":
        straight = best_partition(gain, level, "monotone", most)
        with_turn, without = (gain[some[:-1], some[1:]].sum() for some in (edges, straight))
        edges = edges if with_turn > without + _TURN_PENALTY else straight
    effects = wanted.copy()
    effects[order] = np.repeat(level[edges[:-1], edges[1:]], np.diff(edges))
    return _Steps(effects, order)
