"""What is likely of a variable's effects before any outcome is seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import block_diag, csc_array

from finmine._core.arrays import Flags, Floats, Ints
from finmine.binning import Binned, NumericBins

# The typical size of each kind of term, in log odds. The data then move each term's own.
_INTERCEPT = 10.0
_RANK_TREND = 0.3
_VALUE_TREND = 0.2
_BEND = 0.1
_WALK = 0.6
_CATEGORY = 0.3
_SET_APART = 1.0


@dataclass(frozen=True, eq=False)
class Prior:
    """The effects of all bins are `basis @ coefficients`, and the coefficients are Gaussian.

    Each coefficient belongs to a `variable` (-1 for the intercept) and to a `term`. Those of one
    term share a variance, which is `typical` until the data say otherwise.
    """

    basis: csc_array
    variable: Ints
    term: Ints
    typical: Floats

    @classmethod
    def smooth(cls, variables: Sequence[Binned]) -> Self:
        """Neighbouring ranges are alike. Categories, special codes and gaps stand alone."""
        return cls._of([_terms(binned) for binned in variables])

    @classmethod
    def along_evidence(cls, variables: Sequence[Binned]) -> Self:
        """One all but free coefficient for each variable, on minus its weights of evidence."""
        return cls._of([[(-binned.woe[:, None], _INTERCEPT)] for binned in variables])

    @classmethod
    def _of(cls, variables: Sequence[list[tuple[Floats, float]]]) -> Self:
        variables = [[(np.ones((1, 1)), _INTERCEPT)], *variables]
        blocks = [np.hstack([columns for columns, _ in terms]) for terms in variables]
        terms = [term for terms in variables for term in terms]
        return cls(
            block_diag([csc_array(block) for block in blocks], format="csc"),
            np.repeat(np.arange(-1, len(blocks) - 1), [block.shape[1] for block in blocks]),
            np.repeat(np.arange(len(terms)), [columns.shape[1] for columns, _ in terms]),
            np.array([size**2 for _, size in terms]),
        )

    def keeping(self, kept: Flags) -> Self:
        """The prior with some coefficients only."""
        return replace(
            self, basis=self.basis[:, kept], variable=self.variable[kept], term=self.term[kept]
        )


def _terms(binned: Binned) -> list[tuple[Floats, float]]:
    """Each term's columns, as bins × coefficients, and its typical size."""
    bins, rows = binned.bins, binned.counts.sum(axis=1)
    alone, places = np.eye(len(bins))[:, rows > 0], np.flatnonzero(rows > 0)
    if not isinstance(bins, NumericBins):
        is_category = places <= bins.ordinary
        return [(alone[:, is_category], _CATEGORY), (alone[:, ~is_category], _SET_APART)]
    terms = [(alone[:, places >= bins.ordinary], _SET_APART)]
    if not bins.cuts or not rows[: bins.ordinary].any():
        return terms
    shares = rows[: bins.ordinary] / rows[: bins.ordinary].sum()
    ranks = _standard(np.arange(bins.ordinary), shares)
    steps = np.tri(bins.ordinary)[:, 1:] / np.sqrt(len(bins.cuts))
    curves = [(ranks, _RANK_TREND), (steps - shares @ steps, _WALK)]
    if len(bins.cuts) > 1:
        cuts = np.array(bins.cuts) / np.abs(bins.cuts).max()
        ends = np.concatenate([[2 * cuts[0] - cuts[1]], cuts, [2 * cuts[-1] - cuts[-2]]])
        curves.append((_standard(ends[:-1] + ends[1:], shares), _VALUE_TREND))
        curves.append((_standard(ranks[:, 0] ** 2, shares), _BEND))
    # A curve averages 0 over the ranges, and leaves the other bins at that average.
    below = np.eye(len(bins), bins.ordinary)
    return terms + [(below @ curve, size) for curve, size in curves]


def _standard(values: Floats | Ints, shares: Floats) -> Floats:
    """A column with mean 0 and variance 1 over the rows."""
    gaps = values - shares @ values
    spread = max(float(shares @ gaps**2) ** 0.5, 1e-9)
    return np.clip(gaps / spread, -10, 10)[:, None]  # a fixed cut may lie far beyond every row
