import errno
import json
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from finmine.cli import main
from finmine.datasets import make_market
from tests.files import long_frame


def finmine(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def prices():
    return long_frame(make_market(n_stocks=24, n_days=260, n_sectors=3).prices)


def test_the_demo_writes_its_default_folder_and_says_that_the_data_is_generated(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    outcome = finmine("demo")
    folder = tmp_path / "finmine-out" / "demo"
    summary = json.loads((folder / "summary.json").read_text())
    assert outcome.exit_code == 0
    assert "generated" in outcome.stdout
    assert summary["generated"] is True
    assert (folder / "report.html").read_text(encoding="utf-8").count("data is generated") == 1
    assert {path.name for path in folder.iterdir()} == {*summary["files"], "summary.json"}
    assert {"report.html", "clusters.csv", "repairs.csv", "excluded.csv"} <= {*summary["files"]}


def test_flags_reach_the_study_and_are_recorded(tmp_path, prices):
    prices.write_csv(tmp_path / "prices.csv")
    flags = ["--by", "shape", "--k", 2, "--window", "5%", "--no-repair", "--quiet", "--xlsx"]
    outcome = finmine("cluster", tmp_path / "prices.csv", *flags, "--out", tmp_path / "out")
    settings = json.loads((tmp_path / "out/summary.json").read_text())["settings"]
    assert (outcome.exit_code, outcome.output) == (0, "")
    assert [settings[name] for name in ["by", "k", "window", "repair"]] == ["shape", 2, 0.05, False]
    assert set(pl.read_csv(tmp_path / "out/clusters.csv")["cluster"]) - {-1} == {0, 1}
    assert (tmp_path / "out/tables.xlsx").exists()


def test_the_output_depends_on_neither_row_order_nor_threads(tmp_path, prices):
    for name, rows, jobs in [("a", prices, 1), ("b", prices.sample(fraction=1, shuffle=True), 3)]:
        rows.write_csv(tmp_path / f"{name}.csv")
        finmine("market", tmp_path / f"{name}.csv", "--jobs", jobs, "--out", tmp_path / name)
    tables = list((tmp_path / "a").glob("*.csv"))
    assert len(tables) >= 3
    for table in tables:
        assert table.read_text() == (tmp_path / "b" / table.name).read_text()


BAD_FILES = {
    "empty": lambda prices: "",
    "header only": lambda prices: "date,ticker,close\n",
    "one stock": lambda prices: prices.filter(ticker=prices["ticker"][0]).write_csv(),
    "constant": lambda prices: prices.select("date", "ticker", close=5.0).write_csv(),
    "text": lambda prices: prices.select("date", "ticker", close=pl.lit("soon")).write_csv(),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_bad_input_gets_one_message_status_2_and_no_folder(tmp_path, prices, fault):
    (tmp_path / "prices.csv").write_text(BAD_FILES[fault](prices))
    outcome = finmine("cluster", tmp_path / "prices.csv", "--quiet", "--out", tmp_path / "out")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert outcome.stderr.count("Error:") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["prices.csv"]


def test_an_unwritable_folder_is_found_before_the_input_is_read(tmp_path):
    (tmp_path / "file").write_text("")
    outcome = finmine("market", tmp_path / "absent.csv", "--out", tmp_path / "file" / "out")
    assert outcome.exit_code == 2
    assert "Cannot write to" in outcome.stderr


def test_a_name_that_the_output_cannot_carry_is_spelt_out(tmp_path):
    (tmp_path / "a.csv").write_text("date,茅台,B\n2024-01-12,1,2\n", encoding="utf-8")
    outcome = CliRunner(charset="cp1252").invoke(main, ["inspect", str(tmp_path / "a.csv")])
    assert outcome.exit_code == 0
    assert r"\u8305\u53f0" in outcome.stdout


def test_a_full_disk_under_the_output_gets_one_message(tmp_path, monkeypatch):
    def fill(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    monkeypatch.setattr("click.echo", fill)
    outcome = finmine("inspect", tmp_path / "a.csv")
    assert outcome.exit_code == 2
    assert "No space left" in outcome.stderr


def test_help_loads_no_heavy_library():
    script = "import sys, finmine.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "click" in loaded.split()
    assert not {"numpy", "polars", "numba", "scipy", "sklearn", "rich"} & {*loaded.split()}


@pytest.mark.parametrize("folder", ["shape", "1GB"])  # a setting that is given, and a default
def test_a_rerun_may_write_to_a_folder_named_like_a_setting(tmp_path, monkeypatch, prices, folder):
    monkeypatch.chdir(tmp_path)
    prices.write_csv("prices.csv")
    words = "cluster", "prices.csv", "--by", "shape", "--quiet", "--out", folder
    assert [finmine(*words).exit_code, finmine(*words).exit_code] == [0, 0]


def test_an_output_folder_that_holds_a_source_is_refused(tmp_path, prices):
    prices.write_csv(tmp_path / "prices.csv")
    finmine("cluster", tmp_path / "prices.csv", "--out", tmp_path / "out")
    clusters = tmp_path / "out" / "clusters.csv"
    words = "cluster", tmp_path / "prices.csv", "--sectors", clusters, "--out", tmp_path / "out"
    outcome = finmine(*words)
    assert outcome.exit_code == 2
    assert "is an input" in outcome.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["similar", "--like", "A", "--top", "0"], "--top cannot be 0. Give 1 or more."),
        (["market", "--max-missing", "2"], "--max-missing cannot be 2.0. Give a number from 0 to"),
        (["cluster", "--window", "wide"], "'wide' is not steps (25)"),
        (["credit", "--holdout", "some"], "'some' is not a share"),
        (["inspect", "--column", "close"], "'close' is not ROLE=NAME"),
    ],
)
def test_a_bad_flag_is_named_before_any_file_is_read(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    outcome = finmine(*words, "absent.csv")
    assert outcome.exit_code == 2
    assert message in outcome.stderr
