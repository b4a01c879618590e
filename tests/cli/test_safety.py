"""What a command does where it could lose a model, misread for an old one, or run out of memory."""

import json
from dataclasses import replace

import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner

from finmine import InputError, load, studies
from finmine.cli import main
from finmine.datasets import make_market
from finmine.io import write_model
from finmine.studies import Result


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


@pytest.fixture
def loans():
    rates = [5 + row / 10 for row in range(80)]
    return pl.DataFrame({"rate": rates, "bad": [int(rate > 9) for rate in rates]})


def test_another_studys_folder_needs_overwrite(loans, tmp_path):
    loans.write_csv(tmp_path / "loans.csv")
    out = replace(Result("Earlier", "", []), study="credit").save(tmp_path / "out")
    command = ("knn", tmp_path / "loans.csv", "--target", "bad", "--out", out)
    refused = run(*command)
    assert (refused.exit_code, "--overwrite" in refused.output) == (2, True)
    assert run(*command, "--overwrite").exit_code == 0
    assert json.loads((out / "summary.json").read_text())["study"] == "knn"


def test_a_model_that_may_have_learnt_fractions_refuses_percentages(loans, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["rate", 0.055, 0.125], book.add_format({"num_format": "0.0%"}))
    fitted = studies.knn(loans, target="bad")
    saved = load(fitted.save(tmp_path / "out"))
    assert saved.predict(tmp_path / "new.xlsx")["prediction"].cast(int).to_list() == [0, 1]
    with (tmp_path / "old.finmine").open("wb") as stream:
        write_model("knn", fitted.model.to_state(), stream)
    with pytest.raises(InputError, match='shows "rate" as percentages'):
        load(tmp_path / "old.finmine").predict(tmp_path / "new.xlsx")


def test_running_out_of_memory_is_a_message(monkeypatch):
    def exhausted(**_):
        raise MemoryError

    monkeypatch.setattr(studies, "inspect", exhausted)
    result = run("inspect", "loans.csv")
    assert (result.exit_code, "ran out of memory" in result.output) == (2, True)


def test_a_share_may_be_a_percentage_and_a_readers_note_names_flags(tmp_path):
    panel = make_market(n_stocks=12, n_sectors=2).prices
    closes = dict(zip(panel.tickers, panel.close, strict=True))
    pl.DataFrame({"date": panel.dates, **closes}).write_csv(tmp_path / "prices.csv")
    (tmp_path / "names.csv").write_text("company,city\nOne,Here\n")
    files = (tmp_path / "prices.csv", tmp_path / "names.csv")
    assert run("cluster", *files, "--max-missing", "10%", "--out", tmp_path / "out").exit_code == 0
    assert "--column date=NAME" in (tmp_path / "out/excluded.csv").read_text()
