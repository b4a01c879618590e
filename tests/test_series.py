import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from finmine import InputError
from finmine._series import canonical_order, pack

GAPPED = np.array([[1.0, np.nan, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    "data",
    [
        GAPPED,
        GAPPED[..., None],
        [[1, None, 3], [4, 5, 6]],
        np.ma.masked_equal([[1, 0, 3], [4, 5, 6]], 0),
        list(np.ma.masked_equal([[1, 0, 3], [4, 5, 6]], 0)),
        pd.DataFrame([[1, None, 3], [4, 5, 6]], dtype="Int64"),
        pl.DataFrame({"a": [1, 4], "b": [None, 5], "c": [3, 6]}),
    ],
)
def test_every_container_gives_the_same_series_and_the_same_gap(data):
    series = pack(data, gaps=True)
    np.testing.assert_array_equal(series.to_array(), GAPPED)
    assert series.is_complete.tolist() == [False, True]
    with pytest.raises(InputError, match="X, series 0, step 1 is missing"):
        pack(data)


def test_unequal_series_of_several_variables_come_back_whole():
    rng = np.random.default_rng(0)
    given = [rng.normal(size=(length, 2)) for length in (3, 1, 4)]
    again = pack(pack(given).to_array()).take(np.array([2, 0]))
    assert [one.tolist() for one in again] == [given[2].tolist(), given[0].tolist()]
    np.testing.assert_array_equal(again.padded()[1], [*given[0], [np.nan, np.nan]])
    np.testing.assert_array_equal(again.padded("end")[1], [[np.nan, np.nan], *given[0]])


def test_a_sparse_matrix_is_refused():
    with pytest.raises(InputError, match="sparse"):
        pack(sparse.eye(3, format="csr"))


@pytest.mark.parametrize("seed", range(20))
def test_the_canonical_order_is_that_of_python_s_sort(seed):
    rng = np.random.default_rng(seed)
    table = rng.choice([-1, -0.0, 0.0, 2, np.nan], size=(60, rng.integers(1, 6)))
    weights = rng.integers(3, size=60)
    rows = np.nan_to_num(table, nan=np.inf).tolist()
    expected = sorted(range(60), key=lambda row: (rows[row], weights[row]))
    assert canonical_order(table, weights).tolist() == expected
    series = [rng.integers(2, size=rng.integers(1, 5)).tolist() for _ in range(60)]
    expected = sorted(range(60), key=lambda row: (len(series[row]), series[row]))
    assert canonical_order(pack(series)).tolist() == expected


@pytest.mark.parametrize("seed", range(5))
def test_neither_the_order_of_the_rows_nor_the_labels_move_the_canonical_order(seed):
    rng = np.random.default_rng(seed)
    table, classes = rng.integers(3, size=(80, 2)), rng.integers(3, size=80)
    moved, renamed = rng.permutation(80), np.array([2, 0, 1])
    first = canonical_order(table, classes=classes)
    second = moved[canonical_order(table[moved], classes=renamed[classes[moved]])]
    np.testing.assert_array_equal(table[first], table[second])
    np.testing.assert_array_equal(classes[first], classes[second])
