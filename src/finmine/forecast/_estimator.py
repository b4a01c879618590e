"""scikit-learn's conventions for a forecaster, without the time that it takes to import."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError, require_count
from finmine.forecast._series import as_series

_HELD_OUT = 5  # steps


@dataclass(eq=False)
class Estimator:
    """A dataclass of settings, which is fitted to series × time."""

    def fit(self, Y: Any, y: None = None) -> Self:
        """Fit every row."""
        raise NotImplementedError

    def predict(self, Y: Any = None, horizon: int = 1, **fitting: Any) -> Floats:
        """`predict(h)` gives the next h values of each fitted series: series × h.

        `predict(Y, horizon=h)` forecasts other series with the same settings, as a `Pipeline` asks.

        >>> from finmine.forecast import Drift
        >>> model = Drift().fit([[1, 2, 3]])
        >>> model.predict(2).tolist(), model.predict([[9, 8, 7]], horizon=2).tolist()
        ([[4.0, 5.0]], [[6.0, 5.0]])
        """
        self._require_fitted()
        steps: Any = Y if np.isscalar(Y) else horizon
        require_count("horizon", steps, most=10_000)
        is_fitted = Y is None or np.isscalar(Y)
        return (self if is_fitted else replace(self).fit(Y, **fitting))._predict(steps)

    def score(self, Y: Any, y: None = None) -> float:
        """Minus the mean absolute error on the last 5 steps of `Y`, forecast from those before."""
        values = as_series(Y)
        steps = min(_HELD_OUT, values.shape[1] // 2)
        misses = self.predict(values[:, :-steps], steps) - values[:, -steps:]
        return -float(np.nanmean(np.abs(misses)))

    def _predict(self, horizon: int) -> Floats:
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change some settings."""
        for name in params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no setting {name!r}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(allow_nan=True))

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"Call fit on this {type(self).__name__} first.")
