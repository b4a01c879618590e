"""A card as one SELECT that SQLite and DuckDB both run, and to the same score."""

from collections.abc import Iterator, Sequence
from itertools import count

from finmine._core.errors import require_choice
from finmine._core.numbers import MISSING
from finmine.binning import CategoryBins, NumericBins
from finmine.credit._card import Card, Characteristic
from finmine.credit._sql_cells import CELL, SOURCE, identifier, number, reading_steps, text_list

TABLE = "applicants"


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
    is_missing, tests = f"{cell} IS NULL", list[tuple[str, int]]()
    last = bins.ordinary
    if isinstance(bins, NumericBins):
        value = number if bins.column.kind == "number" else lambda at: f"'{bins.column.show(at)}'"
        tests += zip((f"{cell} = {value(code)}" for code in bins.special), count(bins.ordinary))
        tests += zip((f"{cell} < {value(cut)}" for cut in bins.cuts), count())
        last = bins.ordinary - 1
    elif isinstance(bins, CategoryBins):
        is_missing += f" OR {cell} IN {text_list(MISSING)}"
        keys = ([bins.column.keys[code] for code in group] for group in bins.groups)
        tests += zip((f"{cell} IN {text_list(group)}" for group in keys), count())
    lines = [
        f"WHEN {test} THEN {one.points[at]}" for test, at in [(is_missing, bins.missing), *tests]
    ]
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
        "(\n  -- Tidy each cell, whether its column is typed or text. An unreadable number is NULL.\n"
        f"  WITH {', '.join(layers)}\n  SELECT * FROM step_{depth}\n) AS {TABLE}"
    )


def _selected(steps: dict[str, list[str]], carry: Sequence[str], level: int) -> Iterator[str]:
    # SQLite takes a bare name that it does not know for text, and a qualified one for an error.
    prefix = "" if level else f"{TABLE}."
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
