from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from finmine import InputError
from finmine._tabular.frames import as_frame, category_key


def test_every_kind_of_missing_value_in_pandas_becomes_null():
    frame = pd.DataFrame(
        {
            "text": ["x", None],
            "whole": pd.array([1, None]),
            "category": pd.Categorical(["a", None]),
            "flag": pd.array([True, None]),
            "time": pd.to_datetime(["2024-01-02 23:00", None]).tz_localize("America/New_York"),
            0: [1.5, np.nan],
        }
    )
    assert as_frame(frame).rows() == [
        ("x", 1, "a", True, datetime(2024, 1, 2, 23), 1.5),
        (None,) * 6,
    ]


def test_an_array_of_objects_is_typed_by_column():
    frame = as_frame(np.array([[1, "a"], [2.5, 3]], dtype=object))
    assert frame.to_dict(as_series=False) == {"x0": [1.0, 2.5], "x1": ["a", "3"]}


@pytest.mark.parametrize("data", [np.zeros(3), pd.DataFrame([[1, 2]], columns=["a", "a"])])
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(InputError):
        as_frame(data)


@pytest.mark.parametrize(
    "spellings", [["Good", " good ", "GOOD"], ["1", "1.0"], ["a b", "a\xa0 b"], ["é", "e\u0301"]]
)
def test_spellings_of_one_category_have_one_key(spellings):
    assert pl.select(category_key(pl.lit(pl.Series(spellings)))).n_unique() == 1


def test_different_categories_keep_different_keys():
    cells = pl.Series(["1", "01", "10", "1.5", "none"])
    assert pl.select(category_key(pl.lit(cells))).drop_nulls().n_unique() == 5


def test_python_dates_and_times_stay_dates_and_times():
    day, noon = date(2024, 1, 2), datetime(2024, 1, 2, 12)
    frame = as_frame({"day": [day, None], "time": [noon.replace(tzinfo=UTC), None]})
    assert frame.rows() == [(day, noon), (None, None)]


@pytest.mark.parametrize("dtype", [int, float, str, object, "datetime64[D]"])
@pytest.mark.parametrize(
    "container", [lambda table: table, list, lambda table: {"x0": table[:, 0]}]
)
def test_a_masked_cell_is_missing(dtype, container):
    plain = np.array([[1], [999], [3]]).astype(dtype)
    cells = as_frame(container(np.ma.array(plain, mask=[[0], [1], [0]])))["x0"]
    assert cells.is_null().to_list() == [False, True, False]
    assert cells.drop_nulls().to_list() == as_frame(container(plain[[0, 2]]))["x0"].to_list()


def test_a_column_may_be_masked_whole():
    assert as_frame(np.ma.masked_all((2, 1)))["x0"].to_list() == [None, None]
