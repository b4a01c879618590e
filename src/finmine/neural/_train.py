"""The one trainer: minibatch back-propagation with early stopping."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine.neural._backprop import UNITS, run_epoch
from finmine.neural._net import Net

_LEAST_PROGRESS = 1e-4


@dataclass(frozen=True)
class Schedule:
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
    schedule: Schedule | None = None,
    *,
    weights: Floats | None = None,
    held_out: Ints | None = None,
    seed: int | np.random.Generator | None = 0,
) -> Net:
    """Train a net to turn X (rows × inputs) into Y (rows × outputs), and return it at its best.

    The loss is the log loss for a softmax output, and else the mean squared error. It is judged on
    the `held_out` rows, which are not learnt from, or else on the training rows.

    >>> X, Y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])
    >>> net = train(Net.random([2, 8, 1], "sigmoid", "sigmoid"), X, Y, Schedule(rate=0.1))
    >>> net.predict(X).round().ravel().tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    plan = schedule or Schedule()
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
    units = np.array([*[UNITS.index(net.activation)] * (len(shapes) - 1), UNITS.index(net.output)])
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
        total = run_epoch(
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
        raise InputError("The net's weights grew without bound. Lower the rate.")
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
