"""How to offset one stock with another, or with a small basket of others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_count
from finmine._series import as_floats
from finmine.risk._steps import winsorized

_FEWEST_IN_COMMON = 10
_FEWEST_FOR_A_BASKET = 40
_EARLIER_SHARE = 0.75
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Hedge:
    """One stock against another.

    Attributes
    ----------
    ratio : float
        The value to sell for each unit of value held.
    tracking_error : float
        The yearly volatility that is left, on the steps that gave the ratio.
    """

    ratio: float
    tracking_error: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Basket:
    """A few stocks that track another. Each error is a yearly volatility on the later steps.

    Attributes
    ----------
    rows : ndarray of int
        The candidates in it, the largest first. They are chosen on all the steps.
    ratios : ndarray
        The value of each to sell for each unit of value held.
    tracking_error : float
        What was left by a basket that was chosen in the same way on the earlier steps alone.
    single_error : float
        What was left by the best single candidate of the earlier steps.
    unhedged_error : float
        The stock's own volatility.
    later_steps : int
        How many steps these were measured on: the last quarter.
    """

    rows: Ints
    ratios: Floats
    tracking_error: float
    single_error: float
    unhedged_error: float
    later_steps: int

    @property
    def helps(self) -> bool:
        """Whether it took away a fifth of the variance or more, on the later steps."""
        return self.tracking_error**2 <= 0.8 * self.unhedged_error**2


def hedge(returns: ArrayLike, other: ArrayLike, *, per_year: float = 252) -> Hedge | None:
    """The hedge of least variance, on the steps that both stocks have.

    Parameters
    ----------
    returns, other : array-like
        Simple returns of the stock that is held and of the one to sell, with NaN in the gaps.
    per_year : float, default 252
        The steps in a year.

    Returns
    -------
    Hedge or None
        None if they share under ten steps, or the other never moves.

    References
    ----------
    Ederington (1979). The hedging performance of the new futures markets. Journal of Finance 34(1),
    157-170.

    Examples
    --------
    >>> other = np.random.default_rng(0).normal(0, 0.01, 250)
    >>> found = hedge(1.5 * other, other)
    >>> round(found.ratio, 6), round(found.tracking_error, 6)
    (1.5, 0.0)
    """
    own, others = _aligned(returns, as_floats(other, "`other`")[None])
    both = np.isfinite(others[0])
    own, sold = own[both], others[0, both]
    if len(own) < _FEWEST_IN_COMMON or not np.ptp(sold):
        return None
    y, x = _for_fitting(own), _for_fitting(sold)
    ratio = float(x @ y / (x @ x))
    return Hedge(ratio, _yearly(own - ratio * sold, per_year))


def tracking_basket(
    returns: ArrayLike, candidates: ArrayLike, *, size: int = 5, per_year: float = 252
) -> Basket | None:
    """Choose a few candidates that together track a stock, and test that on later steps.

    Each round of forward selection adds the candidate that takes away most of what is left, for as
    long as that is more than the best of so many would by chance. No ratio is below zero.

    Parameters
    ----------
    returns : array-like
        The stock's simple returns, oldest first, with NaN in the gaps.
    candidates : array-like, stocks × steps
        Those of the others. One that lacks any of the stock's steps is passed over.
    size : int, default 5
        The most stocks in the basket.
    per_year : float, default 252
        The steps in a year.

    Returns
    -------
    Basket or None
        None if the stock has under 40 returns, or no candidate moves with it.

    Examples
    --------
    >>> others = np.random.default_rng(0).normal(0, 0.01, (30, 250))
    >>> basket = tracking_basket(0.7 * others[4] + 0.3 * others[9], others)
    >>> basket.rows.tolist(), basket.ratios.round(6).tolist()
    ([4, 9], [0.7, 0.3])
    """
    require_count("size", size)
    own, others = _aligned(returns, as_floats(candidates, "`candidates`"))
    usable = np.flatnonzero(np.isfinite(others).all(axis=1))
    if len(own) < _FEWEST_FOR_A_BASKET or not len(usable):
        return None
    others, split = others[usable], int(_EARLIER_SHARE * len(own))
    rows, ratios = _forward_selection(_for_fitting(own), _for_fitting(others), size)
    if not len(rows):
        return None
    earlier = _for_fitting(own[:split]), _for_fitting(others[:, :split])

    def later_error(most: int) -> float:
        chosen, sold = _forward_selection(*earlier, most)
        return _yearly(own[split:] - sold @ others[chosen, split:], per_year)

    order = np.argsort(-ratios)
    return Basket(
        rows=usable[rows[order]],
        ratios=ratios[order],
        tracking_error=later_error(size),
        single_error=later_error(1),
        unhedged_error=later_error(0),
        later_steps=len(own) - split,
    )


def _aligned(returns: ArrayLike, others: Floats) -> tuple[Floats, Floats]:
    """Both, on the steps that the first has."""
    own = as_floats(returns, "`returns`")
    if own.ndim != 1 or others.shape[1:] != own.shape:
        raise InputError("Give one stock's returns, and the others' on the same steps.")
    has = np.isfinite(own)
    return own[has], others[:, has]


def _for_fitting(returns: Floats) -> Floats:
    tamed = winsorized(returns)
    return tamed - tamed.mean(axis=-1, keepdims=True)


def _yearly(returns: Floats, per_year: float) -> float:
    return float(returns.std(ddof=1) * np.sqrt(per_year))


def _forward_selection(own: Floats, others: Floats, size: int) -> tuple[Ints, Floats]:
    """The rows of up to `size` others, and their ratios. Both inputs have a mean of zero."""
    from scipy.optimize import nnls

    # The risk inflation criterion of Foster and George (1994), as a share of what is left.
    by_chance = 2 * np.log(max(len(others), 2)) / len(own)
    squares = np.einsum("ij,ij->i", others, others)
    rows, ratios, left = np.empty(0, dtype=np.int64), np.empty(0), own
    for _ in range(size):
        basis = np.linalg.qr(others[rows].T).Q
        fresh = squares - ((others @ basis) ** 2).sum(axis=1)  # what the chosen do not span
        gains = np.maximum(others @ left, 0) ** 2 / np.where(
            fresh > _ROUNDING * squares, fresh, np.inf
        )
        if gains.max() <= max(by_chance * (left @ left), _ROUNDING * (own @ own)):
            break
        rows = np.append(rows, gains.argmax())
        ratios = nnls(others[rows].T, own)[0]
        rows, ratios = rows[ratios > 0], ratios[ratios > 0]
        left = own - ratios @ others[rows]
    return rows, ratios
