import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from finmine import InputError
from finmine.distance import METRICS, pairwise

TABLE = np.random.default_rng(0).integers(0, 50, (5, 9)).astype(float)
FORMS = {
    "pandas": pd.DataFrame,
    "nullable pandas": lambda table: pd.DataFrame(table).astype("Int64"),
    "polars": lambda table: pl.DataFrame(table, orient="row"),
    "lists": np.ndarray.tolist,
    "pandas series": lambda table: [pd.Series(row) for row in table],
    "polars series": lambda table: [pl.Series(row) for row in table],
    "column of lists": lambda table: pl.Series(table.tolist()),
    "unsigned": lambda table: table.astype(np.uint8),
    "by columns": np.asfortranarray,
    "read-only": lambda table: np.broadcast_to(table, table.shape),
    "one variable": lambda table: table[:, :, None],
}


@pytest.mark.parametrize("metric", ["dtw", "euclidean", "correlation"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input_gives_the_same_matrix(form, metric):
    assert_array_equal(pairwise(FORMS[form](TABLE), metric=metric), pairwise(TABLE, metric=metric))


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "eros"])
def test_a_set_against_itself_is_exactly_symmetric_and_left_unchanged(metric):
    X = np.random.default_rng(0).normal(size=(300, 20))
    before = X.copy()
    distances = pairwise(X, metric=metric, n_jobs=2)
    assert_array_equal(distances, distances.T)
    assert_array_equal(distances, pairwise(X, metric=metric, n_jobs=1))
    assert metric == "inner_product" or not distances.diagonal().any()
    assert_array_equal(X, before)


@pytest.mark.parametrize(
    ("metric", "twin"),
    [
        ("euclidean", lambda X: np.linalg.norm(X[:, None] - X, axis=2)),
        ("correlation", lambda X: 1 - np.corrcoef(X)),
    ],
)
def test_lockstep_distances_equal_numpy_far_from_zero(metric, twin):
    X = 1e6 + np.random.default_rng(0).normal(size=(300, 12))
    assert_allclose(pairwise(X, metric=metric), twin(X), atol=1e-12)
    assert_allclose(pairwise(X[:7], X, metric=metric), twin(X)[:7], atol=1e-12)


def test_a_constant_series_correlates_only_with_its_like():
    distances = pairwise([[0.1] * 3, [0.7] * 3, [1, 2, 4]], metric="correlation")
    assert_allclose(distances, [[0, 0, 1], [0, 0, 1], [1, 1, 0]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, 4, np.nan]], r"X, series 1, step 2 is missing"),
        ([[1, None]], r"series 0, step 1 is missing"),
        (pl.DataFrame({"a": [1, None], "b": [1, 2]}), r"series 1, step 0 is missing"),
        (np.ma.masked_equal([[1.0, 0.0]], 0), r"series 0, step 1 is missing"),
        (np.array([[1, 2], [-np.inf, 0]]), r"series 1, step 0 is infinite"),
        ([[1e200]], "too large"),
        ([[1], []], "series 1 is empty"),
        (np.empty((3, 0)), "series 0 is empty"),
        ([], "no series"),
        (np.empty((0, 3)), "no series"),
        ([1, 2, 3], "put it in a list"),
        (np.arange(3), "put it in a list"),
        ("prices.csv", "must be an array"),
        (np.ones((2, 2, 2, 2)), "4 axes"),
        (pd.DataFrame({"ticker": ["A"], "close": [1.0]}), "other than real numbers"),
        (np.zeros((2, 2), "datetime64[D]"), "other than real numbers"),
        ([[1j]], "other than real numbers"),
        ([np.ones((4, 2)), np.ones((4, 3))], "series 1 differs .* variables"),
    ],
)
def test_bad_series_are_refused_with_their_place(X, message):
    with pytest.raises(InputError, match=message):
        pairwise(X, metric="dtw")


@pytest.mark.parametrize("window", [-1, -0.1, 2.5, np.nan, np.inf, "10%", True, [3]])
def test_a_bad_window_is_refused(window):
    with pytest.raises(InputError, match="`window` cannot be"):
        pairwise(TABLE, metric="dtw", window=window)


@pytest.mark.parametrize(
    ("X", "Y", "metric", "message"),
    [
        (TABLE, None, "dwt", "Choose from: dtw"),
        (TABLE, [[np.nan]], "dtw", "Y, series 0, step 0"),
        (TABLE, np.ones((2, 9, 2)), "dtw", "variables: 1 and 2"),
        (TABLE, TABLE[:, :4], "euclidean", "Y, series 0 has length 4"),
        (np.ones((900_000, 1)), None, "dtw", "need 6,480.0 GB"),
        (np.ones((2, 9, 2)), None, "correlation", "2 variables"),
    ],
)
def test_what_cannot_be_compared_is_refused(X, Y, metric, message):
    with pytest.raises(InputError, match=message):
        pairwise(X, Y, metric=metric)
