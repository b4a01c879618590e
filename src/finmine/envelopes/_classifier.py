"""The scikit-learn classifiers of series: the readable one, and the accurate one."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from finmine._core.arrays import Floats
from finmine._core.parallel import workers
from finmine._series import as_floats, pack
from finmine._tabular.estimator import class_labels
from finmine.envelopes._ensemble import SeriesEnsemble
from finmine.envelopes._series_rules import RuleParams
from finmine.rules import RulePredictions


class _SeriesClassifier(ClassifierMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _series(self, X: Any, *, reset: bool) -> Any:
        """X, checked as scikit-learn does, unless it is a list of series that differ in length."""
        is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
        if not (is_list and all(np.ndim(item) for item in X)):
            return validate_data(self, unmasked(X), reset=reset, allow_nd=True, dtype=np.float64)
        series = pack(X)
        if not series.is_ragged:
            return validate_data(self, series.to_array(), reset=reset, allow_nd=True)
        for name in ("n_features_in_", "feature_names_in_"):
            if reset and hasattr(self, name):
                delattr(self, name)
        return series


class EnvelopeClassifier(_SeriesClassifier):
    """A few IF-THEN rules that tell classes of series apart. `print` shows them.

    X is series × time, series × time × variables, or a list of series of unequal lengths, which
    are stretched to the median length. The first rule that holds decides, or else the nearest.

    Parameters
    ----------
    attributes : {"envelopes", "essential"}, default="envelopes"
        What the rules test. "envelopes" is the high, low, range, mean and course of blocks of
        steps, their changes, and `shapes`. "essential" is the levels of a few attributes that a
        net finds in the envelopes.
    envelope : {"upper", "lower", "both"}, default="both"
        Whether to use the highs of the blocks, their lows, or both.
    m : int, optional
        The steps in a block. By default "envelopes" takes every scale from 1 to 32 blocks, and
        "essential" chooses by leave-one-out.
    q : int, optional
        The number of essential attributes. By default it is chosen by leave-one-out.
    conditions : {"interval", "equality"}, optional
        The form of a condition. The default is "interval", and for "essential" it is "equality".
    consistent : bool, optional
        Whether a rule may cover no series of another class. That is the default for "essential"
        without `max_rules`. Otherwise the rules tolerate noise.
    max_rules : int, optional
        The most rules that tolerate noise. The default is 12, or one and a half for each class if
        that is more.
    shapes : bool, optional
        Whether a condition may say that a series somewhere looks like a stretch of a training
        series. That is the default for "envelopes", unless `envelope` or `m` narrows them.
    random_state : int, RandomState or None, default=0
        The seed for the trees that screen the conditions, and for the net.
    n_jobs : int, optional
        The number of threads. By default every core is used.

    Attributes
    ----------
    model_ : SeriesRules
        The fitted model, which `studies.rules` also learns and saves.
    rules_ : RuleSet
        The rules, with the training series that each covers.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.
    m_, q_ : int or None
        The steps in a block and the number of essential attributes that were used, if any.

    Examples
    --------
    >>> X = np.array([[1, 1, 1, 1], [2, 2, 2, 2], [1, 1, 8, 8], [2, 2, 9, 9]] * 5)
    >>> model = EnvelopeClassifier(envelope="upper", m=4).fit(X, ["flat", "flat", "up", "up"] * 5)
    >>> print(model)
    1. IF the high of steps 1-4 is above 5 THEN up  (10 of 10)
    2. IF the high of steps 1-4 is at most 5 THEN flat  (10 of 10)
    The first rule that holds decides. If none does, the nearest.
    """

    def __init__(
        self,
        attributes: str = "envelopes",
        *,
        envelope: str = "both",
        m: int | None = None,
        q: int | None = None,
        conditions: str | None = None,
        consistent: bool | None = None,
        max_rules: int | None = None,
        shapes: bool | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.attributes = attributes
        self.envelope = envelope
        self.m = m
        self.q = q
        self.conditions = conditions
        self.consistent = consistent
        self.max_rules = max_rules
        self.shapes = shapes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `rules_`. With essential attributes, `m_` and `q_` are the sizes that were used."""
        settings = self.get_params()
        n_jobs, seed = settings.pop("n_jobs"), seed_of(settings.pop("random_state"))
        params = RuleParams(**settings, seed=seed)
        series, labels = self._series(X, reset=True), class_labels(y)
        with workers(n_jobs):
            self.model_ = params.learn(series, labels)
        self.classes_, self.rules_ = self.model_.classes, self.model_.nearest.rule_set
        self.m_ = getattr(self.model_.attributes, "m", self.m)
        self.q_ = len(self.model_.attributes) if params.is_essential else None
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each series."""
        labels = self._decide(X).labels
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Floats:
        """Series × `classes_`, from the training series that each one's rule covers."""
        return self._decide(X).probabilities

    def explain(self, X: Any) -> pl.DataFrame:
        """Each series' `prediction`, its `rule_number`, and whether that rule `covered` it."""
        predictions = self._decide(X)
        return self.model_.nearest.explained(predictions)

    def __str__(self) -> str:
        return str(self.model_) if hasattr(self, "model_") else repr(self)

    def _decide(self, X: Any) -> RulePredictions:
        check_is_fitted(self)
        return self.model_.decide(self._series(X, reset=False))


class ShapeEnsemble(_SeriesClassifier):
    """An accurate classifier of series, with calibrated probabilities. It gives no reasons.

    Extra trees read the measures and shapes that rules can test, with those of the series'
    spectra and moves. A ridge classifier reads all of those and some 8,000 convolution features.
    Their scores are averaged, and calibrated on series that each of them held out.

    X is series × time, series × time × variables, or a list of series of unequal lengths, which
    are stretched to the median length. There may be up to 50,000 series to learn from.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The seed for the features and the trees.
    n_jobs : int, optional
        The number of threads. By default every core is used.

    Attributes
    ----------
    model_ : SeriesEnsemble
        The fitted model, which `studies.rules` also learns, and saves without pickle.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.

    References
    ----------
    Dempster, Schmidt and Webb (2021). MiniRocket: a very fast (almost) deterministic transform
    for time series classification. KDD 2021.

    Tan, Dempster, Bergmeir and Webb (2022). MultiRocket: multiple pooling operators and
    transformations for fast and effective time series classification. Data Mining and Knowledge
    Discovery 36.

    Examples
    --------
    >>> from finmine.datasets import make_control_charts
    >>> X, y = make_control_charts(240)
    >>> ShapeEnsemble().fit(X[:120], y[:120]).score(X[120:], y[120:]) > 0.95
    True
    """

    def __init__(self, *, random_state: Any = 0, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `model_`."""
        series, labels = self._series(X, reset=True), class_labels(y)
        with workers(self.n_jobs):
            self.model_ = SeriesEnsemble.fit(series, labels, seed_of(self.random_state))
        self.classes_ = self.model_.classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each series."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> Floats:
        """Series × `classes_`."""
        check_is_fitted(self)
        with workers(self.n_jobs):
            return self.model_.probabilities(self._series(X, reset=False))


def unmasked(X: Any) -> Any:
    """A masked value as NaN, since scikit-learn would read the number under the mask."""
    return as_floats(X, "X") if np.ma.isMaskedArray(X) else X


def seed_of(random_state: Any) -> int:
    """A seed from any of the forms that scikit-learn allows."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
