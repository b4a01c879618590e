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
from finmine.envelopes._classifier import seed_of, unmasked
from finmine.envelopes._essential import (
    SCHEDULE,
    SIDES,
    TOP,
    Autoassociator,
    envelope,
    nominalize,
)


class _Stage(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings, and learn what there is to learn from rows × columns."""
        self._fit(validate_data(self, unmasked(X), dtype=np.float64))
        return self

    def _fit(self, X: Floats) -> None:
        raise NotImplementedError

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, unmasked(X), dtype=np.float64, reset=False)


class Envelope(OneToOneFeatureMixin, _Stage):
    """Replace each value of series × time by the highest or the lowest in its block of steps.

    Parameters
    ----------
    m : int, default=4
        The steps in a block. The last block may be shorter.
    side : {"upper", "lower"}, default="upper"
        Whether to take the highest value or the lowest.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.

    References
    ----------
    Krawczak and Szkatuła (2010). Reduction of dimensions of the time series.

    Examples
    --------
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
    """Keep one value for each block of an envelope.

    Parameters
    ----------
    m : int, default=4
        The steps in a block, as in the `Envelope` before it.
    keep_partial : bool, default=True
        Whether a last block of under `m` steps is kept.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.

    Examples
    --------
    >>> Aggregation(2).fit_transform([[3, 3, 2, 2, 5]]).tolist()
    [[3.0, 2.0, 5.0]]
    """

    def __init__(self, m: int = 4, *, keep_partial: bool = True) -> None:
        self.m = m
        self.keep_partial = keep_partial

    def _fit(self, X: Floats) -> None:
        require_count("m", self.m)
        self._n_features_out = self._aggregated(X[:1]).shape[1]
        if not self._n_features_out:
            raise InputError(f"The series are shorter than one block of {self.m}. Lower `m`.")

    def transform(self, X: Any) -> Floats:
        """Series × blocks."""
        return self._aggregated(self._checked(X))

    def inverse_transform(self, X: Any) -> Floats:
        """The step functions again."""
        check_is_fitted(self)
        return np.repeat(check_array(X), self.m, axis=1)[:, : self.n_features_in_]

    def _aggregated(self, X: Floats) -> Floats:
        stop = X.shape[1] if self.keep_partial else X.shape[1] // self.m * self.m
        return X[:, : stop : self.m].copy()


class EssentialAttributes(ClassNamePrefixFeaturesOutMixin, _Stage):
    """Describe each row by the hidden units, times 1,000, of a net that learns to reproduce it.

    The net learns from 1,000 rows at most, and stops early if its error stalls.

    Parameters
    ----------
    q : int, default=5
        The number of hidden units, and so of attributes.
    epochs : int, default=2000
        The most passes over the rows.
    rate : float, default=0.01
        The learning rate.
    tolerance : float, default=0.0
        Training ends once the mean squared error of the scaled inputs is below this.
    optimizer : {"adam", "momentum"}, default="adam"
        Adam, or gradient descent with momentum.
    divisor : float, optional
        What the inputs are divided by. By default they are scaled to lie from 0.25 to 0.75.
    random_state : int, RandomState or None, default=0
        The seed for the first weights and the batches.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.
    coder_ : Autoassociator
        The trained net, and the scaling of its inputs.

    References
    ----------
    Krawczak and Szkatuła (2010). Reduction of dimensions of the time series.

    Examples
    --------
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
            raise InputError("`rate` and `divisor` must be above 0.")
        schedule = replace(
            SCHEDULE,
            epochs=self.epochs,
            rate=self.rate,
            tolerance=self.tolerance,
            optimizer=self.optimizer,
        )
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
    """Cut a range from 0 into equal parts, and give each value the number of its part, from 1.

    Parameters
    ----------
    levels : int, default=10
        The number of parts. Each includes its upper end.
    top : float, default=1000
        The end of the range.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.

    Examples
    --------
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
            raise InputError(f"`top` cannot be {self.top!r}. Give a number above 0.")

    def transform(self, X: Any) -> Ints:
        """Whole numbers from 1 to `levels`, in the shape of X."""
        return nominalize(self._checked(X), self.levels, self.top)
