"""Which lines of a table are rows, and where each was."""

import numpy as np
import pytest

from finmine.io import load_table, read_table, table_batches

LOANS = "id,region,debt\nA1,North,10\nA2,North,20\nA3,South,40\nA4,South,50\n"


@pytest.mark.parametrize(
    "below",
    [
        "Total,,120\nAverage,,30\n",
        "Total,All,120\n",
        "Average,,30\n",
        "\nGrand Total,,120\nCount,,4\nMax,,50\n\nSource: the bank\n",
        ",Total,120\n",
        ",,120\n",
    ],
)
def test_summaries_below_a_table_are_not_rows(saved, below):
    assert read_table(saved(LOANS + below))["debt"].to_list() == [10, 20, 40, 50]


@pytest.mark.parametrize("label", [",{} Total", "Subtotal,{}", "Total {},", ",Subtotal"])
@pytest.mark.parametrize("block", [30, 2**20])
def test_subtotals_are_not_rows(saved, monkeypatch, label, block):
    monkeypatch.setattr("finmine.io._cells.delimited.BLOCK_CHARS", block)
    text = LOANS.replace("A3", f"{label.format('North')},30\nA3")
    table = load_table(saved(f"{text}{label.format('South')},90\nTotal,,120\n"))
    assert (table.frame["debt"].to_list(), table.rows.tolist()) == ([10, 20, 40, 50], [1, 2, 4, 5])


@pytest.mark.parametrize("block", [200, 2**20])
@pytest.mark.parametrize(("last", "rows"), [(",,5050", 100), (",,70", 101), ("A0,,5050", 101)])
def test_a_last_row_of_bare_sums_is_no_row(saved, monkeypatch, block, last, rows):
    monkeypatch.setattr("finmine.io._cells.delimited.BLOCK_CHARS", block)
    lines = "".join(f"A{debt},North,{debt}\n" for debt in range(1, 101))
    assert read_table(saved(f"id,region,debt\n{lines}{last}\n")).height == rows


def test_dots_for_missing_values_are_missing(saved):
    table = read_table(saved("land,debt\nA,..\nB,…\nC,...\nD,4\n"))
    assert table["debt"].to_list() == [None, None, None, 4]


def test_categories_that_sound_like_summaries_are_rows(saved):
    text = (
        "claim,paid\nPartial,10\nPartial,25\nTotal loss,90\nPartial,5\nTotal loss,70\nAverage,3\n"
    )
    assert read_table(saved(text)).height == 6


def test_rows_count_empty_ones_and_go_on_through_files_and_batches(saved, workbook, monkeypatch):
    monkeypatch.setattr("finmine.io._cells.delimited.BLOCK_CHARS", 5)
    files = [
        saved("Loans\n\nid,debt\n\n1,1.5\n,\n2,2.5\n\n\n3,3.5\n"),
        workbook(loans={1: ["id", "debt"], 2: [4, 4.5], 4: [5, 5.5]}),
    ]
    assert load_table(files).rows.tolist() == [2, 4, 7, 8, 10]
    assert np.concatenate([b.rows for b in table_batches(files)]).tolist() == [2, 4, 7, 8, 10]


def test_infinity_is_a_number_and_an_unread_cell_is_placed_but_not_quoted(saved):
    cells = [*range(30), "inf", "-Infinity", "jo@mail.test"]
    table = load_table(saved("dti,n\n" + "".join(f"{cell},1\n" for cell in cells)))
    assert table.frame["dti"][-3:].to_list() == [np.inf, -np.inf, None]
    assert table.blanked_rows["dti"].tolist() == [32]
    assert "mail" not in " ".join(table.notes)
