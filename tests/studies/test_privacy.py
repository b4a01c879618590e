"""Marked values are planted in a table, and then searched for in every model and report."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from finmine import studies
from finmine.datasets import make_loans

MARK = "zq_x"  # which no run of base64 can hold by chance
ROWS = 600


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    """Ids, a column that no model can use, rare categories, a stray word, and a marked folder."""
    table = make_loans(ROWS, seed=1).table.head(ROWS)
    row, default = pl.int_range(ROWS), table["default"].to_numpy()
    chance = np.random.default_rng(0)
    job = np.where(chance.random(ROWS) < 0.3 + 0.4 * (default == default.max()), "clerk", "nurse")
    marked = pl.format(f"{MARK} {{}}", row)
    table = table.with_columns(
        id=pl.format(f"{MARK}{{}}@mail.test", row),
        employer=pl.format(f"{MARK} works {{}}", row // 3),
        job=pl.when(row % 20 == 0).then(marked).otherwise(pl.Series(job)),
        branch=pl.when(row < 9).then(pl.lit(MARK)).otherwise((row % 2).cast(pl.String) + " street"),
        debt=pl.when(row == 7)
        .then(marked)
        .otherwise(pl.Series(chance.random(ROWS)).cast(pl.String)),
    )
    path = tmp_path_factory.mktemp(MARK) / "loans.csv"
    table.write_csv(path)
    return path


def leaks(folder):
    """The marked text in each file. Predictions are the user's own rows, and keep their ids."""
    texts = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    if texts.pop("model.finmine", None):
        with zipfile.ZipFile(folder / "model.finmine") as model:
            texts["model.finmine"] = model.read("manifest.json")
    texts.pop("predictions.csv", None)
    places = {name: text.lower().find(MARK.encode()) for name, text in texts.items()}
    return {name: texts[name][max(at - 80, 0) : at + 40] for name, at in places.items() if at >= 0}


@pytest.mark.parametrize(
    ("study", "settings"),
    [
        ("credit", {"group": "branch", "models": "logistic"}),
        ("credit", {"keep": "knn", "models": "knn,hunt", "include": "employer"}),
        ("knn", {}),
        ("rules", {}),
    ],
)
def test_no_rare_text_or_path_reaches_a_model_or_a_report(loans, tmp_path, study, settings):
    fitted = getattr(studies, study)(loans, target="default", **settings).save(tmp_path / "fitted")
    assert leaks(fitted) == {}
    by_group = {"group": "branch"} if study == "credit" else {}
    assert leaks(studies.predict(fitted, loans, **by_group).save(tmp_path / "scored")) == {}
    if "group" in settings:
        assert leaks(studies.export(fitted, to="pmml").save(tmp_path / "exported")) == {}


def test_a_validation_holds_none_either(loans, tmp_path):
    result = studies.validate(loans, target="default", score="debt", group="job")
    assert leaks(result.save(tmp_path / "out")) == {}
