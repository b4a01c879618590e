"""scikit-learn's logistic regression, for mixed tables, and kept as plain coefficients."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from finmine._core.arrays import Floats
from finmine._core.stored import State, stored_array
from finmine._tabular.columns import EncodedTable
from finmine._tabular.dense import DenseEncoder
from finmine._tabular.examples import TrainingTable
from finmine.credit._models.base import BinaryClassifier, thinned

# Enough to pin down the coefficients of any loan table, in a matrix of 160 MB.
_MOST_CELLS = 20_000_000


class Logistic(BinaryClassifier):
    """Ridge logistic regression, on normal scores and a flag for each category.

    Of a table with over 20 million such cells, it learns from a sample.

    Parameters
    ----------
    penalty : float, default=4.0
        The strength of the ridge, which is 1 / C in scikit-learn's terms.
    categorical : sequence of str or int, optional
        Columns of numbers that are really categories, by name or place.
    random_state : int or None, default=0
        Seeds the sample of a large table.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is bad.
    columns_ : Columns
        The name, kind and categories of each training column.

    References
    ----------
    le Cessie and van Houwelingen (1992). Ridge estimators in logistic regression. Applied
    Statistics 41(1), 191-201.

    Examples
    --------
    >>> loans = {"income": [10, 20, None, 40, 50, 900_000] * 5}
    >>> Logistic().fit(loans, [1, 1, 1, 0, 0, 0] * 5).predict({"income": [12, 55]}).tolist()
    [1, 0]
    """

    def __init__(
        self,
        penalty: float = 4.0,
        *,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.penalty = penalty
        self.categorical = categorical
        self.random_state = random_state

    def _learn(self, examples: TrainingTable) -> None:
        self._require_at_least(penalty=1e-9)
        self._dense = DenseEncoder.learn(examples.table, "rank")
        rng = np.random.default_rng(self.random_state)
        sample = thinned(examples, _MOST_CELLS // self._dense.width, rng)
        model = LogisticRegression(C=1 / self.penalty, solver="newton-cholesky", tol=1e-6)
        model.fit(self._dense.matrix(sample.table), sample.y, sample.weights)
        self._slopes, self._intercept = model.coef_[0].copy(), float(model.intercept_[0])

    def _log_odds(self, table: EncodedTable) -> Floats:
        return np.einsum("ij,j", self._dense.matrix(table), self._slopes) + self._intercept

    def _fitted_state(self) -> State:
        inputs = self._dense.to_state()
        return {"inputs": inputs, "slopes": self._slopes, "intercept": self._intercept}

    def _restore(self, state: State) -> None:
        self._dense = DenseEncoder.from_state(state["inputs"], self.columns_)
        self._slopes = stored_array(state, "slopes", np.float64, self._dense.width)
        self._intercept = float(state["intercept"])
