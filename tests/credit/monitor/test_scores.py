import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from finmine import InputError
from finmine.credit import Scale
from finmine.credit._monitor.scores import (
    ScoreCounts,
    cutoff_table,
    group_table,
    require_few_groups,
)
from finmine.metrics._ranking import auc

rng = np.random.default_rng(0)
SCORES = rng.integers(480, 620, 4000)
IS_BAD = rng.random(4000) < Scale().probabilities(SCORES)
WEIGHT, SEX = rng.uniform(0.5, 3, 4000), rng.choice(["F", "M"], 4000)
REFUSED = SCORES < 520


def test_batches_add_up_to_the_figures_of_all_rows():
    first, second = (
        ScoreCounts.of(SCORES[rows], REFUSED[rows], IS_BAD[rows], WEIGHT[rows])
        for rows in (slice(1000), slice(1000, None))
    )
    area, error = (first + second).auc()
    assert area == pytest.approx(roc_auc_score(IS_BAD, -SCORES, sample_weight=WEIGHT))
    assert error == pytest.approx(auc(IS_BAD, -SCORES, WEIGHT).error, rel=0.01)
    assert (first + second).bad_rate == pytest.approx(np.average(IS_BAD, weights=WEIGHT))


def test_true_probabilities_are_calibrated():
    bands = ScoreCounts.of(SCORES, REFUSED, IS_BAD).calibration(Scale())
    assert (bands.height, bands["rows"].sum()) == (10, 4000)
    assert bands.select(pl.col("predicted").is_between("low", "high").sum()).item() >= 9


def test_each_cutoff_is_its_confusion_matrix():
    table = cutoff_table(ScoreCounts.of(SCORES, REFUSED, IS_BAD, WEIGHT), cost=5)
    assert table["cutoff"].to_list() == sorted(set(SCORES))
    for row in table.gather_every(12).iter_rows(named=True):
        matrix = confusion_matrix(
            IS_BAD, row["cutoff"] > SCORES, sample_weight=WEIGHT, normalize="all"
        )
        (passed, alarms), (missed, _) = matrix
        assert row["approval_rate"] == pytest.approx(passed + missed)
        assert row["bad_rate"] == pytest.approx(missed / (passed + missed))
        assert row["cost"] == pytest.approx(alarms + 5 * missed)


def test_each_group_has_its_own_rates():
    table = group_table(ScoreCounts.of(SCORES, REFUSED, IS_BAD, group=pl.Series(SEX)))
    for row in table.iter_rows(named=True):
        refused, is_bad = REFUSED[row["group"] == SEX], IS_BAD[row["group"] == SEX]
        interval = proportion_confint((~refused).sum(), len(refused), method="wilson")
        assert (row["low"], row["high"]) == pytest.approx(interval)
        assert row["goods_refused"] == pytest.approx(refused[~is_bad].mean())
        assert row["bads_approved"] == pytest.approx((~refused[is_bad]).mean())
    assert table["approval_ratio"].max() == pytest.approx(1)


def test_an_id_is_no_group():
    with pytest.raises(InputError, match="more than 100 values"):
        require_few_groups(pl.Series(range(4000)), "id")
