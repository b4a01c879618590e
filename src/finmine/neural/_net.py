"""A feed-forward net as plain arrays, and its one trainer: minibatch back-propagation.

The kernels hold a batch as units × rows, so that every loop runs along the rows and vectorises.
The values that enter a layer end with a row of ones, which stands for the biases.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.kernel import kernel
from finmine._core.stored import State, stored_array

Activation: TypeAlias = Literal["relu", "sigmoid", "maxout"]
Output: TypeAlias = Literal["softmax", "sigmoid", "linear"]

_LEAST_PROGRESS = 1e-4
Singles: TypeAlias = NDArray[np.float32]
_UNITS = ("relu", "sigmoid", "maxout", "softmax", "linear")
_RELU, _SIGMOID, _MAXOUT, _SOFTMAX, _LINEAR = range(len(_UNITS))
_ZERO, _ONE = np.float32(0), np.float32(1)


@dataclass(frozen=True)
class Net:
    """Each layer is outputs × (inputs + 1), with the biases last.

    A maxout unit gives the largest of its `pieces` linear maps, which are neighbouring rows.

    >>> net = Net.random([15, 5, 15], "sigmoid", "sigmoid")
    >>> net.hidden(np.ones((3, 15))).shape, net.predict(np.ones((3, 15))).shape
    ((3, 5), (3, 15))
    """

    layers: tuple[Floats, ...]
    activation: Activation
    output: Output
    pieces: int = 1

    def __post_init__(self) -> None:
        require_choice("activation", self.activation, get_args(Activation))
        require_choice("output", self.output, get_args(Output))
        if self.pieces < 1 or (self.pieces > 1 and self.activation != "maxout"):
            raise ValueError("only maxout units have several pieces")
        for layer, following in pairwise(self.layers):
            if len(layer) != (following.shape[1] - 1) * self.pieces:
                raise ValueError("the layers do not fit together")

    @classmethod
    def random(
        cls,
        sizes: Sequence[int],
        activation: Activation,
        output: Output,
        seed: int | np.random.Generator | None = 0,
        pieces: int = 1,
    ) -> Self:
        """An untrained net. `sizes` counts the inputs, each layer's hidden units, the outputs."""
        rng = np.random.default_rng(seed)
        rows = [*(size * pieces for size in sizes[1:-1]), sizes[-1]]
        gain = {"relu": 1.0, "sigmoid": 2.0, "maxout": 0.5}[activation]
        layers = (
            np.c_[rng.normal(0, gain / np.sqrt(inputs), (count, inputs)), np.zeros(count)]
            for inputs, count in zip(sizes[:-1], rows, strict=True)
        )
        return cls(tuple(layers), activation, output, pieces)

    @property
    def sizes(self) -> list[int]:
        return [*(layer.shape[1] - 1 for layer in self.layers), len(self.layers[-1])]

    def hidden(self, X: NDArray[Any]) -> Floats:
        """What the last hidden layer makes of rows × inputs, as rows × units."""
        units = X.T
        for layer in self.layers[:-1]:
            sums = layer[:, :-1] @ units + layer[:, -1:]
            if self.activation == "maxout":
                units = sums.reshape(len(sums) // self.pieces, self.pieces, -1).max(axis=1)
            else:
                units = np.maximum(sums, 0) if self.activation == "relu" else _sigmoid(sums)
        return units.T

    def decode(self, hidden: Floats) -> Floats:
        """What the output layer makes of the last hidden layer's values."""
        sums = self.layers[-1][:, :-1] @ hidden.T + self.layers[-1][:, -1:]
        if self.output == "softmax":
            odds = np.exp(sums - sums.max(axis=0))
            return (odds / odds.sum(axis=0)).T
        return (_sigmoid(sums) if self.output == "sigmoid" else sums).T

    def predict(self, X: NDArray[Any]) -> Floats:
        """The outputs for rows × inputs, as rows × outputs."""
        return self.decode(self.hidden(X))

    def to_state(self) -> State:
        return {
            "layers": [{"weights": layer} for layer in self.layers],
            "activation": self.activation,
            "output": self.output,
            "pieces": int(self.pieces),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        layers = (stored_array(one, "weights", np.float64, None, None) for one in state["layers"])
        return cls(tuple(layers), state["activation"], state["output"], int(state["pieces"]))


def _sigmoid(sums: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * sums)  # this form cannot overflow


@dataclass(frozen=True)
class TrainingSchedule:
    """How to train. In epoch e, counted from 0, the rate is `rate / (1 + decay * e)`.

    Training ends after `epochs`, once the loss is under `tolerance`, or after `patience` epochs
    without progress. `penalty` pulls the weights towards 0.
    """

    epochs: int = 500
    rate: float = 0.01
    decay: float = 0.0
    batch: int = 256
    penalty: float = 0.0
    tolerance: float = 0.0
    patience: int | None = None
    optimizer: Literal["adam", "momentum"] = "adam"


def train(
    net: Net,
    X: NDArray[Any],
    Y: NDArray[Any],
    schedule: TrainingSchedule | None = None,
    *,
    weights: Floats | None = None,
    held_out: Ints | None = None,
    seed: int | np.random.Generator | None = 0,
) -> Net:
    """Train a net to turn X (rows × inputs) into Y (rows × outputs), and return it at its best.

    The loss is the log loss for a softmax output, and else the mean squared error. It is judged on
    the `held_out` rows, which are not learnt from, or else on the training rows.

    >>> X, Y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])
    >>> net = train(Net.random([2, 8, 1], "sigmoid", "sigmoid"), X, Y, TrainingSchedule(rate=0.1))
    >>> net.predict(X).round().ravel().tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    plan = schedule or TrainingSchedule()
    require_choice("optimizer", plan.optimizer, ("adam", "momentum"))
    X, Y = (np.require(values, np.float32, ["C", "W"]) for values in (X, Y))
    weights = np.ones(len(X)) if weights is None else weights
    if (X.shape[1:], Y.shape, len(weights)) != ((net.sizes[0],), (len(X), net.sizes[-1]), len(X)):
        raise InputError(f"A net of {net.sizes} units cannot turn {X.shape} into {Y.shape}.")
    held_out = np.empty(0, np.int64) if held_out is None else held_out
    learnt = weights > 0
    learnt[held_out] = False
    rows = np.flatnonzero(learnt)
    weights = weights / weights[rows].mean()
    judged = X[held_out].astype(np.float64), Y[held_out], weights[held_out]

    shapes = np.array([layer.shape for layer in net.layers])
    units = np.array(
        [*[_UNITS.index(net.activation)] * (len(shapes) - 1), _UNITS.index(net.output)]
    )
    state = np.zeros((4, shapes.prod(axis=1).sum()), np.float32)
    state[0] = np.concatenate([layer.ravel() for layer in net.layers])
    steps = -(-len(rows) // plan.batch)
    batches = np.full((steps, -(-len(rows) // steps)), -1)
    rng, adam = np.random.default_rng(seed), plan.optimizer == "adam"
    best, least, last_progress = state[0].copy(), np.inf, 0
    for epoch in range(plan.epochs):
        batches.ravel()[: len(rows)] = rng.permutation(rows)
        rates = np.full(steps, plan.rate / (1 + plan.decay * epoch))
        if adam and epoch * steps < 1000:  # the moments start at 0
            taken = epoch * steps + np.arange(1, steps + 1)
            rates *= np.sqrt(1 - 0.99**taken) / (1 - 0.9**taken)
        total = _run_epoch(
            state, shapes, units, X, Y, weights, batches, rates, float(plan.penalty), adam
        )
        loss = _loss(_with_weights(net, state[0]), *judged) if len(held_out) else total / len(rows)
        if loss < least * (1 - _LEAST_PROGRESS):
            last_progress = epoch
        if loss < least:
            best, least = state[0].copy(), loss
        if not loss > plan.tolerance or epoch - last_progress >= (plan.patience or plan.epochs):
            break
    if not np.isfinite(best).all() or (plan.epochs and least == np.inf):
        raise InputError("The net's weights grew without bound. Lower `rate`.")
    return _with_weights(net, best)


def _with_weights(net: Net, weights: NDArray[np.float32]) -> Net:
    ends = np.cumsum([layer.size for layer in net.layers])
    parts = zip(np.split(weights.astype(np.float64), ends[:-1]), net.layers, strict=True)
    return replace(net, layers=tuple(part.reshape(layer.shape) for part, layer in parts))


def _loss(net: Net, X: Floats, Y: NDArray[np.float32], weights: Floats) -> float:
    outputs = net.predict(X)
    if net.output == "softmax":
        return np.average(-(Y * np.log(outputs + 1e-12)).sum(axis=1), weights=weights)
    return np.average(((outputs - Y) ** 2).mean(axis=1), weights=weights)


# MERGED DOCSTRING, to work into the one above:
# One pass of back-propagation over the rows.
#
# A batch is held as units × rows, so that every loop runs along the rows and vectorises. The values
# that enter a layer end with a row of ones, which stands for the biases.


@kernel
def _run_epoch(
    state: Singles,
    shapes: Ints,
    units: Ints,
    X: Singles,
    Y: Singles,
    weights: Floats,
    batches: Ints,
    rates: Floats,
    penalty: float,
    adam: bool,
) -> float:
    """Take a step for each row of `batches`, and return the weighted sum of the rows' losses.

    The rows of `state` are the layers end to end, their gradient, and its two running moments.
    Layer i has `shapes[i]` and `units[i]`. A batch lists rows of X, and is padded with -1.
    """
    depth, size = len(shapes), batches.shape[1]
    layers, gradients = _as_layers(state[0], shapes), _as_layers(state[1], shapes)
    inputs = [np.ones((shapes[i, 1], size), np.float32) for i in range(depth)]
    errors = [np.ones((shapes[i, 1], size), np.float32) for i in range(depth)]
    sums = [np.ones((shapes[i, 0], size), np.float32) for i in range(depth)]
    loss = 0.0
    for step in range(len(batches)):
        batch, first = batches[step], inputs[0]
        for place in range(size):
            row = X[max(batch[place], 0)]
            for feature in range(len(row)):
                first[feature, place] = row[feature]
        for i in range(depth):
            np.dot(layers[i], inputs[i], sums[i])
            if i + 1 < depth:
                _activate(sums[i], inputs[i + 1], units[i])
        loss += _output_errors(sums[-1], Y, weights, batch, units[-1])
        for i in range(depth - 1, -1, -1):
            np.dot(sums[i], inputs[i].T, gradients[i])
            if i > 0:
                np.dot(layers[i].T, sums[i], errors[i])
                _pass_back(errors[i], inputs[i], sums[i - 1], units[i - 1])
        _step(state, np.float32(rates[step]), np.float32(penalty), adam)
    return loss


@kernel
def _as_layers(flat: Singles, shapes: Ints) -> list[Singles]:
    layers, start = [], 0
    for i in range(len(shapes)):
        stop = start + shapes[i, 0] * shapes[i, 1]
        layers.append(flat[start:stop].reshape((shapes[i, 0], shapes[i, 1])))
        start = stop
    return layers


@kernel(fastmath=True)
def _activate(sums: Singles, values: Singles, unit: int) -> None:
    count = len(values) - 1
    pieces = len(sums) // count
    for j in range(count):
        own, out = sums[j * pieces], values[j]
        if unit == _SIGMOID:
            for k in range(len(out)):
                out[k] = _ONE / (_ONE + math.exp(min(-own[k], np.float32(30))))
            continue
        floor = _ZERO if unit == _RELU else np.float32(-1e30)
        for k in range(len(out)):
            out[k] = max(own[k], floor)
        for piece in range(1, pieces):
            rival = sums[j * pieces + piece]
            for k in range(len(out)):
                out[k] = max(out[k], rival[k])


@kernel(fastmath=True)
def _pass_back(errors: Singles, values: Singles, sums: Singles, unit: int) -> None:
    """Turn the errors of a layer's values into those of its sums, which they overwrite."""
    pieces = len(sums) // (len(values) - 1)
    for j in range(len(sums)):
        own, value, error = sums[j], values[j // pieces], errors[j // pieces]
        if unit == _SIGMOID:
            for k in range(len(own)):
                own[k] = error[k] * value[k] * (_ONE - value[k])
        else:
            for k in range(len(own)):
                passed = error[k]
                own[k] = passed if own[k] == value[k] else _ZERO


@kernel
def _output_errors(sums: Singles, Y: Singles, weights: Floats, batch: Ints, unit: int) -> float:
    """Overwrite the last sums with the loss's slopes: of log loss, or of half the squared error."""
    loss = 0.0
    for place in range(len(batch)):
        row = batch[place]
        weight = weights[row] if row >= 0 else 0.0
        top, total = -np.inf, 0.0
        if unit == _SOFTMAX:
            for j in range(len(sums)):
                top = max(top, sums[j, place])
            for j in range(len(sums)):
                sums[j, place] = math.exp(max(sums[j, place] - top, -30.0))
                total += sums[j, place]
        for j in range(len(sums)):
            value, slope = 1.0 * sums[j, place], 1.0
            if unit == _SIGMOID:
                value = 1 / (1 + math.exp(-value))
                slope = value * (1 - value)
            if unit == _SOFTMAX:
                value /= total
                if Y[row, j] > 0:
                    loss -= weight * Y[row, j] * math.log(value)
            else:
                loss += weight * (value - Y[row, j]) ** 2 / len(sums)
            sums[j, place] = weight * (value - Y[row, j]) * slope / len(batch)
    return loss


@kernel(fastmath=True)
def _step(state: Singles, rate: np.float32, penalty: np.float32, adam: bool) -> None:
    """Move the weights by Adam (Kingma and Ba 2015), or by gradient descent with momentum."""
    weights, gradient, mean, square = state[0], state[1], state[2], state[3]
    for i in range(len(weights)):
        # The small offset keeps idle weights out of the subnormal numbers, which are very slow.
        slope = gradient[i] + penalty * weights[i] + np.float32(1e-15)
        mean[i] += np.float32(0.1) * (slope - mean[i])
        square[i] += np.float32(0.01) * (slope * slope + np.float32(1e-16) - square[i])
        weights[i] -= rate * mean[i] / (math.sqrt(square[i]) if adam else np.float32(0.1))
