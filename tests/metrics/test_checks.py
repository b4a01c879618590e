import numpy as np
import pandas as pd
import polars as pl
import pytest

from finmine import InputError, metrics
from finmine.credit import compare, screen

LABELS, SCORES = [0, 0, 1, 1, 0], [0.1, 0.2, 0.8, 0.9, 0.0]
OF_SCORES = [metrics.auc, metrics.roc_curve, metrics.brier, metrics.calibration]
OF_LABELS = [
    *(lambda y, measure=measure: measure(y, SCORES) for measure in OF_SCORES),
    lambda y: metrics.decisions(y, LABELS),
    lambda y: metrics.decisions(LABELS, y),
    lambda y: metrics.mcnemar(y, LABELS),
    lambda y: metrics.mcnemar(LABELS, y),
    lambda y: screen({"x": SCORES}, y),
    lambda y: compare({"x": SCORES}, y),
]
WITH_A_GAP = [
    [0, 0, 1, 1, np.nan],
    [0, 0, 1, 1, None],
    np.ma.array(LABELS, mask=[0, 0, 0, 0, 1]),
    pl.Series([False, False, True, True, None]),
    pd.Series([False, False, True, True, None], dtype="boolean"),
]


@pytest.mark.parametrize("call", OF_LABELS)
def test_labels_are_checked_and_never_cast(call):
    for labels in WITH_A_GAP:
        with pytest.raises(InputError, match="is missing in 1 of its rows"):
            call(labels)
    with pytest.raises(InputError, match="holds -1"):
        call([-1, -1, 1, 1, -1])
    with pytest.raises(InputError, match="other than real numbers"):
        call(["good", "good", "bad", "bad", "good"])
    with pytest.raises(InputError, match="one value for each"):
        call(LABELS[:4])


@pytest.mark.parametrize("measure", OF_SCORES)
def test_scores_and_weights_are_checked(measure):
    for scores in WITH_A_GAP:
        with pytest.raises(InputError, match="is missing in 1 of its rows"):
            measure(LABELS, scores)
    with pytest.raises(InputError, match=r"has the shape \(5, 2\)"):
        measure(LABELS, np.full((5, 2), 0.5))
    for weights in ([1, 1, 1, 1, -1], [1, 1, 1, 1, np.inf], [0] * 5, [1, 1, 1, 1, np.nan]):
        with pytest.raises(InputError, match="`weights`"):
            measure(LABELS, SCORES, weights)


def test_points_are_no_probabilities_and_counts_no_shares():
    for measure in (metrics.brier, metrics.calibration):
        with pytest.raises(InputError, match="`probability` holds 640"):
            measure(LABELS, [600, 620, 500, 520, 640])
    with pytest.raises(InputError, match="not a count"):
        metrics.wilson(30, 100)
    with pytest.raises(InputError, match="`p_values` is missing"):
        metrics.holm([0.01, np.nan])


def test_areas_of_other_rows_cannot_be_paired():
    with pytest.raises(InputError, match="same rows"):
        metrics.delong(metrics.auc(LABELS, SCORES), metrics.auc(LABELS[:4], SCORES[:4]))


@pytest.mark.parametrize("labels", [*WITH_A_GAP, ["a", "a", "b", "b", np.nan]])
def test_missing_labels_are_no_group(labels):
    distances = np.abs(np.subtract.outer(SCORES, SCORES))
    for measure, first in (
        (metrics.agreement, LABELS),
        (metrics.validity, distances),
        (metrics.within_group_correlation, distances),
    ):
        with pytest.raises(InputError, match="`labels` is missing"):
            measure(first, labels)


def test_a_missing_distance_is_refused():
    with pytest.raises(InputError, match="`distances` has missing"):
        metrics.silhouettes(np.ma.masked_equal(np.eye(5), 1), LABELS)
