"""Each stage from series to nominal attributes, as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice, require_count
from finmine.envelopes._blocks import SIDES, aggregate, envelope
from finmine.envelopes._classifier import seed_of
from finmine.envelopes._essential import SCHEDULE, TOP, Autoassociator, nominalize


class _Stage(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings, and learn what there is to learn from rows × columns."""
        self._fit(validate_data(self, X, dtype=np.float64))
        return self

    def _fit(self, X: Floats) -> None:
        raise NotImplementedError

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


class Envelope(OneToOneFeatureMixin, _Stage):
    """Replace each value of series × time by the highest or lowest in its block of `m` steps.

    >>> Envelope(2, "lower").fit_transform([[1, 3, 2, 0, 5]]).tolist()
    [[1.0, 1.0, 0.0, 0.0, 5.0]]
    """

    def __init__(self, m: int = 4, side: str = "upper") -> None:
        self.m = m
        self.side = side

    def _fit(self, X: Floats) -> None:
        require_count("m", self.m)
        require_choice("side", self.side, SIDES)

    def transform(self, X: Any) -> Floats:
        """The step functions, in the shape of X."""
        return envelope(self._checked(X), self.m, self.side)


class Aggregation(ClassNamePrefixFeaturesOutMixin, _Stage):
    """Keep one value for each block of an envelope. A short last block stays if `keep_partial`.

    >>> Aggregation(2).fit_transform([[3, 3, 2, 2, 5]]).tolist()
    [[3.0, 2.0, 5.0]]
    """

    def __init__(self, m: int = 4, *, keep_partial: bool = True) -> None:
        self.m = m
        self.keep_partial = keep_partial

    def _fit(self, X: Floats) -> None:
        self._n_features_out = aggregate(X[:1], self.m, keep_partial=self.keep_partial).shape[1]
        if not self._n_features_out:
            raise InputError(f"The series are shorter than one block of {self.m}. Lower m.")

    def transform(self, X: Any) -> Floats:
        """Series × blocks."""
        return aggregate(self._checked(X), self.m, keep_partial=self.keep_partial)

    def inverse_transform(self, X: Any) -> Floats:
        """The step functions again."""
        check_is_fitted(self)
        return np.repeat(check_array(X), self.m, axis=1)[:, : self.n_features_in_]


class EssentialAttributes(ClassNamePrefixFeaturesOutMixin, _Stage):
    """Describe each row by the `q` hidden units, times 1,000, of a net that reproduces it.

    The inputs are divided by `divisor`, or else put between 0.25 and 0.75. Training ends after
    `epochs`, when it stalls, or once their mean squared error is under `tolerance`.

    >>> X = np.linspace(0, 1, 20)[:, None] * [10, 20, 30]
    >>> stage = EssentialAttributes(q=2).fit(X)
    >>> attributes = stage.transform(X)
    >>> attributes.shape, bool(abs(stage.inverse_transform(attributes) - X).mean() < 1)
    ((20, 2), True)
    """

    def __init__(
        self,
        q: int = 5,
        *,
        epochs: int = SCHEDULE.epochs,
        rate: float = SCHEDULE.rate,
        tolerance: float = 0.0,
        optimizer: Any = "adam",
        divisor: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.q = q
        self.epochs = epochs
        self.rate = rate
        self.tolerance = tolerance
        self.optimizer = optimizer
        self.divisor = divisor
        self.random_state = random_state

    def _fit(self, X: Floats) -> None:
        require_count("q", self.q)
        require_count("epochs", self.epochs)
        if not self.rate > 0 or not (self.divisor is None or self.divisor > 0):
            raise InputError("rate and divisor must be above 0.")
        names = ("epochs", "rate", "tolerance", "optimizer")
        schedule = replace(SCHEDULE, **{name: getattr(self, name) for name in names})
        seed = seed_of(self.random_state)
        self.coder_ = Autoassociator.fit(X, self.q, seed, schedule, self.divisor)
        self._n_features_out = self.q

    def transform(self, X: Any) -> Floats:
        """Rows × `q`, from 0 to 1,000."""
        rows = self._checked(X)
        return self.coder_.encode(rows)

    def inverse_transform(self, X: Any) -> Floats:
        """The reconstruction of the inputs from their attributes."""
        check_is_fitted(self)
        return self.coder_.decode(check_array(X))


class Nominalization(OneToOneFeatureMixin, _Stage):
    """Cut 0 to `top` into `levels` equal parts, and give each value the number of its part.

    >>> Nominalization().fit_transform([[100, 100.1, 950]]).tolist()
    [[1, 2, 10]]
    """

    def __init__(self, levels: int = 10, *, top: float = TOP) -> None:
        self.levels = levels
        self.top = top

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _fit(self, X: Floats) -> None:
        require_count("levels", self.levels)
        if not self.top > 0:
            raise InputError(f"top cannot be {self.top!r}. Give a number above 0.")

    def transform(self, X: Any) -> Ints:
        """Whole numbers from 1 to `levels`, in the shape of X."""
        return nominalize(self._checked(X), self.levels, self.top)
