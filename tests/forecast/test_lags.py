import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR

from finmine.forecast import LinearLags, NearestWindows, SVRLags
from tests.forecast.simulated import arma, walks


def fed_back(regressor, group, lags, horizon):
    """Each member on the lags of all, scaled to [0, 1], with the forecasts as later inputs."""
    low, span = group.min(axis=1, keepdims=True), np.ptp(group, axis=1, keepdims=True)
    values = (group - low) / span
    X = [values[:, t - lags : t].ravel() for t in range(lags, values.shape[1])]
    models = [regressor().fit(X, y[lags:]) for y in values]
    for _ in range(horizon):
        step = [model.predict([values[:, -lags:].ravel()]) for model in models]
        values = np.hstack([values, step])
    return low + span * values[:, -horizon:]


@pytest.mark.parametrize(
    ("model", "regressor", "tolerance"),
    [
        (LinearLags(3), LinearRegression, 1e-7),
        (SVRLags(3), lambda: SVR(kernel="linear", epsilon=0.001, tol=1e-6), 1e-3),
        (
            SVRLags(3, degree=2, epsilon=0.02),
            lambda: SVR(kernel="poly", degree=2, gamma=1, coef0=1, epsilon=0.02, tol=1e-6),
            1e-3,
        ),
        (
            SVRLags(3, kernel="rbf", gamma=0.5, C=3),
            lambda: SVR(gamma=0.5, C=3, epsilon=0.001, tol=1e-6),
            1e-3,
        ),
    ],
)
def test_regressions_agree_with_scikit_learn_alone_and_in_groups(model, regressor, tolerance):
    series = walks(4, 120)
    made = model.fit(series, groups=[0, -1, 0, 0]).predict(3)
    for rows in ([1], [0, 2, 3]):
        np.testing.assert_allclose(made[rows], fed_back(regressor, series[rows], 3, 3), tolerance)


def test_a_follower_is_forecast_from_its_leader():
    leader = arma(count=1, length=101)[0]
    made = LinearLags(1).fit([leader[1:], leader[:-1]], groups=[0, 0]).predict(1)
    assert made[1, 0] == pytest.approx(leader[-1])


def test_more_inputs_than_days_stay_finite():
    series = walks(40, 30)
    made = LinearLags(2).fit(series, groups=np.zeros(40, int)).predict(200)
    assert (np.abs(made - 50) < 11 * np.ptp(series)).all()


def test_nearest_windows_agree_with_a_plain_search():
    y, width, horizon = walks(1, 90)[0], 8, 3

    def shape(window):
        return (window - window.mean()) / window.std()

    starts = sorted(
        range(len(y) - width - horizon + 1),
        key=lambda t: np.linalg.norm(shape(y[t : t + width]) - shape(y[-width:])),
    )
    sequels = [
        (y[t + width : t + width + horizon] - y[t + width - 1]) / y[t : t + width].std()
        for t in starts[:4]
    ]
    expected = y[-1] + y[-width:].std() * np.mean(sequels, axis=0)
    np.testing.assert_allclose(NearestWindows(width, 4).fit(y).predict(horizon)[0], expected)


def test_nearest_windows_borrow_a_peers_past():
    y = arma(count=1, length=90)[0]
    made = NearestWindows(10, 1).fit([y[30:], 5 + 2 * y[:60]], groups=[0, 0]).predict(4)
    np.testing.assert_allclose(made[1], 5 + 2 * y[60:64])
