"""Nets that classify the rows of a mixed table."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.parallel import parallel_map, spans
from finmine._core.stored import State
from finmine._tabular.columns import EncodedTable
from finmine._tabular.dense import DenseEncoder
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable
from finmine._tabular.folds import stratified_holdout
from finmine.neural._net import Activation, Net, TrainingSchedule, train

_LEAST_ROWS_TO_HOLD_OUT = 200
_MANY_ROWS = 2_000
_PENALTY_ROWS = 8.0
"""The weights' penalty is this over the number of rows, as under a fixed Gaussian prior."""


class _NetClassifier(TableClassifier):
    hidden: Sequence[int]
    rate: float
    max_epochs: int
    random_state: int | None
    net_: Net

    def _units(self) -> tuple[Activation, int]:
        """The activation of the hidden units, and the linear maps that each has."""
        raise NotImplementedError

    def _fit(self, examples: TrainingTable) -> None:
        self._require_at_least(rate=0, max_epochs=1)
        hidden = np.atleast_1d(self.hidden).tolist()
        if not all(isinstance(size, int) and size > 0 for size in hidden):
            raise InputError(f"`hidden` cannot be {self.hidden!r}. Give sizes such as (32, 16).")
        self._dense, X = examples.prepared("net inputs", lambda: _inputs(examples.table))
        order, weights = examples.commonest_first, examples.weights
        activation, pieces = self._units()
        rng = np.random.default_rng(self.random_state)
        net = Net.random([X.shape[1], *hidden, len(order)], activation, "softmax", rng, pieces)
        net.layers[-1][:, -1] = np.log(examples.class_weights[order] / weights.sum() + 1e-9)
        rows = int(np.count_nonzero(weights))
        batch = int(np.clip(rows // 16, 32, 256))
        slowness = 4 if activation == "sigmoid" else 1  # its slope is at most a quarter
        schedule = TrainingSchedule(
            epochs=self.max_epochs,
            rate=self.rate,
            decay=min(0.5, rows / batch / 200),
            batch=batch,
            penalty=min(0.01, _PENALTY_ROWS / rows) / slowness**2,
            tolerance=0.001,
            patience=slowness * max(4, 200 * batch // rows),
        )
        Y = examples.y[:, None] == order
        held_out = _held_out(examples, self.random_state)
        # A block of the map has one BLAS thread, so the sums never depend on the machine's cores.
        (self.net_,) = parallel_map(
            lambda net: train(net, X, Y, schedule, weights=weights, held_out=held_out, seed=rng),
            [net],
            n_jobs=1,
        )

    def _probabilities(self, table: EncodedTable) -> Floats:
        out = np.empty((len(table), len(self.classes_)))
        for span in spans(len(table), 8192):
            block = EncodedTable(table.columns, table.values[:, span], table.unknown[:, span])
            out[span, self._tie_order] = self.net_.predict(self._dense.matrix(block))
        return out

    def _fitted_state(self) -> State:
        return {"inputs": self._dense.to_state(), "net": self.net_.to_state()}

    def _restore(self, state: State) -> None:
        self._dense = DenseEncoder.from_state(state["inputs"], self.columns_)
        self.net_ = Net.from_state(state["net"])
        if (self.net_.sizes[0], self.net_.sizes[-1]) != (self._dense.width, len(self.classes_)):
            raise ValueError("the net does not fit its columns and classes")


class NeuralNet(_NetClassifier):
    """A feed-forward net, trained by back-propagation.

    Numbers enter as normal scores and categories as flags, so the table needs no preparing.
    Training runs on one thread. With 200 rows or more, it stops when the loss on a held-out part
    of them stops falling.

    Parameters
    ----------
    hidden : sequence of int, default=(32, 16, 8)
        The number of units in each hidden layer.
    activation : {"relu", "sigmoid"}, default="relu"
        The function of the hidden units.
    rate : float, default=0.01
        Adam's learning rate in the first epoch. It then decays.
    max_epochs : int, default=500
        The most passes over the rows.
    categorical : sequence of str or int, optional
        The columns of numbers that are really categories, by name or by position.
    random_state : int or None, default=0
        The seed for the first weights, the held-out rows and the batches.

    Attributes
    ----------
    net_ : Net
        The weights of each layer.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.
    columns_ : Columns
        The name, the type and the categories of each training column.

    References
    ----------
    Rumelhart, Hinton and Williams (1986). Learning representations by back-propagating errors.
    Nature 323, 533-536.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> NeuralNet().fit(X, X[:, 0] * X[:, 1] > 0).predict([[1, 1], [1, -1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        hidden: Sequence[int] = (32, 16, 8),
        *,
        activation: Literal["relu", "sigmoid"] = "relu",
        rate: float = 0.01,
        max_epochs: int = 500,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.rate = rate
        self.max_epochs = max_epochs
        self.categorical = categorical
        self.random_state = random_state

    def _units(self) -> tuple[Activation, int]:
        require_choice("activation", self.activation, ("relu", "sigmoid"))
        return self.activation, 1


class MaxoutNet(_NetClassifier):
    """A feed-forward net whose hidden units each give the largest of several linear maps.

    Numbers enter as normal scores and categories as flags, so the table needs no preparing.
    Training runs on one thread. With 200 rows or more, it stops when the loss on a held-out part
    of them stops falling.

    Parameters
    ----------
    hidden : sequence of int, default=(24, 12)
        The number of units in each hidden layer.
    pieces : int, default=2
        The number of linear maps in each unit.
    rate : float, default=0.01
        Adam's learning rate in the first epoch. It then decays.
    max_epochs : int, default=500
        The most passes over the rows.
    categorical : sequence of str or int, optional
        The columns of numbers that are really categories, by name or by position.
    random_state : int or None, default=0
        The seed for the first weights, the held-out rows and the batches.

    Attributes
    ----------
    net_ : Net
        The weights of each layer.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.
    columns_ : Columns
        The name, the type and the categories of each training column.

    References
    ----------
    Goodfellow, Warde-Farley, Mirza, Courville and Bengio (2013). Maxout networks. ICML.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> MaxoutNet().fit(X, X[:, 0] * X[:, 1] > 0).predict([[1, 1], [1, -1]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        hidden: Sequence[int] = (24, 12),
        *,
        pieces: int = 2,
        rate: float = 0.01,
        max_epochs: int = 500,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.pieces = pieces
        self.rate = rate
        self.max_epochs = max_epochs
        self.categorical = categorical
        self.random_state = random_state

    def _units(self) -> tuple[Activation, int]:
        self._require_at_least(pieces=2)
        return "maxout", int(self.pieces)


def _inputs(table: EncodedTable) -> tuple[DenseEncoder, NDArray[np.float32]]:
    dense = DenseEncoder.learn(table, "rank")
    return dense, dense.matrix(table, np.float32)


def _held_out(examples: TrainingTable, seed: int | None) -> Ints | None:
    """The rows on which training is stopped, unless they are too few to spare any."""
    rows = np.flatnonzero(examples.weights)
    if len(rows) < _LEAST_ROWS_TO_HOLD_OUT:
        return None
    share = 1 / 5 if len(rows) < _MANY_ROWS else 1 / 8
    return rows[stratified_holdout(examples.y[rows], share, seed)]
