import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from finmine import InputError
from finmine.binning import WOEBinner
from finmine.binning._tally import roundest
from tests.credit.borrowers import borrowers


def from_counts(counts):
    """A column whose value i has counts[i] = (goods, bads)."""
    x = np.repeat(np.arange(len(counts)), np.sum(counts, axis=1))
    return {"x": x}, np.concatenate([[0] * goods + [1] * bads for goods, bads in counts])


def turns(values):
    signs = np.sign(np.diff(values))
    return np.count_nonzero(np.diff(signs[signs != 0]))


def naive_iv(counts, totals):
    goods, bads = (np.asarray(counts) / totals).T
    return float((goods - bads) @ np.log(goods / bads))


def naive_mdlp(x, y):
    def entropy(labels):
        shares = np.unique(labels, return_counts=True)[1] / len(labels)
        return -shares @ np.log2(shares), len(shares)

    def after(cut):
        return sum(side.mean() * entropy(y[side])[0] for side in (x < cut, x >= cut))

    if len(cuts := np.unique(x)[1:]) == 0:
        return []
    left = x < (cut := min(cuts, key=after))
    (h, k), (h1, k1), (h2, k2) = entropy(y), entropy(y[left]), entropy(y[~left])
    delta = math.log2(3**k - 2) - (k * h - k1 * h1 - k2 * h2)
    if h - after(cut) <= (math.log2(len(y) - 1) + delta) / len(y):
        return []
    return [*naive_mdlp(x[left], y[left]), cut, *naive_mdlp(x[~left], y[~left])]


def test_the_published_weight_of_evidence():
    table = WOEBinner().fit(*from_counts([(1344, 957), (8656, 9043)])).table()
    assert round(table["woe"][0], 2) == 0.34
    assert table["iv"].sum() == pytest.approx(naive_iv([(1344, 957), (8656, 9043)], 10_000))


@given(
    st.lists(st.tuples(st.integers(15, 30), st.integers(15, 30)), min_size=2, max_size=7),
    st.sampled_from(["auto", "monotone", "increasing"]),
    st.integers(2, 8),
    st.sampled_from([0.05, 0.2]),
)
def test_optimal_bins_are_the_best_of_every_partition(counts, direction, max_bins, min_share):
    totals, best = np.sum(counts, axis=0), 0.0
    for size in range(1, max_bins):
        for cuts in itertools.combinations(range(1, len(counts)), size):
            merged = np.add.reduceat(counts, [0, *cuts])
            rates = merged[:, 1] / merged.sum(axis=1)
            fits = turns(rates) <= (direction == "auto")
            fits &= direction != "increasing" or (np.diff(rates) >= 0).all()
            if fits and merged.sum(axis=1).min() >= min_share * totals.sum():
                best = max(best, naive_iv(merged, totals))
    constraints = {"x": {"direction": direction}}
    binner = WOEBinner(max_bins=max_bins, min_share=min_share, constraints=constraints)
    assert binner.fit(*from_counts(counts)).iv_["x"] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_mdlp_cuts_where_the_plain_recursion_does(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(40, size=1500)
    y = (rng.random(1500) < np.array([0.1, 0.6, 0.2, 0.9, 0.0])[x // 8]).astype(int)
    cuts = WOEBinner("mdlp", min_share=0).fit({"x": x}, y).variables_[0].bins.cuts
    assert list(cuts) == naive_mdlp(x, y)
    assert len(cuts) >= 4


def test_mdlp_leaves_noise_whole():
    frame, y, _ = borrowers(3000)
    assert WOEBinner("mdlp").fit(frame, y).table("noise")["bin"][0] == "any value"


def test_a_step_is_found_where_a_tree_finds_it():
    rng = np.random.default_rng(0)
    x = rng.random(5000)
    y = rng.random(5000) < np.where(x > 0.3172, 0.5, 0.05)
    stump = DecisionTreeClassifier(max_depth=1).fit(x[:, None], y)
    codes = WOEBinner(max_bins=2).fit({"x": x}, y).codes({"x": x})[:, 0]
    assert (codes == stump.apply(x[:, None]) - 1).all()


@pytest.mark.parametrize("missing", ["bin", "mode"])
@pytest.mark.parametrize("method", ["optimal", "mdlp"])
def test_the_table_the_transform_and_the_stored_binner_agree(method, missing):
    frame, y, _ = borrowers(3000)
    frame = frame.with_columns(job=pl.when(pl.col("age") % 9 > 0).then("job"))
    binner = WOEBinner(method, missing=missing, special=[98, -1]).fit(frame, y)
    evidence, codes = binner.transform(frame), binner.codes(frame)
    for place, name in enumerate(frame.columns):
        table = binner.table(name)
        assert np.bincount(codes[:, place], y, table.height).tolist() == table["bads"].to_list()
        assert np.bincount(codes[:, place], None, table.height).tolist() == table["count"].to_list()
        assert (evidence[:, place] == table["woe"].to_numpy()[codes[:, place]]).all()
    as_text = frame.cast(pl.String).to_dict()
    assert (WOEBinner.from_state(binner.to_state()).transform(as_text) == evidence).all()


def test_missing_cells_have_a_bin_or_go_to_the_mode():
    table, y = {"x": [1] * 30 + [2] * 50 + [None] * 20}, [0, 1, 1] * 10 + [0, 0, 0, 1, 0] * 14
    assert WOEBinner().fit(table, y).table()["count"].to_list() == [30, 50, 20]
    by_mode = WOEBinner(missing="mode").fit(table, y).table()
    assert by_mode["bin", "count"].rows() == [("< 2", 30), (">= 2 or (missing)", 70)]


def test_each_special_code_has_a_bin_and_a_pure_bin_a_finite_weight():
    x, y = [1] * 40 + [96] * 5 + [98] * 5, [0, 1] * 20 + [0] * 5 + [1] * 5
    table = WOEBinner(special={"x": [98, 96]}).fit({"x": x}, y).table()
    assert table["bin"].to_list() == ["any value", "96 (special)", "98 (special)", "(missing)"]
    assert table["woe"].to_list() == pytest.approx([0, math.log(11), -math.log(11), 0])


def test_categories_merge_with_those_of_like_risk_and_an_unseen_one_weighs_nothing():
    column, y = from_counts([(90, 10), (50, 50), (88, 12), (52, 48)])
    binner = WOEBinner(max_bins=2).fit({"x": np.array(list("abcd"))[column["x"]]}, y)
    assert binner.table()["bin"].to_list()[:2] == ["a | c", "b | d"]
    assert binner.transform({"x": [" A", "z"]})[:, 0].tolist() == [binner.table()["woe"][0], 0]


def test_ten_thousand_rare_categories_are_no_evidence():
    rng = np.random.default_rng(0)
    names, y = rng.integers(10_000, size=20_000).astype(str), rng.random(20_000) < 0.2
    assert WOEBinner().fit({"name": names}, y).iv_["name"] < 0.01


def test_fixed_cuts_and_groups_stand():
    frame, y, _ = borrowers(2000)
    fixed = {"age": {"cuts": [19, 50.5]}, "job": {"groups": [["cook", "NURSE"], ["Pilot"]]}}
    binner = WOEBinner(constraints=fixed).fit(frame, y)
    assert binner.table("age")["bin"].to_list()[:3] == ["< 19", "19 to < 50.5", ">= 50.5"]
    assert binner.table("job")["bin"].to_list()[:3] == ["Cook | Nurse", "Pilot", "(any other)"]


def test_order_and_library_make_no_difference():
    frame, y, _ = borrowers(2000)
    frame = frame.with_columns(noise=pl.when(pl.col("age") > 20).then("noise").otherwise(np.inf))
    expected, rows = WOEBinner().fit(frame, y), np.random.default_rng(0).permutation(2000)
    assert WOEBinner().fit(frame[rows], y[rows]).table().equals(expected.table())
    assert WOEBinner().fit(frame.to_dict(), y).table().equals(expected.table())
    pandas = pd.DataFrame(frame.to_dict(as_series=False)).astype({"debt": "Float64"})
    assert WOEBinner().fit(pandas, y).table().equals(expected.table())
    assert (expected.transform(pandas[pandas.columns[::-1]]) == expected.transform(frame)).all()


def test_a_whole_weight_repeats_its_row():
    frame, y, _ = borrowers(1000)
    times = np.random.default_rng(0).integers(4, size=1000)
    rows = np.repeat(np.arange(1000), times)
    weighted, repeated = WOEBinner().fit(frame, y, times), WOEBinner().fit(frame[rows], y[rows])
    assert weighted.table().equals(repeated.table())


@pytest.mark.parametrize("cells", [[None] * 20, [3] * 20, ["a"] * 20, [1e308, -1e308] * 10])
def test_a_column_that_tells_nothing_has_no_information(cells):
    binner = WOEBinner().fit({"x": cells}, [0, 0, 1, 1] * 5)
    assert binner.iv_ == {"x": 0}
    assert not binner.transform({"x": cells}).any()


@given(
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_a_cut_parts_any_two_numbers(first, second):
    low, high = sorted([first, second])
    assert low == high or low < roundest(low, high) <= high


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "best"}, "optimal, mdlp"),
        ({"max_bins": 1}, "from 2 to"),
        ({"min_share": 5}, "share from 0 to 0.5"),
        ({"special": {"agee": 1}}, '"agee", which is not among'),
        ({"constraints": {"age": {"cut": [1]}}}, 'no setting "cut"'),
        ({"constraints": {"age": {"cuts": ["ten"]}}}, "not a number"),
        ({"constraints": {"age": {"direction": "up"}}}, "increasing, decreasing"),
        ({"constraints": {"job": {"cuts": [1]}}}, "It takes groups"),
        ({"constraints": {"job": {"groups": ["cook"]}}}, "lists in a list"),
        ({"constraints": {"job": {"groups": [["cook"], ["Cook"]]}}}, "in two groups"),
    ],
)
def test_a_bad_setting_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        WOEBinner(**settings).fit(*borrowers(100)[:2])


@pytest.mark.parametrize(("y", "message"), [([1, 1, 1], "one class"), ([0, 1, 2], "binary")])
def test_it_needs_two_classes(y, message):
    with pytest.raises(InputError, match=message):
        WOEBinner().fit({"x": [1, 2, 3]}, y)


def test_it_works_in_a_searched_pipeline():
    frame, y, _ = borrowers(1500)
    pipeline = make_pipeline(WOEBinner(), LogisticRegression())
    search = GridSearchCV(pipeline, {"woebinner__max_bins": [2, 6]}, scoring="roc_auc", cv=2)
    assert search.fit(frame, y).best_score_ > 0.65


@parametrize_with_checks([WOEBinner()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
