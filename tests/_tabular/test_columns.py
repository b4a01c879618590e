from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from finmine import InputError
from finmine._tabular.columns import UNSEEN, Column, Columns
from finmine._tabular.conditions import plain_cut
from finmine._tabular.dense import DenseEncoder
from finmine._tabular.examples import TrainingTable
from finmine._tabular.histogram import BinnedTable
from tests.tables import mixed_table

NAN = np.nan
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def encoded(table, **options):
    return Columns.learn(table, **options).encode(table)


def test_pandas_and_polars_give_the_same_columns_in_any_row_order():
    frame, _ = mixed_table()
    pandas = pd.DataFrame(frame.to_dict(as_series=False))
    pandas["opened"] = pd.to_datetime(pandas["opened"])
    assert Columns.learn(pandas) == Columns.learn(frame.reverse())
    assert_array_equal(encoded(pandas).values, encoded(frame).values)


def test_columns_are_matched_by_name_and_a_missing_one_is_named():
    columns = Columns.learn({"a": [1.0], "b": ["x"]})
    assert columns.encode({"extra": [9], "b": ["X "], "a": [5]}).values.tolist() == [[5], [0]]
    with pytest.raises(InputError, match='lacks 1 column that the model uses: "b"'):
        columns.encode({"a": [1]})


@pytest.mark.parametrize(
    ("trained", "later", "values", "unknown"),
    [
        ([1.5], ["1,234.5", "n/a", "soon", None], [1234.5, NAN, NAN, NAN], 1),
        ([1.5], [np.inf, 2.0], [NAN, 2], 1),
        ([1.5], [date(2020, 1, 1)], [NAN], 1),
        ([1.5], [None], [NAN], 0),
        (["1", "2"], [2.0, 3.0, None], [1, UNSEEN, NAN], 1),
        (["007", "010"], [10, 7], [1, 0], 0),
        (["007", "010"], ["7", "8"], [0, UNSEEN], 1),
        (["N", "Y"], ["TRUE", "0", "no"], [1, 0, 0], 0),
        (["N", "S", "T"], ["true"], [UNSEEN], 1),
        (["a"], [None, None], [NAN, NAN], 0),
        ([True, False], [1, 0], [1, 0], 0),
        ([True, False], ["TRUE", "false"], [1, 0], 0),
        ([date(1970, 1, 3)], ["1970-01-05", "1970-01-02T12:00:00", "May"], [4, 1.5, NAN], 1),
        ([date(1970, 1, 3)], [datetime(1970, 1, 2, 6)], [1.25], 0),
    ],
)
def test_a_column_of_another_type_is_read_sensibly(trained, later, values, unknown):
    table = Columns.learn(pl.DataFrame({"c": trained})).encode(pl.DataFrame({"c": later}))
    assert_array_equal(table.values[0], values)
    assert table.unknown_counts().get("c", 0) == unknown


def test_numbers_are_categories_when_named_or_typed_so():
    table = pd.DataFrame({"a": [2.0, 1.0], "b": pd.Categorical([5, 6]), "c": [1, 2]})
    assert [column.labels for column in Columns.learn(table, ["a"])] == [("1", "2"), ("5", "6"), ()]
    with pytest.raises(InputError, match='no column "z"'):
        Columns.learn(table, ["z"])


def test_an_array_of_text_keeps_its_columns_of_numbers():
    columns = Columns.learn(np.array([[1.5, "a"], [2, "b"]]))
    assert [column.kind for column in columns] == ["number", "category"]


def test_the_standard_matrix_is_scikit_learns():
    X = np.random.default_rng(0).normal(3, 5, (50, 3))
    assert_allclose(
        DenseEncoder.learn(encoded(X)).matrix(encoded(X)), StandardScaler().fit_transform(X)
    )


def test_the_matrix_stays_narrow_and_finite():
    n = 20_000
    table = encoded({"id": [f"c{i // 2}" for i in range(n)], "none": [None] * n, "one": [7] * n})
    matrix = DenseEncoder.learn(table, "rank").matrix(table)
    assert matrix.shape == (n, 34)
    assert np.isfinite(matrix).all()


@given(FINITE, FINITE)
def test_a_plain_cut_parts_its_neighbours_and_prints_exactly(a, b):
    below, above = sorted([a, b])
    cut = plain_cut(below, above)
    assert below <= cut < above or below == above
    assert float(Column("x").show(cut)) == cut


@given(st.integers(0, 99), st.sampled_from([3, 255, 256, 5000]))
def test_bins_are_ordered_and_lose_nothing_when_values_are_few(seed, distinct):
    rng = np.random.default_rng(seed)
    x = np.r_[np.arange(distinct), np.zeros(900), rng.integers(0, distinct, 500), NAN]
    examples = TrainingTable.of(encoded(x[:, None]), np.zeros(len(x)))
    bins, x = BinnedTable.of(examples), examples.table.values[0]
    codes = bins.codes[:, 0].astype(int)
    cuts = [bins.cut_after(0, bin_) for bin_ in range(1, bins.used[0] - 1)]
    assert_array_equal(codes, np.where(np.isnan(x), 0, np.searchsorted(cuts, x) + 1))
    assert len(cuts) + 1 == min(distinct, 255)


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1, NAN], [1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        TrainingTable.of(encoded({"a": [1, 2]}), [0, 1], weights)


def test_an_array_of_numbers_is_read_like_the_same_frame():
    array = np.array([[1.5, np.nan], [np.inf, -2.0], [0.0, -np.inf]])
    columns = Columns.learn(array)
    bare, framed = columns.encode(array), columns.encode(pl.DataFrame(array, orient="row"))
    np.testing.assert_array_equal(bare.values, framed.values)
    np.testing.assert_array_equal(bare.unknown, framed.unknown)


def test_a_masked_number_is_missing():
    table = np.ma.array([[1.0], [999.0]], mask=[[0], [1]])
    np.testing.assert_array_equal(Columns.learn(table).encode(table).values, [[1, np.nan]])


def test_a_models_dates_may_come_in_any_form_that_has_one_meaning():
    columns = Columns.learn({"day": np.array(["1970-01-01"], "datetime64[D]")})
    later = columns.encode({"day": ["1970-01-14", "14 Jan 1970", "14/01/1970", "02/01/1970"]})
    np.testing.assert_array_equal(later.values, [[13, 13, 13, np.nan]])
    assert later.unknown_counts() == {"day": 1}
