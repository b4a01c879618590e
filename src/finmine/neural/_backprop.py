"""One pass of back-propagation over the rows.

A batch is held as units × rows, so that every loop runs along the rows and vectorises. The values
that enter a layer end with a row of ones, which stands for the biases.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel

Singles: TypeAlias = NDArray[np.float32]
UNITS = ("relu", "sigmoid", "maxout", "softmax", "linear")
_RELU, _SIGMOID, _MAXOUT, _SOFTMAX, _LINEAR = range(len(UNITS))
_ZERO, _ONE = np.float32(0), np.float32(1)


@kernel
def run_epoch(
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
