import json
import re

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import finmine
from finmine import InputError, studies
from finmine.cli import main
from finmine.datasets import make_patterns
from finmine.io import SeriesSet
from finmine.neighbors import select_neighbors
from tests.browser import headlines_of, opened


def flats(count, seed):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(30, 150, count).round(2), rng.uniform(0, 1, count).round(3)
    district = rng.choice(["North", "<b>South</b>", "=1+1"], count)
    price = (area * (2 - age) + 60 * (district == "North") + rng.normal(0, 9, count)).round(2)
    columns = {"id": np.arange(count) + 1, "area": area, "age": age, "district": district}
    return pl.DataFrame(columns | {"price": price, "dear": np.where(price > 150, "Yes", "no")})


def write_series(path, X, y=None):
    rows = [[*([] if y is None else [y[i]]), *series] for i, series in enumerate(X)]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("target", "peer"), [("dear", KNeighborsClassifier), ("price", KNeighborsRegressor)]
)
def test_a_table_is_predicted_as_by_scikit_learn_on_standardised_columns(target, peer):
    train, test, features = flats(300, 0), flats(100, 1), ["area", "age"]
    result = studies.knn(train["id", *features, target], target=target, test=test, k=5)
    theirs = make_pipeline(StandardScaler(), peer(5)).fit(train[features], train[target])
    predictions = result.tables["predictions"]
    assert predictions["prediction"].to_list() == pytest.approx(
        list(theirs.predict(test[features]))
    )
    nearest = theirs[1].kneighbors(theirs[0].transform(test[features]))[1] + 1
    assert predictions.select("^neighbor_.*$").rows() == list(map(tuple, nearest))
    assert predictions["id"].cast(int).to_list() == test["id"].to_list()
    assert result.tables["excluded"]["name"].to_list() == ["id"]


def test_the_score_and_baseline_on_a_test_file_are_those_of_its_predictions():
    train, test = flats(3000, 0), flats(3000, 1)
    result = studies.knn(train, target="price", test=test, exclude="dear")
    rows, truth, facts = result.tables["predictions"], test["price"], result.summary["test"]
    assert facts["error"] == pytest.approx(((rows["prediction"] - truth) ** 2).mean() ** 0.5)
    baseline = ((train["price"].mean() - truth) ** 2).mean() ** 0.5
    assert facts["baseline_error"] == pytest.approx(baseline)
    assert facts["coverage"] == ((rows["lo_90"] <= truth) & (truth <= rows["hi_90"])).mean()
    assert 0.88 <= facts["coverage"] <= 0.92


def test_on_pure_noise_the_best_of_fifty_k_is_not_passed_off_as_skill():
    lowest, reported, claims = [], [], 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        noise = pl.DataFrame({"a": rng.random(100), "b": rng.random(100), "y": [0, 1] * 50})
        result = studies.knn(noise, target="y")
        lowest.append(result.tables["error_by_k"]["error"].min())
        reported.append(result.summary["left_out"]["error"])
        claims += result.summary["left_out"]["beats_baseline"]
    assert np.mean(lowest) < 0.45 < np.mean(reported)
    assert claims <= 2


def test_the_order_of_rows_and_the_jobs_change_nothing():
    train, test = flats(1500, 0).drop("id").with_columns(pl.col("age").round(1)), flats(50, 1)
    first = studies.knn(train, target="price", test=test, jobs=1)
    second = studies.knn(train.reverse(), target="price", test=test, jobs=2)
    assert first.summary == second.summary
    answers = [r.tables["predictions"].drop("^neighbor_.*$") for r in (first, second)]
    assert answers[0].equals(answers[1])


def test_a_saved_model_reads_a_file_as_people_write_it(tmp_path):
    train, test = flats(300, 0).drop("price"), flats(40, 1).drop("price")
    result = studies.knn(train, target="dear", test=test)
    messy = test.with_columns(pl.col("district", "dear").str.to_uppercase())
    messy = messy.select(reversed(messy.columns)).rename({"area": "Area"})
    messy.write_csv(tmp_path / "new.csv", separator=";", decimal_comma=True)
    again = studies.predict(finmine.load(result.save(tmp_path / "out")), tmp_path / "new.csv")
    assert (
        again.tables["predictions"]
        .drop("actual")
        .equals(result.tables["predictions"].drop("actual"))
    )
    assert again.summary["test"] == result.summary["test"]


def test_a_long_file_is_predicted_in_batches_and_in_order(tmp_path):
    model = studies.knn(flats(50, 0).drop("price"), target="dear", k=1).model
    many = flats(1000, 1).with_columns(remark=pl.lit("x" * 200))
    pl.concat([many] * 150).write_csv(tmp_path / "many.csv")
    result = studies.predict(model, tmp_path / "many.csv")
    assert len(list(result.parts[-1].tables["predictions"])) > 1
    rows = result.tables["predictions"]
    assert rows["row"].to_list() == list(range(1, 150_001))
    assert rows["prediction"].to_list() == model.predict(many)["prediction"].to_list() * 150


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda new: flats(300, 0), "exact copies of training data"),
        (lambda new: new.with_columns(pl.col("area") * 10), "unusually far"),
        (lambda new: new.with_columns(district=pl.lit("East")), '100 in "district"'),
        (
            lambda new: new.with_columns(dear=pl.lit("maybe")),
            "classes that the training data lacks",
        ),
    ],
)
def test_new_data_that_the_score_does_not_suit_gets_a_caution(change, warning):
    model = studies.knn(flats(300, 0), target="dear").model
    assert warning not in repr(studies.predict(model, flats(100, 1)))
    assert warning in repr(studies.predict(model, change(flats(100, 1))))


def test_rows_without_an_outcome_are_left_out_and_still_counted():
    table = pl.DataFrame({"x": [9.5, 1.5, 2.5, 7.5, 8.5], "y": [None, "a", "A ", "b", "b"]})
    rows = studies.knn(table, target="y", test=table, k=1).tables["predictions"]
    assert rows["neighbor_1"].to_list() == [5, 2, 3, 4, 5]
    assert rows["prediction"].to_list() == ["b", "A", "A", "b", "b"]


def test_series_at_different_price_levels_are_told_apart_by_shape():
    X, y = make_patterns(200, 60)
    prices = (10 + X) * np.random.default_rng(0).lognormal(0, 2, (200, 1))
    result = studies.knn(SeriesSet(prices[:100], y[:100]), test=SeriesSet(prices[100:], y[100:]))
    assert result.summary["z_normalize"]
    assert result.summary["test"]["error"] < 0.15


def test_series_may_be_unequal_gappy_empty_or_unlabelled(tmp_path):
    X, y = make_patterns(40, 30)
    y = np.char.replace(y, " ", "_")
    series = [row[: 25 + i % 5].copy() for i, row in enumerate(X)]
    series[0][3] = np.nan
    model = studies.knn(write_series(tmp_path / "train.tsv", series, y), k=1).model
    assert model.predict(write_series(tmp_path / "new.tsv", series))[
        "prediction"
    ].to_list() == list(y)
    with_empty = model.predict([series[1], np.full(9, np.nan), series[2]])
    assert with_empty["prediction"].to_list() == [y[1], None, y[2]]


def test_a_first_step_of_whole_numbers_is_not_taken_for_a_label(tmp_path):
    X, y = np.random.default_rng(0).integers(0, 9, (12, 25)), [1, 2] * 6
    model = studies.knn(write_series(tmp_path / "a.tsv", X, y), metric="euclidean", k=1).model
    assert_allclose(model.predict(write_series(tmp_path / "b.tsv", X))["distance"], 0)


def test_the_command_gives_the_published_errors(data, tmp_path):
    train, test = (data / "series" / "CBF" / f"CBF_{part}.tsv" for part in ("TRAIN", "TEST"))
    for metric, errors in (("euclidean", 133), ("dtw", 3)):
        flags = ["--test", test, "--metric", metric, "--k", 1, "--out", tmp_path]
        assert CliRunner().invoke(main, ["knn", *map(str, [train, *flags])]).exit_code == 0
        assert json.loads((tmp_path / "summary.json").read_text())["test"]["errors"] == errors


def test_ordinary_whole_numbers_are_not_taken_for_ids(data):
    result = studies.knn(data / "credit/taiwan_default.csv.gz", target="LIMIT_BAL", k=1)
    assert result.tables["excluded"]["name"].to_list() == ["ID"]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (flats(30, 0), {}, "Name the column to predict"),
        (flats(30, 0), {"target": "prise"}, 'Did you mean "price"'),
        (flats(2, 0), {"target": "price"}, "Give at least 3"),
        (flats(30, 0).with_columns(dear=pl.lit("no")), {"target": "dear"}, "nothing to learn"),
        (flats(30, 0)["id", "dear"], {"target": "dear"}, "No column is left"),
        (flats(30, 0), {"target": "dear", "task": "regress"}, "no numbers to average"),
        (flats(30, 0), {"target": "dear", "k": 30}, "`k` cannot be 30"),
        (flats(30, 0), {"target": "dear", "k": 0}, "`k` cannot be 0"),
        (flats(30, 0), {"target": "dear", "metric": "near"}, "Choose from"),
        (flats(30, 0), {"target": "dear", "test": flats(5, 1).drop("age")}, 'uses: "age"'),
    ],
)
def test_what_cannot_be_learned_is_refused(table, settings, message):
    with pytest.raises(InputError, match=message):
        studies.knn(table, **settings)


@pytest.mark.parametrize(("target", "is_shown"), [("district", True), ("price", False)])
def test_a_report_shows_awkward_classes_as_text_and_no_cell_of_the_inputs(target, is_shown):
    html = studies.knn(flats(80, 0), target=target, test=flats(20, 1)).to_html()
    with opened(html) as page:
        assert ("<b>South</b>" in page.locator("body").text_content()) == is_shown
        assert page.locator("b", has_text="South").count() == 0


def test_the_demo_is_labelled_and_shows_what_warping_gains():
    result = studies.demo("knn")
    assert result.summary["generated"]
    assert (result.summary["metric"], result.summary["test"]["beats_baseline"]) == ("dtw", True)
    with opened(result.to_html()) as page:
        assert page.get_by_text("Confusion matrix").count() == 3  # the picture, and two scores


def test_a_column_that_restates_the_classes_is_left_out_unless_included():
    table = flats(200, 0).drop("price")
    leaky = table.with_columns(tier=pl.col("dear").replace({"Yes": "A", "no": "B"}))
    result = studies.knn(leaky, target="dear")
    assert result.tables["excluded"]["name"].to_list() == ["id", "tier"]
    assert result.summary["left_out"] == studies.knn(table, target="dear").summary["left_out"]
    kept = studies.knn(leaky, target="dear", include="tier")
    assert kept.tables["excluded"]["name"].to_list() == ["id"]


@pytest.mark.parametrize(
    ("target", "leak"),
    [("price", pl.col("price").cbrt()), ("dear", (pl.col("price") / 50).ceil())],
)
def test_a_column_that_settles_the_outcome_leads_the_findings(target, leak):
    table = flats(200, 0).select("area", "age", target, later=leak)
    assert studies.knn(table, target=target).summary["findings"][0].startswith('"later" alone')
    assert "alone" not in studies.knn(table.drop("later"), target=target).summary["findings"][0]


def test_a_column_filled_in_only_for_one_of_two_classes_is_a_suspect_as_for_loans():
    table = flats(400, 0).select("area", "age", late=pl.int_range(400) % 5 == 0)
    table = table.with_columns(fee=pl.when(pl.col("late") & (pl.col("age") > 0.5)).then("area"))
    assert studies.knn(table, target="late").summary["doubts"]["leaks"] == ["fee"]


def test_the_command_and_the_library_make_the_same_choice():
    X, y = make_patterns(80, 40)
    result = studies.knn(SeriesSet(X[:50], y[:50]), test=X[50:])
    selection = select_neighbors(X[:50], y[:50], form="series")
    assert result.summary["left_out"]["error"] == selection.score.error
    assert result.tables["predictions"]["prediction"].to_list() == list(selection.predict(X[50:]))


def test_rows_entered_twice_lead_the_findings_but_rows_alike_by_chance_do_not():
    table = flats(200, 0).select("area", "age", "district", "dear")
    twice = studies.knn(pl.concat([table, table[:50]]), target="dear").summary["findings"][0]
    assert twice.startswith("40% of the training examples have an exact copy")
    coarse = studies.knn(table["district", "dear"], target="dear").summary["findings"][0]
    assert "exact copy" not in coarse


def test_the_error_in_the_findings_comes_with_its_interval():
    result = studies.knn(SeriesSet(*make_patterns(50, 30)), metric="euclidean")
    low, high = binomtest(result.summary["left_out"]["errors"], 50).proportion_ci(method="wilson")
    assert f"(95% interval: {low:.1%} to {high:.1%})" in result.summary["findings"][0]


def test_no_rare_text_or_personal_id_reaches_the_model_or_the_report():
    table = flats(200, 0).with_columns(
        id=pl.format("marked{}@mail.test", "id"),
        agent=pl.format("marked agent {}", pl.col("id") // 4),
        district=pl.when(pl.col("id") < 5).then(pl.lit("marked isle")).otherwise("district"),
    )
    result = studies.knn(table, target="dear", test=table, exclude="price")
    assert result.tables["predictions"]["id"].equals(table["id"])
    kept = f"{result.model.to_state()}{result.summary}{result.to_html()}".lower()
    assert not re.search(r"marked(\d| agent| isle)", kept)
    assert "north" in kept


def test_rows_and_neighbours_count_the_empty_rows_of_their_files(tmp_path):
    header, *lines = flats(40, 0)["area", "age", "price"].write_csv().splitlines()
    (path := tmp_path / "flats.csv").write_text("\n".join([header, lines[0], ",,", *lines[1:]]))
    rows = studies.knn(path, target="price", test=path, k=1).tables["predictions"]
    assert rows["row"].to_list() == rows["neighbor_1"].to_list() == [1, *range(3, 42)]


def test_a_missed_series_opens_with_its_neighbours_which_are_training_series():
    X, y = make_patterns(80, 30)
    result = studies.knn(SeriesSet(X[:30], y[:30]), test=SeriesSet(X[30:], y[30:]), k=3)
    miss = result.tables["predictions"].filter(pl.col("prediction") != pl.col("actual"))[0]
    nearest = miss["neighbor_1"].item()
    with opened(result.to_html(), draw=False, address=f"#test-series={miss['row'].item()}") as page:
        card = page.locator("#card")
        card.locator(".trace").first.wait_for()
        assert headlines_of(card)["Actual"] == miss["actual"].item()
        card.get_by_role("link", name=str(nearest), exact=True).click()
        card.get_by_text(f"Training series {nearest}").first.wait_for()
        assert headlines_of(card) == {"Outcome": y[nearest - 1]}
