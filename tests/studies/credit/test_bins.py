import pytest

from finmine import InputError, studies
from tests.credit.borrowers import borrowers

FRAME, Y, _ = borrowers(2000)
FRAME = FRAME.rename({"debt": "debt.total"})
RULES = """# Agreed with Zoë, for the café's loans
[AGE]
cuts = [30, 50]

[debt.total]
direction = "increasing"

[job]
groups = [["cook", "O'Brien's crew"], ["clerk", "nurse", "pilot"]]
"""


def credit(**settings):
    table = FRAME.with_columns(default=Y)
    return studies.credit(table, "default", models="scorecard", folds=2, **settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_file_fixes_the_card_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "bins.toml").write_text(RULES, encoding, newline="\r\n")
    result = credit(bins=tmp_path / "bins.toml", special="late=98")
    assert {"30 to < 50", "Cook | O'Brien's crew", "98 (special)"} <= set(
        result.tables["scorecard"]["bin"]
    )
    assert "bins: debt.total" in result.tables["constraints"]["constraint"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[age]\ndirection = up", r"bins.toml is not valid TOML.*line 2"),
        ("cuts = [1]", "must come under a variable"),
        ("[agee]\ncuts = [1]", 'Did you mean "age"'),
        ("[age]\ncut = [1]", 'no setting "cut"'),
        ('[job]\ngroups = [["cok"]]', 'has no category "cok". It holds "Clerk"'),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, message):
    (tmp_path / "bins.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        credit(bins=tmp_path / "bins.toml")


@pytest.mark.parametrize(
    ("special", "message"),
    [("late=many", "not a number"), ("job=1", "category column"), ("lat=1", "no column")],
)
def test_a_mistake_in_a_special_code_is_named(special, message):
    with pytest.raises(InputError, match=message):
        credit(special=special)


def test_a_file_that_is_not_there_is_named(tmp_path):
    with pytest.raises(InputError, match=r"none\.toml"):
        credit(bins=tmp_path / "none.toml")
