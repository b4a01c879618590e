"""A card as one SELECT that SQLite and DuckDB both run, and to the same score."""

from collections.abc import Iterator, Sequence

from finmine._core.errors import require_choice
from finmine.binning import CategoryBins, NumericBins
from finmine.credit._card import Card, Characteristic
from finmine.credit._sql_cells import (
    CELL,
    SOURCE,
    identifier,
    number,
    reading_steps,
    text,
    text_list,
)

TABLE = "applicants"
# DuckDB may turn a long IN list into a join, which would lose the order of the rows.
_ROW = identifier("(row)")


def card_sql(card: Card, carry: Sequence[str] = (), decimal: str = ".") -> str:
    """The points come first, for whoever reviews them. The reading of the cells follows."""
    require_choice("decimal", decimal, (".", ","))
    carry = [name for name in carry if name.lower() != "score"]
    terms = [f"  {card.base}", *map(_points, card.characteristics)]
    return "\n".join(
        [
            "SELECT",
            *(f"  {TABLE}.{identifier(name)}," for name in carry),
            "  -- The base, plus the points of each variable. Higher is safer.",
            *terms,
            "  AS score",
            f"FROM {_cells(card, carry, decimal)}\n",
        ]
    )


def _points(one: Characteristic) -> str:
    bins, cell = one.binned.bins, identifier(one.binned.name)
    tests, last = [("IS NULL", bins.missing)], bins.ordinary
    if isinstance(bins, NumericBins):
        value = number if bins.column.kind == "number" else lambda day: text(bins.column.show(day))
        tests += [(f"= {value(code)}", at) for at, code in enumerate(bins.special, bins.ordinary)]
        tests += [(f"< {value(cut)}", at) for at, cut in enumerate(bins.cuts)]
        last -= 1
    elif isinstance(bins, CategoryBins):
        keys = ([bins.column.keys[code] for code in group] for group in bins.groups)
        tests += [(f"IN {text_list(group)}", at) for at, group in enumerate(keys)]
    lines = [f"WHEN {cell} {test} THEN {one.points[at]}" for test, at in tests]
    return "\n      ".join(["  + CASE", *lines, f"ELSE {one.points[last]}"]) + "\n    END"


def _cells(card: Card, carry: Sequence[str], decimal: str) -> str:
    """The table with each variable's cells read as `predict` reads them, a step at a time."""
    steps = {
        one.binned.name: reading_steps(one.binned.bins, decimal) for one in card.characteristics
    }
    if not steps:
        return TABLE
    depth = max(map(len, steps.values()))
    # A step is materialised so that SQLite does not copy its text into each use of its result.
    layers = [
        f"step_{level + 1} AS MATERIALIZED (\n    SELECT\n      "
        + ",\n      ".join(_selected(steps, carry, level))
        + f"\n    FROM {f'step_{level}' if level else TABLE}\n  )"
        for level in range(depth)
    ]
    return (
        "(\n  -- Tidy each cell, typed or text. An unreadable number becomes NULL.\n"
        f"  WITH {', '.join(layers)}\n  SELECT * FROM step_{depth}\n) AS {TABLE}\nORDER BY {_ROW}"
    )


def _selected(steps: dict[str, list[str]], carry: Sequence[str], level: int) -> Iterator[str]:
    # SQLite takes a bare name that it does not know for text, and a qualified one for an error.
    prefix = "" if level else f"{TABLE}."
    yield _ROW if level else f"ROW_NUMBER() OVER () AS {_ROW}"
    yield from (prefix + identifier(name) for name in carry if name not in steps)
    for name, own in steps.items():
        cell = prefix + identifier(name)
        kept = identifier(f"{name} (as loaded)")
        if any(SOURCE in step for step in own[level + 1 :]):
            yield kept if level else f"{cell} AS {kept}"
        if level >= len(own):
            yield cell
        else:
            step = own[level].replace(SOURCE, kept if level else cell).replace(CELL, cell)
            yield f"{step} AS {identifier(name)}"
