import numpy as np
import pytest

from finmine import InputError
from finmine.io import SeriesSet
from finmine.studies._inputs.items import StudyData
from finmine.studies._inputs.series import FilledSeries, series_for_model, series_or_prices


@pytest.fixture
def X():
    """Series whose first step is whole numbers, as a column of labels would be."""
    values = np.random.default_rng(0).normal(size=(30, 40)).cumsum(axis=1)
    values[:, 0] = np.arange(30) % 3
    return values


@pytest.mark.parametrize(
    "container", [np.asarray, list, tuple, np.ma.asarray, lambda X: SeriesSet(X, None)]
)
def test_no_step_of_series_in_memory_is_taken_for_a_label(X, container):
    learned = series_or_prices(container(X), None, otherwise="prices")
    for series in (learned, series_for_model(container(X), "label", 39)):
        np.testing.assert_array_equal(series.X, X)
        assert series.y is None


def test_a_column_of_an_array_is_the_label_when_it_is_named(X):
    series = series_or_prices(X, "1", otherwise="series")
    np.testing.assert_array_equal(series.X, X[:, 1:])
    np.testing.assert_array_equal(series.y, X[:, 0])


def test_a_masked_value_is_a_gap_and_a_masked_label_is_unknown():
    values = np.ma.masked_equal([[1, 99, 3, 4], [4, 2, 1, 0]], 99)
    series = series_for_model(SeriesSet(values, np.ma.masked_equal([7, 0], 0)), None, None)
    assert FilledSeries.of(series).X[0].tolist() == [1, 2, 3, 4]
    items = StudyData.of_series(series).items
    assert (items.is_core.tolist(), items.known) == ([False, True], ["7", None])


def test_labels_that_do_not_match_the_series_are_refused(X):
    with pytest.raises(InputError, match="30 series, and 2 labels"):
        series_for_model(SeriesSet(X, [0, 1]), None, None)


def test_a_file_without_a_header_keeps_its_first_step_for_a_model_of_that_length(X, tmp_path):
    np.savetxt(tmp_path / "new.csv", X, delimiter=",", fmt="%g")
    assert series_for_model(tmp_path / "new.csv", None, 40).y is None
    assert series_for_model(tmp_path / "new.csv", None, 39).y.tolist() == X[:, 0].tolist()
