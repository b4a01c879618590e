from dataclasses import asdict

import pytest
from hypothesis import given, strategies as st
from sklearn import metrics as peer

from finmine import InputError
from finmine.metrics import agreement, confusion

labelled = st.lists(st.tuples(st.sampled_from("abcd"), st.integers(-1, 3)), min_size=1, max_size=40)


@given(labelled)
def test_measures_equal_scikit_learns(items):
    known, labels = zip(*items, strict=True)
    ours = asdict(agreement(known, labels))
    for name, score in {
        "rand": peer.rand_score,
        "adjusted_rand": peer.adjusted_rand_score,
        "fowlkes_mallows": peer.fowlkes_mallows_score,
        "mutual_information": peer.mutual_info_score,
        "normalized_mutual_information": peer.normalized_mutual_info_score,
    }.items():
        assert ours[name] == pytest.approx(score(known, labels), abs=1e-12), name
    expected = peer.cluster.contingency_matrix(known, labels)
    assert confusion(known, labels).counts.tolist() == expected.tolist()


def test_the_other_measures_match_a_worked_example():
    measures = agreement(list("aaabbb"), [0, 0, 1, 1, 1, 1])
    assert measures.jaccard == pytest.approx(4 / 9)
    assert measures.f_measure == pytest.approx((4 / 5 + 6 / 7) / 2)
    assert measures.entropy == pytest.approx(4 / 6 * 0.811278)  # a 1:3 split holds 0.81 bits


def test_unequal_lengths_are_refused():
    with pytest.raises(InputError, match="2 known classes and 3 labels"):
        agreement([0, 1], [0, 1, 1])
