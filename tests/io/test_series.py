import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from finmine import InputError
from finmine.io import SeriesSet, load_new_series, load_series, read_any, read_series

X = np.random.default_rng(0).normal(size=(4, 10)).round(4)
Y = [1, -1, 1, -1]
STEPS = [f"t{step}" for step in range(10)]


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


FIRST = [[label, *row] for label, row in zip(Y, X.tolist(), strict=True)]
LAST = [[*row[1:], row[0]] for row in FIRST]
FORMS = {
    "ucr.tsv": lines(FIRST, "\t"),
    "commas.csv": lines(FIRST),
    "european.csv": lines(FIRST, ";").replace(".", ","),
    "old ucr.txt": "".join("".join(f"{value:16.7e}" for value in row) + "\n" for row in FIRST),
    "label last.csv": lines(LAST),
    "named.csv": lines([["Class", *STEPS], *FIRST]),
    "named oddly.csv": lines([[*STEPS, "outcome"], *LAST]),
    "numbered.csv": lines([["label", *range(10)], *FIRST]),
    "numbered by pandas.csv": lines(
        [["", *range(11)], *([n, *row] for n, row in enumerate(FIRST))]
    ),
    "with ids.csv": lines([["id", "y", *STEPS], *([f"s{n}", *row] for n, row in enumerate(FIRST))]),
    "blank lines.tsv": "# made today\n" + lines(FIRST, "\t").replace("\n", "\n\n"),
    "a.ts": "#x\n@problemName a\n@classLabel true -1 1\n@data\n"
    + "".join(f"{','.join(map(str, row[1:]))}:{row[0]}\n" for row in FIRST),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_series(saved, name):
    found = read_any(saved(FORMS[name], name))
    assert isinstance(found, SeriesSet)
    assert_array_equal(found.X, X)
    assert found.y.tolist() == Y


@pytest.mark.parametrize(
    "values", [X, np.column_stack([np.full(4, 100), X + 100]), (X * 9).round()]
)
def test_series_without_labels(saved, values):
    found, labels = read_series(saved(lines(values.tolist(), "  "), "charts.data"))
    assert_array_equal(found, values)
    assert labels is None


def test_a_file_sorted_by_class_has_labels(saved):
    rows = [[label, -0.5 - row / 1000, 0.25, 0.75] for label in (0, 1) for row in range(40)]
    assert read_series(saved(lines(rows)))[1].tolist() == [0] * 40 + [1] * 40


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("read", [read_any, load_series])
@pytest.mark.parametrize("first", [Y, [20240102, 20240103, 20240104, 20240105]])
def test_a_whole_first_step_in_memory_is_no_label_and_no_date(container, read, first):
    values = np.column_stack([first, X])
    found = read(container(values))
    assert_array_equal(found.X, values)
    assert found.y is None


def test_a_masked_step_is_missing():
    found = load_series(np.ma.array([[1.5, 999, 2.5]], mask=[[0, 1, 0]]))
    assert_array_equal(found.X, [[1.5, np.nan, 2.5]])


@pytest.mark.parametrize("target", [None, "1", "kind"])
def test_a_models_length_tells_a_first_step_from_a_label(saved, target):
    path = saved(lines(FIRST))
    assert load_new_series(path, target=target, length=10).y.tolist() == Y
    unlabelled = load_new_series(path, target=target, length=11)
    assert_array_equal(unlabelled.X, FIRST)
    assert unlabelled.y is None


def test_a_named_label_is_never_taken_for_a_step(saved):
    path = saved(lines([["kind", *"abcdefghij"], *FIRST]))
    assert load_new_series(path, target="kind", length=11).y.tolist() == Y


def test_the_target_can_be_given(saved):
    path = saved("5\t6\t1\n7\t9\t2\n", "counts.tsv")
    assert read_series(path)[1].tolist() == [5, 7]
    assert read_series(path, target="3")[1].tolist() == [1, 2]
    assert read_series(path, target="none")[0].shape == (2, 3)


def test_spellings_of_a_label_are_one_class(saved):
    _, labels = read_series(saved("Up,1.5,2\n up,3.5,4\nUp,5.5,6\nDown,7.5,8\n"))
    assert labels.tolist() == ["Up", "Up", "Up", "Down"]


@pytest.mark.parametrize("padding", ["", "\tNaN\tNaN"])
def test_unequal_series_come_as_a_list(saved, padding):
    text = f"1\t0.5\t1.5{padding}\n" * 200 + "2\t0.5\t?\t2.5\t3.5\n"
    found = load_series(saved(text, "a.tsv"))
    assert_array_equal(found.X[0], [0.5, 1.5])
    assert_array_equal(found.X[-1], [0.5, np.nan, 2.5, 3.5])
    assert "missing inside 1 series" in found.notes[-1]


def test_a_label_may_have_a_space_in_it(saved):
    text = "".join("double top" + "\t0.5" * steps + "\n" for steps in range(3, 12))
    assert read_series(saved(text, "a.tsv"))[1].tolist() == ["double top"] * 9


def test_several_variables(saved):
    values, labels = read_series(saved("@classLabel false\n@data\n1,2,3:4,5,6\n", "a.ts"))
    assert (values.tolist(), labels) == ([[[1, 4], [2, 5], [3, 6]]], None)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ts", "@data\n", "no rows"),
        ("a.ts", "1,2:a\n", "line 1: data comes before"),
        ("a.ts", "@data\n1,x\n", 'line 2: "x" is not a number'),
        ("a.ts", "@data\n1,2:3\n", "variables differ in length"),
        ("a.ts", "@data\n1,2:3,4\n1,2\n", "number of variables"),
        ("a.ts", "@classLabel true a\n@data\n1,2\n", "no label"),
        ("a.tsv", "1\t0.5\t1.5\n\t0.5\t1.5\n", "row 2 has no label"),
        ("a.csv", "date,A,B\n2024-01-12,1,2\n", "does not have a series in each row"),
        ("a.csv", "name,home\nx,own\n", "does not have a series in each row"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(saved, name, text, message):
    with pytest.raises(InputError, match=message):
        read_series(saved(text, name))


def test_the_archive_reads_as_numpy_does(data):
    stem = data / "series" / "GunPoint" / "GunPoint_TRAIN"
    table = np.loadtxt(stem.with_suffix(".tsv"))
    for suffix in (".tsv", ".ts"):
        values, labels = read_series(stem.with_suffix(suffix))
        np.testing.assert_allclose(values, table[:, 1:], atol=1e-7)
        assert_array_equal(labels, table[:, 0])
