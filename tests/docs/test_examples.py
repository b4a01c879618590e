"""Every `python` and `sh` block of the manual runs, a page at a time, on small generated files."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from finmine import datasets
from finmine.cli import main
from tests.docs.pages import PAGES, blocks
from tests.files import long_frame

NOT_RUN = {"dask", "eval", "make", "pip", "pytest", "python"}  # they install, serve or take long
PUBLIC = "$FINMINE_DATA"


def examples(name, *, public):
    return [
        (language, line, text)
        for language, line, text in blocks(PAGES[name])
        if language in ("python", "sh") and (PUBLIC in text) == public
    ]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    market, loans = datasets.make_market(124), datasets.make_loans(1200)
    long_frame(market.prices.select(slice(120))).write_csv(folder / "prices.csv")
    long_frame(market.prices.select(slice(120, None))).write_csv(folder / "newcomers.csv")
    sectors = {"ticker": list(market.sectors), "sector": list(market.sectors.values())}
    pl.DataFrame(sectors).write_csv(folder / "sectors.csv")
    held = {"ticker": ["GEN001", "GEN002", "GEN008", "CASH"], "shares": [120, 15, -80, 1000]}
    pl.DataFrame(held).write_csv(folder / "holdings.csv")
    loans.table.write_csv(folder / "loans.csv")
    loans.history.write_csv(folder / "history.csv")
    X, y = datasets.make_control_charts(120)
    series = pl.DataFrame(X).insert_column(0, pl.Series("label", y))
    for name, part in {"train.tsv": series[:60], "test.tsv": series[60:]}.items():
        part.write_csv(folder / name, separator="\t", include_header=False)
    return folder


@pytest.fixture(autouse=True)
def _among_the_files(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name, public=False)])
def test_the_examples_run(name):
    for language, line, text in examples(name, public=False):
        if language == "python":
            exec(compile("\n" * (line - 1) + text, PAGES[name], "exec"), {})
        else:
            run_shell(text)


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name, public=True)])
def test_the_examples_on_public_data_run(name, data):
    for _, _, text in examples(name, public=True):
        run_shell(text.replace(PUBLIC, shlex.quote(str(data))))


def run_shell(text):
    for line in text.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        while words and re.match(r"\w+=", words[0]):  # a variable of the environment
            del words[0]
        if not words or Path(words[0]).name in NOT_RUN:
            continue
        assert words[0] == "finmine", line
        done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
        assert done.exit_code == 0, f"{line}\n{done.output}"
        assert not undocumented_output(), f"docs/outputs.md lacks what this writes: {line}"


def undocumented_output():
    """The files in output folders, and the columns of their tables, that outputs.md lacks."""
    named = set(re.findall(r"`([^`\n]+)`", PAGES["outputs.md"].read_text("utf-8")))
    files = [file for summary in Path().rglob("summary.json") for file in summary.parent.iterdir()]
    # The columns of test_rows.csv are the user's own.
    fixed = [file for file in files if file.suffix == ".csv" and file.name != "test_rows.csv"]
    tables = [pl.read_csv(file, n_rows=0) for file in fixed]
    columns = {column for table in tables for column in table.columns}
    classless = (re.sub("^share_.*", "share_CLASS", column) for column in columns)
    general = {re.sub(r"(?<=_)\d+$|(?<=^reason_)\d", "N", column) for column in classless}
    return sorted(({file.name for file in files} | general) - named)
