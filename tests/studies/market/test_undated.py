"""Grouping and placing series that have no dates."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import finmine
from finmine import InputError, studies
from finmine.io import SeriesSet
from tests.browser import opened
from tests.studies.market.waves import waves, written


def test_series_keep_their_order_and_their_labels_are_the_known_groups(tmp_path):
    series, kinds = waves(30)
    result = studies.cluster(written(tmp_path / "train.tsv", series, kinds))
    table = result.tables["clusters"]
    assert table["ticker"].to_list() == [str(row) for row in range(1, 31)]
    assert table["label"].to_list() == [str(kind) for kind in kinds]
    assert adjusted_rand_score(kinds, table["cluster"]) == 1
    assert "largely follow the labels" in result.summary["findings"][0]
    with opened(result.to_html()) as page:
        assert "stock" not in page.inner_text("main").lower()


def test_the_order_of_the_rows_changes_nothing():
    series = np.random.default_rng(1).normal(size=(40, 50)).cumsum(axis=1)
    order = np.random.default_rng(2).permutation(40)
    first, second = (studies.cluster(rows, k=4, target="none") for rows in (series, series[order]))
    labels = first.tables["clusters"]["cluster"]
    assert labels.gather(order).to_list() == second.tables["clusters"]["cluster"].to_list()
    assert first.summary["placement"] == second.summary["placement"]
    assert first.summary["placement"]["error"] > 0


def test_a_constant_series_is_left_out_and_one_with_a_gap_is_placed(tmp_path):
    series, kinds = waves(18)
    series[4], series[6, 10:14] = 7, np.nan
    tables = studies.cluster(written(tmp_path / "train.tsv", series, kinds)).tables
    assert tables["excluded"].rows() == [("5", "It is constant.")]
    assert tables["clusters"].filter("placed")["ticker"].to_list() == ["7"]
    assert adjusted_rand_score(np.delete(kinds, 4), tables["clusters"]["cluster"]) == 1


def test_series_of_unequal_lengths_are_grouped_saved_and_placed(tmp_path):
    def ragged(name, lengths):
        series = [waves(3, length, length)[0][row % 3] for row, length in enumerate(lengths)]
        return written(tmp_path / name, series, np.arange(len(lengths)) % 3)

    result = studies.cluster(ragged("train.tsv", range(50, 68)), compare=True)
    placed = studies.predict(result.save(tmp_path / "out"), ragged("test.tsv", [45, 80, 60]))
    expected = result.tables["clusters"]["cluster"][:3]
    assert placed.tables["predictions"]["prediction"].to_list() == expected.to_list()
    assert placed.to_html().count("Nearest to") == 3


def test_a_prediction_has_a_row_for_each_series_and_spots_a_stranger(tmp_path):
    result = studies.cluster(written(tmp_path / "train.tsv", *waves(30)))
    series, kinds = waves(5, seed=9)
    series[3], series[4] = 1, np.sin(np.linspace(0, 60, 60))
    model = finmine.load(result.save(tmp_path / "out"))
    table = model.predict(written(tmp_path / "test.tsv", series, kinds))
    assert table["prediction"].to_list() == [*result.tables["clusters"]["cluster"][:3], None, -1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"period": "year"}, "no dates"),
        ({"start": "2020-01-01"}, "no dates"),
        ({"by": "returns"}, "above zero"),
        ({"by": "bars"}, "only one value"),
    ],
)
def test_what_needs_prices_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        studies.cluster(written(tmp_path / "train.tsv", *waves(9)), **settings)


@pytest.mark.parametrize("form", [np.asarray, lambda X: SeriesSet(X, None)])
def test_series_in_memory_keep_a_first_step_of_whole_numbers(form):
    series = np.random.default_rng(0).normal(size=(30, 40))
    series[:, 0] = np.arange(30) % 2
    result = studies.cluster(form(series))
    assert result.subtitle == "30 series of 40 steps"
    assert "label" not in result.tables["clusters"].columns
