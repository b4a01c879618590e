"""A card as one SELECT that SQLite and DuckDB both run, and to the same score as the library.

The query reads each cell as the library does, with only what the two databases share. Neither has
the other's regular expressions or lenient cast. SQLite casts any text to some number, where DuckDB
raises an error, so a number is checked by trimming and GLOB before the cast.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from finmine._core.errors import require_choice
from finmine._tabular.numbers import MISSING
from finmine.binning import Bins, CategoryBins, NumericBins
from finmine.credit._scorecard.card import Card, Characteristic

TABLE = "applicants"
# DuckDB may turn a long IN list into a join, which would lose the order of the rows.
_ROW = '"(row)"'


# Stand-ins for a step's input and for the cell as it was loaded. SQL text cannot hold a NUL.
CELL, SOURCE = "\0cell", "\0source"

_DIGITS = "0123456789"
_IS_TEXT = f"LOWER(TYPEOF({SOURCE})) IN ('text', 'varchar')"
_SPACES = "\t\n\u00a0"
_SYMBOLS = "%$€£¥₹₩₽元"
# SQLite's parser allows only some twenty calls inside each other.
_REPLACEMENTS_A_STEP = 12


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
    for name, expressions in steps.items():
        cell = prefix + identifier(name)
        kept = identifier(f"{name} (as loaded)")
        if any(SOURCE in step for step in expressions[level + 1 :]):
            yield kept if level else f"{cell} AS {kept}"
        if level >= len(expressions):
            yield cell
        else:
            step = expressions[level].replace(SOURCE, kept if level else cell).replace(CELL, cell)
            yield f"{step} AS {identifier(name)}"


def identifier(name: str) -> str:
    """A column's name, quoted.

    >>> print(identifier('size "L"'), text("O'Brien"))
    "size ""L\""" 'O''Brien'
    """
    return '"' + name.replace("\0", "").replace('"', '""') + '"'


def text(value: str) -> str:
    """A text constant."""
    return "'" + value.replace("\0", "").replace("'", "''") + "'"


def text_list(values: Iterable[str]) -> str:
    """What follows IN."""
    return f"({', '.join(map(text, values))})"


def number(value: float) -> str:
    """A constant that both databases read as this very double.

    DuckDB reads plain digits as a decimal, which it rounds twice if they are many.

    >>> number(25.0), number(0.1 + 0.2)
    ('25', '0.30000000000000004e0')
    """
    digits = repr(float(value)).removesuffix(".0")
    return digits if len(digits) <= 15 or "e" in digits else f"{digits}e0"


def reading_steps(bins: Bins, decimal: str) -> list[str]:
    """Expressions, each on the result of the last, that lead from a cell to its value."""
    if isinstance(bins, CategoryBins):
        return _category_steps(bins)
    if bins.column.kind == "date":
        iso = f"{'[0-9]' * 4}-[01][0-9]-[0-3][0-9]*"
        return [
            f"REPLACE(TRIM(CAST({CELL} AS TEXT)), 'T', ' ')",
            f"CASE WHEN {CELL} GLOB '{iso}' THEN {CELL} END",
        ]
    return _number_steps(decimal)


def _number_steps(decimal: str) -> list[str]:
    """A typed cell is cast as it is, since SQLite would round it on the way through text."""
    grouping = "," if decimal == "." else "."
    bare = _replaced(f"CAST({CELL} AS TEXT)", [("(", "-"), ("−", "-"), ("-$", "-"), (" ", "")])
    marks = [(grouping, ""), ("'", ""), ("\u00a0", "")]
    if decimal == ",":
        marks.append((",", "."))
    scales = [("k", "e3"), ("K", "e3"), ("M", "e6"), ("B", "e9"), ("E", "e")]
    is_grouped = f"{CELL} NOT LIKE '%{grouping}%' OR {CELL} GLOB '*[0-9]{grouping}[0-9][0-9][0-9]*'"
    exponent = f"LTRIM(LTRIM({CELL}, '+-'), '.{_DIGITS}')"
    is_number = "\n          AND ".join(
        [
            f"LTRIM({CELL}, '+-.') GLOB '[0-9]*' AND {CELL} GLOB '*[0-9.]'",
            f"{CELL} NOT LIKE '%.%.%' AND NOT ({CELL} GLOB '[-+][-+]*')",
            f"RTRIM({exponent}, '{_DIGITS}') IN ('', 'e', 'e+', 'e-')",
        ]
    )
    return [
        f"CASE WHEN {_IS_TEXT} THEN TRIM({bare}, {text(f'){_SYMBOLS}{_SPACES}')}) END",
        f"CASE WHEN {is_grouped}\n        THEN {_replaced(CELL, marks + scales)} END",
        f"CASE WHEN NOT ({_IS_TEXT}) THEN CAST({SOURCE} AS DOUBLE)\n"
        f"        WHEN {is_number}\n        THEN CAST({CELL} AS DOUBLE) END",
        f"CASE WHEN ABS({CELL}) < 1.79e308 THEN {CELL} END",
    ]


def _category_steps(bins: CategoryBins) -> list[str]:
    """The twin of `category_key`, as far as the listed categories can tell the difference."""
    keys = [bins.column.keys[code] for group in bins.groups for code in group]
    listed = set(keys)
    respelt = {other: key for other, key in bins.column.respellings.items() if key in listed}
    # SQLite lowers only the letters of ASCII.
    letters = sorted({letter for key in keys for letter in key if not letter.isascii()})
    swaps = [(space, " ") for space in _SPACES]
    swaps += [(c.upper(), c) for c in letters if c.upper() != c and len(c.upper()) == 1]
    if any(" " in key for key in keys):
        swaps += [(" ", " ~^~"), ("~^~ ", ""), ("~^~", "")]
    steps = [f"CAST({CELL} AS TEXT)"] + [
        _replaced(CELL, swaps[start : start + _REPLACEMENTS_A_STEP])
        for start in range(0, len(swaps), _REPLACEMENTS_A_STEP)
    ]
    steps[-1] = f"LOWER(TRIM({steps[-1]}))"
    if any(re.fullmatch("-?[0-9]+", key) for key in (*keys, *respelt)):
        bare = f"RTRIM({CELL}, '0')"
        is_whole = f"{CELL} GLOB '*[0-9].*0' AND LTRIM({bare}, '-{_DIGITS}') = '.'"
        steps.append(f"CASE WHEN {is_whole} THEN RTRIM({bare}, '.') ELSE {CELL} END")
    if respelt:
        whens = " ".join(f"WHEN {text(other)} THEN {text(key)}" for other, key in respelt.items())
        steps.append(f"CASE {CELL} {whens} ELSE {CELL} END")
    return [*steps, f"CASE WHEN {CELL} NOT IN {text_list(MISSING)} THEN {CELL} END"]


def _replaced(cell: str, swaps: Iterable[tuple[str, str]]) -> str:
    for old, new in swaps:
        cell = f"REPLACE({cell}, {text(old)}, {text(new)})"
    return cell
