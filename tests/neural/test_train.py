from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from finmine import InputError
from finmine.neural import Net, NeuralNet, TrainingSchedule, train
from tests.tables import mixed_table


@pytest.mark.parametrize("output", ["softmax", "sigmoid", "linear"])
@pytest.mark.parametrize(("activation", "pieces"), [("relu", 1), ("sigmoid", 1), ("maxout", 3)])
def test_a_step_follows_the_numerical_gradient(activation, pieces, output):
    rng = np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(20, 3)), np.eye(2)[rng.integers(0, 2, 20)], rng.random(20)
    net = Net.random([3, 6, 4, 2], activation, output, pieces=pieces)
    for layer in net.layers:
        layer[:, -1] = rng.normal(0, 0.1, len(layer))

    def loss(index, place, change):
        layers = [layer.copy() for layer in net.layers]
        layers[index][place] += change
        outputs = replace(net, layers=tuple(layers)).predict(X)
        losses = -Y * np.log(outputs) if output == "softmax" else (outputs - Y) ** 2 / 2
        return np.average(losses.sum(axis=1), weights=weights)

    stepped = train(
        net, X, Y, TrainingSchedule(epochs=1, rate=1, optimizer="momentum"), weights=weights
    )
    for index, layer in enumerate(net.layers):
        slopes = [
            (loss(index, at, 1e-6) - loss(index, at, -1e-6)) / 2e-6
            for at in np.ndindex(layer.shape)
        ]
        assert_allclose((layer - stepped.layers[index]).ravel(), slopes, atol=1e-5)


def test_a_narrow_layer_learns_to_reproduce_a_plane():
    rng = np.random.default_rng(0)
    X = 0.5 + rng.normal(0, 0.05, (200, 2)) @ rng.normal(size=(2, 10))
    net = train(
        Net.random([10, 2, 10], "sigmoid", "sigmoid"), X[:100], X[:100], TrainingSchedule(3000)
    )
    assert np.mean((net.decode(net.hidden(X[100:])) - X[100:]) ** 2) < 0.02 * X.var()


def test_held_out_rows_stop_the_learning_of_noise():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(600, 10)), np.eye(2)[rng.integers(0, 2, 600)]
    net = Net.random([10, 40, 2], "relu", "softmax")
    stopped = train(net, X[:300], Y[:300], TrainingSchedule(patience=5), held_out=np.arange(60))
    losses = [
        -np.log((each.predict(X[300:]) * Y[300:]).sum(axis=1)).mean()
        for each in (stopped, train(net, X[:300], Y[:300]))
    ]
    assert losses[0] < 0.9 < 1.5 < losses[1]


def test_three_layers_of_sigmoid_units_learn():
    assert NeuralNet(activation="sigmoid").fit(*mixed_table()).score(*mixed_table(seed=1)) > 0.85


def test_data_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="cannot turn"):
        train(Net.random([3, 2], "relu", "linear"), np.ones((5, 4)), np.ones((5, 2)))
