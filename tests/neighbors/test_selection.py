import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from finmine import InputError
from finmine.datasets import make_patterns
from finmine.neighbors import KNNClassifier, KNNRegressor, select_neighbors

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
AMOUNTS = X[:, 0] + 0.5 * RNG.normal(size=60)


def test_a_table_s_errors_are_scikit_learn_s_on_standardised_columns():
    errors = select_neighbors(X, AMOUNTS > 0, form="table").errors["Euclidean distance"]
    for k in (1, 7):
        right = cross_val_score(KNeighborsClassifier(k), scale(X), AMOUNTS > 0, cv=LeaveOneOut())
        assert errors[k - 1] == pytest.approx(1 - right.mean())


def test_series_of_unequal_lengths_are_warped_and_the_params_make_the_same_model():
    charts, y = make_patterns(80, 40)
    series = [chart[: 35 + row % 5] for row, chart in enumerate(charts)]
    selection = select_neighbors(series[:50], y[:50])
    assert all(title.startswith("DTW") for title in selection.errors)
    again = KNNClassifier(**selection.params).fit(series[:50], y[:50])
    assert_array_equal(selection.predict(series[50:]), again.predict(series[50:]))


def test_floats_are_averaged_as_the_estimator_averages_them():
    selection, estimator = select_neighbors(X, AMOUNTS), KNNRegressor().fit(X, AMOUNTS)
    assert selection.params["k"] == estimator.k_
    assert_allclose(selection.predict(X + 0.1), estimator.predict(X + 0.1))


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (np.where(AMOUNTS > 1, np.nan, AMOUNTS), {}, "one outcome for each row"),
        (np.ma.masked_greater(AMOUNTS, 1), {}, "one outcome for each row"),
        (AMOUNTS[:9], {}, "X has 60 rows, but y has 9"),
        (AMOUNTS, {"form": "table", "metric": "dtw"}, "is for series"),
        (AMOUNTS, {"form": "series", "scale": "rank"}, "these are series"),
    ],
)
def test_what_cannot_be_chosen_on_is_refused(y, settings, message):
    with pytest.raises(InputError, match=message):
        select_neighbors(X, y, **settings)
