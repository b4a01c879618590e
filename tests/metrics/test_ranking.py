import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import ks_2samp, norm
from sklearn.metrics import brier_score_loss, roc_auc_score

from finmine import InputError
from finmine.metrics._ranking import auc, brier, calibration, delong, roc_curve


def scored(seed, rows=80):
    rng = np.random.default_rng(seed)
    is_bad = np.arange(rows) % 4 == 0
    return is_bad, np.round(rng.normal(size=(2, rows)) + is_bad, 1), rng.uniform(0.1, 3, rows)


def naive_covariance(is_bad, scores):
    wins = (np.sign(scores[:, is_bad, None] - scores[:, None, ~is_bad]) + 1) / 2
    return np.cov(wins.mean(axis=2)) / is_bad.sum() + np.cov(wins.mean(axis=1)) / (~is_bad).sum()


@given(st.integers(0, 999))
def test_auc_ks_and_brier_agree_with_scikit_learn_and_scipy(seed):
    is_bad, (scores, _), weights = scored(seed)
    expected = roc_auc_score(is_bad, scores, sample_weight=weights)
    assert auc(is_bad, scores, weights).value == pytest.approx(expected)
    gap = ks_2samp(scores[is_bad], scores[~is_bad], method="asymp").statistic
    assert roc_curve(is_bad, scores).ks == pytest.approx(gap)
    chance = norm.cdf(scores)
    expected = brier_score_loss(is_bad, chance, sample_weight=weights)
    assert brier(is_bad, chance, weights) == pytest.approx(expected)


@given(st.integers(0, 999))
def test_errors_and_the_paired_test_follow_delongs_covariance(seed):
    is_bad, scores, _ = scored(seed)
    first, second = (auc(is_bad, one) for one in scores)
    covariance = naive_covariance(is_bad, scores)
    assert first.error == pytest.approx(covariance[0, 0] ** 0.5)
    z = (first.value - second.value) / ([1, -1] @ covariance @ [1, -1]) ** 0.5
    assert delong(first, second) == pytest.approx(2 * norm.sf(abs(z)))


def test_the_interval_over_weighted_folds_covers_the_true_area():
    truth, folds, covered = norm.cdf(2**-0.5), np.arange(400) % 5, []
    for seed in range(400):
        is_bad, (scores, _), weights = scored(seed, 400)
        low, high = auc(is_bad, scores, weights, folds).interval
        covered.append(low < truth < high)
    assert 0.91 < np.mean(covered) < 0.98


def test_true_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    chance = rng.random(20_000)
    bands = calibration(rng.random(20_000) < chance, chance)
    assert bands.observed == pytest.approx(np.arange(0.05, 1, 0.1), abs=0.03)


def test_one_class_has_no_curve():
    with pytest.raises(InputError, match="both good and bad"):
        auc([1, 1], [0.2, 0.3])


def test_with_one_bad_in_each_fold_the_error_is_that_of_a_mean_of_five():
    places = [0.1, 0.9, 0.5, 0.3, 0.8]
    scores = np.concatenate([[place, *np.linspace(0, 1, 2000)] for place in places])
    area = auc(np.arange(len(scores)) % 2001 == 0, scores, folds=np.arange(len(scores)) // 2001)
    assert area.error == pytest.approx(np.std(places, ddof=1) / 5**0.5, rel=0.01)


@given(st.integers(0, 999))
def test_a_weight_moves_the_calibration_bands_as_copies_of_its_row_would(seed):
    rng = np.random.default_rng(seed)
    chance, copies = rng.random(60).round(1), rng.integers(0, 6, 60)
    is_bad = rng.random(60) < chance
    weighted = calibration(is_bad, chance, copies, squared_weights=copies)
    copied = calibration(is_bad.repeat(copies), chance.repeat(copies))
    np.testing.assert_array_equal(weighted.band.repeat(copies), copied.band)
    for figure in ("predicted", "observed", "low", "high"):
        assert getattr(weighted, figure) == pytest.approx(getattr(copied, figure))
