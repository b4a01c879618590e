"""The parts of the result that say which rows and columns were used, and why."""

from functools import partial

import numpy as np
import polars as pl

from finmine import io
from finmine._core.words import counted, listed
from finmine._tabular.names import quoted
from finmine.report import Block, Bullets, Finding, Headline, Section, Table
from finmine.studies._credit.book import Book
from finmine.studies._result import Part, excluded_table

_FEW = 100
_MANY_REPEATS = 0.05
_KINDS = {
    "id": "as an id",
    "protected": "as a protected trait",
    "date": "as a date",
    "constant": "as empty or constant",
}


def outcome_part(read: io.Table, book: Book) -> Part:
    """What bad means, how many are, and the rows that were set aside."""
    rows, bads = len(book.is_bad), int(book.is_bad.sum())
    rate = float(np.average(book.is_bad, weights=book.weights))
    text = (
        f"{book.outcomes.meaning} Of {counted(rows, 'loan')}, {bads:,} are bad ({bads / rows:.1%}"
    )
    text += ")." if book.weights is None else f", or {rate:.1%} once weighted)."
    if book.set_aside:
        aside = [f"{counted(count, 'row')} {reason}" for reason, count in book.set_aside.items()]
        text += f" Set aside: {listed(aside)}."
    findings = [Finding(text)]
    if (fewest := min(bads, rows - bads)) < _FEW:
        few = counted(fewest, f"{'bad' if fewest == bads else 'good'} loan")
        findings.append(Finding(f"With only {few}, every figure here is rough.", "caution"))
    notes = [
        *read.notes,
        *(
            f'"{name}": {counted(n, "unreadable cell")} taken as missing.'
            for name, n in read.blanked.items()
        ),
        *book.outcomes.notes,
    ]
    target = book.outcomes.target
    facts = {
        "data": {
            "rows": rows,
            "bads": bads,
            "bad_rate": rate,
            "set_aside": book.set_aside,
            "predictors": book.predictors.columns,
            "notes": notes,
        },
        "target": {"meaning": book.outcomes.meaning, **(target.to_state() if target else {})},
    }
    return Part(
        findings=findings,
        headlines=[Headline("Bad rate", f"{rate:.1%}", f"{bads:,} of {counted(rows, 'loan')}")],
        facts=facts,
        preparation=partial(_rows_section, book, notes),
    )


def repeats_part(book: Book, repeats: int) -> Part:
    """A caution if many rows are one loan over again."""
    if repeats < _MANY_REPEATS * len(book.is_bad):
        return Part()
    same = "values" if book.owners is None else f'"{book.owners.name}"'
    text = (
        f"{repeats:,} rows repeat another's {same}. Such rows share a fold, so no model is tested "
        "on a loan that it has seen. The intervals count every row, and so are too narrow."
    )
    return Part(findings=[Finding(text, "caution")])


def columns_part(book: Book) -> Part:
    """The table `excluded`, with a finding for each leak and one for the rest."""
    leaks = {name: found for name, found in book.screened.items() if found.kind == "leak"}
    findings = [
        Finding(f'"{name}" was left out as {found.reason}.', "caution")
        for name, found in list(leaks.items())[:3]
    ]
    if more := list(leaks)[3:]:
        findings.append(Finding(f"More leaks were left out: {quoted(more)}.", "caution"))
    clauses = [
        f"{quoted(names)} {why}"
        for kind, why in _KINDS.items()
        if (names := [name for name, found in book.screened.items() if found.kind == kind])
    ]
    if clauses:
        findings.append(Finding(f"Left out: {'; '.join(clauses)}."))
    excluded = excluded_table(book.excluded)
    return Part(
        findings=findings,
        tables={"excluded": excluded},
        preparation=partial(_columns_section, book, excluded),
    )


def _rows_section(book: Book, notes: list[str]) -> list[Section]:
    bads = int(book.is_bad.sum())
    counts = {"Good": len(book.is_bad) - bads, "Bad": bads}
    counts |= {f"Set aside, {reason}": count for reason, count in book.set_aside.items()}
    table = Table(pl.DataFrame({"Rows": list(counts), "Count": list(counts.values())}))
    if book.weights is not None:
        notes = [*notes, "Every fit, rate and count uses the weights, scaled to a mean of 1."]
    blocks: list[Block] = [table, Bullets(notes)] if notes else [table]
    return [Section("The rows", blocks, book.outcomes.meaning)]


def _columns_section(book: Book, excluded: pl.DataFrame) -> list[Section]:
    used = pl.DataFrame(
        {
            "Variable": cells.name,
            "Read as": _kind(cells),
            "Missing": cells.null_count() / len(cells),
        }
        for cells in book.predictors
    )
    caption = "If numbers are really codes, name their column with --categorical."
    blocks: list[Block] = [Table(used, "Used", caption, formats={"Missing": ".1%"})]
    if len(excluded):
        labels = {"name": "Column", "reason": "Reason"}
        caption = "--include brings back a column that the screening left out."
        blocks.insert(0, Table(excluded, "Left out", caption, labels=labels, rest="excluded.csv"))
    return [Section("The columns", blocks)]


def _kind(cells: pl.Series) -> str:
    if cells.dtype.is_numeric():
        return "numbers"
    return "dates" if cells.dtype.is_temporal() else "categories"
