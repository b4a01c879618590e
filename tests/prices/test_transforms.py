import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore

from finmine import prices


@pytest.fixture
def gappy():
    values = np.random.default_rng(0).lognormal(3, 0.2, (4, 30))
    values[1, :5] = values[2, 11] = np.nan
    return values


def test_z_normalize_equals_scipy(gappy):
    assert_allclose(prices.z_normalize(gappy), zscore(gappy, axis=1, nan_policy="omit"))


def test_changes_equal_pandas(gappy):
    frame = pd.DataFrame(gappy.T)
    assert_allclose(prices.returns(gappy), frame.pct_change().to_numpy()[1:].T)
    assert_allclose(prices.differences(gappy), frame.diff().to_numpy()[1:].T)
    assert_allclose(prices.log_returns(gappy), np.log1p(frame.pct_change()).to_numpy()[1:].T)


@given(st.floats(-1e12, 1e12), st.integers(1, 3000))
def test_a_constant_row_normalizes_to_zero(level, n_days):
    assert not prices.z_normalize(np.full((1, n_days), level)).any()


def test_an_empty_row_stays_empty():
    assert_array_equal(prices.z_normalize([[np.nan, np.nan], [1, 3]]), [[np.nan, np.nan], [-1, 1]])


def test_a_masked_price_is_a_gap():
    masked = np.ma.masked_equal([[1.0, 99, 3]], 99)
    assert_array_equal(prices.z_normalize(masked), [[-1, np.nan, 1]])
    days = np.arange("2024-03-04", "2024-03-07", dtype="datetime64[D]")
    assert_array_equal(prices.Panel(["A"], days, masked).close, [[1, np.nan, 3]])
