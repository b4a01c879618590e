"""The modeller's controls, from the study's keywords to its tables."""

import tomllib
from functools import cache

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from finmine import InputError, studies
from finmine.cli import main
from tests.credit.borrowers import borrowers

FRAME, Y, LOG_ODDS = borrowers(3000)
LOANS = FRAME.with_columns(default=Y)
MONTH = np.arange(3000) // 300
rng = np.random.default_rng(0)


def credit(table=LOANS, models="scorecard", **settings):
    return studies.credit(table, "default", models=models, **settings)


def card_auc(result):
    return result.tables["comparison"].filter(model="scorecard")["auc"].item()


plain = cache(credit)


def test_the_headline_is_the_saved_models_though_another_is_better():
    summary = credit(models="logistic,hunt", keep="hunt").summary
    area = next(row["auc"] for row in summary["comparison"]["models"] if row["model"] == "hunt")
    assert summary["comparison"]["best"] != "hunt"
    assert f"the saved model (hunt) has an AUC of {area:.3f}" in summary["findings"][0]


def test_a_result_too_good_to_believe_says_so_first():
    summary = credit(LOANS.with_columns(x=2.3 * Y + rng.normal(size=3000))).summary
    assert summary["verdict"] == "too good"
    assert summary["findings"][0].startswith("This result is too good to believe")
    assert 'check "x"' in summary["findings"][0]


def test_each_loans_held_out_score_is_written_by_its_row():
    held_out = plain().tables["held_out"]
    assert held_out["row", "bad"].rows() == list(enumerate(Y, 1))
    areas = [roc_auc_score(fold["bad"], -fold["score"]) for fold in held_out.partition_by("fold")]
    assert np.mean(areas) == pytest.approx(card_auc(plain()))


def test_with_time_the_tested_card_is_saved_and_its_promise_is_checked():
    is_bad = np.where(MONTH >= 7, Y | (rng.random(3000) < 0.1), Y)
    table = LOANS.with_columns(month=MONTH, default=is_bad)
    tested, refitted = (credit(table, time="month", refit=refit) for refit in (False, True))
    held_out = tested.tables["held_out"]
    assert tested.model.predict(table[2100:])["score"].equals(held_out["score"])
    assert not refitted.model.predict(table[2100:])["score"].equals(held_out["score"])
    promised, observed = held_out["probability"].mean(), is_bad[2100:].mean()
    assert tested.summary["kept"]["out_of_time"] == pytest.approx(
        {"promised": promised, "observed": observed, "holds": False}
    )
    assert f"promised {promised:.1%} bads and met {observed:.1%}" in str(tested)


def test_the_cutoff_follows_a_share_or_a_score():
    decisions = credit(approve=0.7).model.predict(LOANS)["decision"]
    assert (decisions == "approve").mean() == pytest.approx(0.7, abs=0.01)
    scored = credit(cutoff=530).model.predict(LOANS)
    assert (scored["decision"] == "approve").equals(scored["score"] >= 530)


def test_only_takes_patterns_and_each_constraint_has_its_cost():
    result = credit(only="AGE,*t*,j?b", exclude="deb*", monotone=True)
    assert result.summary["data"]["predictors"] == ["age", "late", "job"]
    costs = dict(result.tables["constraints"]["constraint", "cost"].rows())
    assert costs.keys() == {"monotone", "only", "exclude", "all"}
    free = card_auc(credit(only="age,late,job")) - card_auc(result)
    assert costs["monotone"] == pytest.approx(free)
    assert costs["all"] > costs["exclude"] > 0.02 > abs(costs["only"])


def test_a_runs_bins_file_gives_its_card_again_and_an_edit_is_never_lost(tmp_path):
    LOANS.write_csv(tmp_path / "loans.csv")
    out, bins = tmp_path / "out", tmp_path / "out" / "bins.toml"
    command = ["credit", str(tmp_path / "loans.csv"), "--target", "default", "--out", str(out)]

    def card(*flags):
        run = CliRunner().invoke(main, [*command, "--models", "scorecard", *flags])
        assert run.exit_code == 0, run.output
        return pl.read_csv(out / "scorecard.csv").sort("variable", "bin")

    first, text = card(), bins.read_text()
    again = card("--bins", str(bins))
    assert again["variable", "bin"].equals(first["variable", "bin"])
    assert (again["points"] - first["points"]).abs().mean() < 2
    edited = text.replace("# points", "points").replace('["debt"]', '["debt"]\nreason = "Debt"')
    bins.write_text(edited)
    assert card("--bins", str(bins))["points"].equals(first["points"])
    assert "Debt" in pl.read_csv(out / "reasons.csv")["text"]
    card()
    assert bins.read_text() == edited


def test_any_name_and_category_survive_the_bins_file():
    jobs = LOANS["job"].replace({"Cook": 'a "cook"\\ #1', "Pilot": "飞行员"})
    table = LOANS.with_columns(jobs).rename({"job": 'job.title ["x"]'})
    first = credit(table)
    text = next(part.texts["bins.toml"] for part in first.parts if "bins.toml" in part.texts)
    again = credit(table, bins=tomllib.loads(text), exclude="age")
    bins = (one.tables["scorecard"].filter(pl.col("variable") != "age") for one in (first, again))
    assert set(next(bins)["variable", "bin"].rows()) == set(next(bins)["variable", "bin"].rows())


def test_grades_are_tested_on_held_out_scores_and_saved_with_the_model():
    result = credit(grades=5)
    grades, held_out = result.tables["grades"], result.tables["held_out"]
    by_grade = held_out.group_by("grade").agg(pl.mean("probability", "bad")).sort("grade")
    assert grades["predicted", "observed"].to_numpy() == pytest.approx(by_grade[:, 1:].to_numpy())
    scored = result.model.predict(LOANS).join(grades, "grade")
    assert (scored["score"] >= scored["lowest_score"]).all()
    own = credit(grades=pl.DataFrame({"grade": ["prime", "sub"], "lowest_score": [550, 0]}))
    assert own.tables["grades"]["grade", "lowest_score"].rows() == [("prime", 550), ("sub", 0)]


def test_the_incumbent_is_compared_and_not_learned_from():
    letters = np.array(list("ABCDE"))[
        np.digitize(LOG_ODDS + rng.normal(0, 2, 3000), [-4, -2, 0, 2])
    ]
    result = credit(LOANS.with_columns(old=letters), incumbent="old", approve=0.7)
    assert "old" not in result.summary["data"]["predictors"]
    incumbent = result.summary["incumbent"]
    assert (incumbent["verdict"], incumbent["higher_is_safer"]) == ("better", False)
    assert incumbent["bads_saved"] > 0


def test_rejects_come_from_a_file_or_from_the_table_alike():
    is_refused = pl.Series(LOG_ODDS > 0)
    from_file = credit(LOANS.filter(~is_refused), rejects=FRAME.filter(is_refused))
    marked = LOANS["default"].cast(pl.String).set(is_refused, "declined")
    from_table = credit(LOANS.with_columns(marked), rejected="declined")
    assert from_file.tables["scorecard"].equals(from_table.tables["scorecard"])
    without = credit(LOANS.filter(~is_refused))
    assert from_file.tables["scorecard_without_rejects"].equals(without.tables["scorecard"])
    assert from_file.summary["reject_inference"]["auc_without"] == card_auc(without)
    with_them, alone = (one.model.predict(FRAME)["probability"] for one in (from_file, without))
    assert with_them.mean() > alone.mean()


def test_what_only_the_accepted_have_filled_in_gets_no_points():
    is_refused = pl.Series(LOG_ODDS > 0)
    term = pl.Series("term", rng.choice([36, 48, 60], 3000)).set(is_refused, None)
    loans, rejects = LOANS.with_columns(term), FRAME.with_columns(term).filter(is_refused)
    result = credit(loans.filter(~is_refused), rejects=rejects)
    assert "100% of the rejects lack it" in dict(result.tables["excluded"].rows())["term"]
    without = credit(LOANS.filter(~is_refused), rejects=rejects)
    assert result.tables["scorecard"].equals(without.tables["scorecard"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"approve": 70}, "Give a share"),
        ({"approve": 0.7, "cutoff": 500}, "Give one of them"),
        ({"grades": 1}, "from 2 to 26"),
        ({"only": "bureau_*"}, 'no column "bureau_'),
        ({"incumbent": "job"}, "order of the values"),
        ({"rejects": FRAME.drop("debt")}, 'lacks "debt"'),
        ({"bins": {"age": {"cuts": list(range(2000))}}}, "at most 200"),
        ({"bins": {"age": {"cuts": [30], "points": [1]}}}, "Give 2 for its ordinary bins"),
    ],
)
def test_a_wrong_control_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        credit(models="hunt", **settings)
