import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import finmine
from finmine import InputError, studies
from finmine._settings.deploying import DIALECTS
from finmine.cli import main
from finmine.credit._deploy import dialects
from tests.credit.borrowers import borrowers

X, Y, _ = borrowers(3000)
LOANS = X.with_columns(default=Y, loan_id=pl.format("L{}", pl.int_range(3000, 0, -1)))
SAVED = Path(__file__).parents[2] / "saved_models"
RESULTS = ["score", "decision", "reason_1", "reason_4", "reason_1_code"]


@cache
def study():
    return studies.credit(LOANS, "default", models="scorecard", grades=4)


def run_sql(folder, table, options=""):
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE applicants AS FROM read_csv('{table}'{options})")
        cursor = database.execute((folder / "scorecard.sql").read_text(encoding="utf-8"))
        names = [column[0] for column in cursor.description]
        return pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)])


def test_the_flag_lists_the_librarys_dialects():
    assert list(DIALECTS) == list(dialects.DIALECTS)


def test_the_sql_of_credit_and_of_export_give_what_predict_gives(tmp_path):
    LOANS.write_csv(file := tmp_path / "loans.csv")
    folder, shared = study().save(tmp_path / "study"), ["loan_id", *RESULTS, "grade"]
    expected = study().model.predict(file)[shared]
    assert run_sql(folder, file)[shared].equals(expected)
    assert export(folder, "--dialect", "duckdb", "--out", tmp_path / "out").exit_code == 0
    assert run_sql(tmp_path / "out", file, ", all_varchar = true")[shared].equals(expected)

    rows = pl.read_csv(tests := tmp_path / "out/test_rows.csv")
    assert run_sql(tmp_path / "out", tests)["score"].equals(rows["expected_score"])
    assert study().model.predict(tests)["score"].equals(rows["expected_score"])


def test_an_export_explains_its_reason_codes():
    tables = studies.export(study().model, to="pmml").tables
    codes = set(tables["test_rows"]["expected_reason_1_code"].drop_nulls())
    assert codes
    assert codes <= set(tables["reasons"]["code"])


def test_an_export_joins_its_model_unless_it_changes_it(tmp_path):
    folder = study().save(tmp_path / "study")
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert export(folder, "--to", "pmml", "--out", folder).exit_code == 0
    assert export(folder, "--cutoff", 560, "--out", folder).exit_code == 2
    changed = {file.name for file in folder.iterdir() if file.read_bytes() != before.get(file.name)}
    assert changed == {"scorecard.pmml", "test_rows.csv", "summary.json"}


def test_a_changed_model_is_saved_beside_its_export(tmp_path):
    LOANS.write_csv(file := tmp_path / "loans.csv")
    flags = ["--bad-rate", "10%", "--cutoff", 560, "--out", tmp_path / "out"]
    assert export(study().save(tmp_path / "study"), *flags).exit_code == 0
    found = finmine.load(tmp_path / "out").predict(file)
    assert run_sql(tmp_path / "out", file)[RESULTS].equals(found[RESULTS])
    assert found["probability"].mean() == pytest.approx(0.1, abs=0.005)
    assert (found["decision"] == "approve").equals(found["score"] >= 560)


def test_a_model_of_release_0_1_0_is_exported_and_scores_one_applicant(tmp_path):
    old = shutil.copytree(SAVED / "credit_scorecard", tmp_path / "old")
    studies.export(old / "model.finmine").save(tmp_path / "out")
    then, rows = pl.read_csv(old / "predictions.csv"), finmine.io.read_table(old / "input.csv")
    found = run_sql(tmp_path / "out", old / "input.csv")["score"]
    assert found.count()
    assert (found == then["score"]).all()
    model = finmine.load(old)
    assert [model.score(row).score for row in rows.iter_rows(named=True)] == then["score"].to_list()


@pytest.mark.parametrize(
    "written",
    [
        {"debt": pl.format("{} kr", "debt")},
        {"job": pl.col("job").replace({"Cook": "İzmir", "Nurse": "ΟΔΟΣ", "Pilot": "北\u3000京"})},
        {"job": pl.when(pl.col("job") == "Cook").then(pl.lit("Yes"))},
        {"AGE": pl.col("debt")},
    ],
    ids=["kr", "scripts", "yes or blank", "twin names"],
)
def test_the_training_file_gets_the_same_score_or_none(tmp_path, written):
    table = LOANS.with_columns(**written)
    (table.drop("debt") if "AGE" in written else table).write_csv(file := tmp_path / "loans.csv")
    result = studies.credit(file, "default", models="scorecard")
    found, expected = run_sql(result.save(tmp_path / "out"), file), result.model.predict(file)
    assert (found["score"] == expected["score"]).all()
    unreadable = ["debt"] if "debt" in written else []
    assert found["unreadable"].drop_nulls().unique().to_list() == unreadable
    assert result.summary["sql"]["unreadable"] == unreadable
    assert np.array_equal(found["score"].is_null(), found["unreadable"].is_not_null())


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("credit_hunt", {}, "Only a scorecard can be exported"),
        ("knn_table", {}, "This is a knn model"),
        ("credit_scorecard", {"to": "pmml", "dialect": "spark"}, "`dialect` goes with"),
    ],
)
def test_what_cannot_be_exported_is_refused(model, settings, message):
    with pytest.raises(InputError, match=message):
        studies.export(SAVED / model, **settings)


def test_scoring_loads_no_sqlglot():
    folder = SAVED / "credit_scorecard"
    script = (
        f"import sys, finmine.studies._credit.study, finmine; finmine.load({str(folder)!r})"
        f".predict({str(folder / 'input.csv')!r}); sys.exit('sqlglot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
