import numpy as np
import pytest
from scipy.stats import beta

from finmine import InputError
from finmine.credit import MasterScale, Scale

SCALE = Scale()


@pytest.mark.parametrize(
    "columns",
    [
        {"lowest_score": [0, 600, 580]},
        {"Min score": [None, 600, 580], "Max score": [579, 999, 599]},
        {"PD from": [1 / 26, 0, 1 / 51], "PD to": [1, 1 / 51, 1 / 26]},
        {"max PD (%)": [100, 100 / 51, 100 / 26]},
        {"pd": [0.0725, 0.0192, 0.02]},
    ],
)
def test_a_master_scale_is_read_from_scores_or_probabilities(columns):
    grades = MasterScale.from_table({"Rating": ["C", "A", "B"], **columns}, SCALE).grades
    assert grades.names == ("A", "B", "C")
    assert grades.lowest_scores[0] in ((600, 601) if "pd" in columns else (600,))
    assert grades.lowest_scores[1] in ((580, 581) if "pd" in columns else (580,))


@pytest.mark.parametrize(
    "table", [{"grade": ["A", "B"], "colour": [1, 2]}, {"grade": ["A", "A"], "score": [600, 500]}]
)
def test_a_table_that_is_no_master_scale_is_refused(table):
    with pytest.raises(InputError, match="grade"):
        MasterScale.from_table(table, SCALE)


def test_made_grades_are_equally_wide_and_none_is_empty():
    scores = np.random.default_rng(0).normal(560, 30, 5000).round()
    grades = MasterScale.from_scores(scores, 7).grades
    assert "".join(grades.names) == "ABCDEFG"
    assert np.ptp(np.diff(grades.lowest_scores)) <= 1
    lumpy = [500] * 50 + [600] * 50
    assert MasterScale.from_scores(lumpy, 7).grades.of(np.array([500, 600])).to_list() == ["B", "A"]


def test_each_grade_gets_the_jeffreys_test_against_its_own_pd():
    table = {"grade": list("ABC"), "lowest_score": [700, 600, 0], "pd": [0.001, 0.02, 0.1]}
    scores, y = np.repeat([650, 500], 1000), np.repeat([1, 0, 1, 0], [40, 960, 105, 895])
    tested = MasterScale.from_table(table, SCALE).test(scores, y, SCALE)
    assert tested["verdict"].to_list() == ["empty", "riskier", "holds"]
    assert tested["lowest_score", "share", "observed"].row(2) == (0, 0.5, 0.105)
    expected = [2 * 2 * beta.cdf(0.02, 40.5, 960.5), 2 * beta.cdf(0.1, 105.5, 895.5)]
    assert tested["p_value"][1:].to_list() == pytest.approx(expected)
