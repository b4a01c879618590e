import numpy as np

from finmine.datasets import make_control_charts

KINDS = ["normal", "cyclic", "rising", "falling", "upward shift", "downward shift"]


def test_each_kind_has_the_mean_and_spread_of_the_published_charts(data):
    published = np.loadtxt(data / "series" / "synthetic_control.data").reshape(6, 100, 60)
    X, y = make_control_charts(3000)
    for kind, real in zip(KINDS, published, strict=True):
        np.testing.assert_allclose(X[y == kind].mean(axis=0), real.mean(axis=0), atol=2.5)
        np.testing.assert_allclose(X[y == kind].std(), real.std(), rtol=0.06)


def test_a_shift_comes_in_the_middle_third():
    X, y = make_control_charts(600)
    shifted = X[y == "upward shift"]
    assert shifted[:, :20].max() <= 36
    assert shifted[:, 40:].min() >= 31.5
