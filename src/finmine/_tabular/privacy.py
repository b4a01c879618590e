"""What a model or a report may hold of a user's rows.

Such files get passed around, and a text that few rows share, such as a name or an address, points
at a person. Column names, counts, tickers and the names of series do not.
"""

import re
from collections.abc import Collection

import polars as pl

from finmine._tabular.frames import category_key
from finmine._tabular.names import words_of

FEWEST_SHARING = 10
"""How many rows must share a text before a model or a report may hold it."""
RARE = "(rare)"
"""What stands for every text that fewer rows share."""

# Digits, with a short tag before or after them, or else a hash or a UUID.
_PLAIN_CODE = (
    r"^(?:[A-Za-z]{1,4}|[A-Z]{5}|(?i:account|client|customer|contract|member|borrower))?"
    r"[-_/#]?[0-9][0-9A-Z]*(?:[-_/][0-9A-Z]+)*$|^[0-9a-fA-F]{8}[-0-9a-fA-F]{0,56}$"
)
_PERSONAL = re.compile(
    r"\b(\w*name|e ?mail|login|\w*phone|tel|mobile|cell|ssn|sin|social|national|passport|licen[cs]e"
    r"|tax|tin|iban|card|pan|aadhaar|cpf|dni|address|zip|post ?code|birth|dob|ip)\b"
    "|身份证|手机|电话|姓名"
)
_PERSONAL_CODE = (
    r"^[0-9]{3}-[0-9]{2,3}-[0-9]{4}$|^[A-Z]{2}[0-9]{2}[0-9A-Z]{12,}$"  # SSN, phone, IBAN
)


def pooled(cells: pl.Series) -> pl.Series:
    """A column with `RARE` for each text that too few rows share. Other types stay as they are.

    >>> pooled(pl.Series(["own"] * 9 + ["OWN", "jo@mail.test", None])).to_list()[-3:]
    ['OWN', '(rare)', None]
    """
    if cells.dtype != pl.String:
        return cells
    spellings = cells.alias("cell").value_counts().with_columns(key=category_key(pl.col("cell")))
    is_rare = pl.col("key").is_not_null() & (pl.col("count").sum().over("key") < FEWEST_SHARING)
    rare = spellings.filter(is_rare)["cell"]
    return cells.set(cells.is_in(rare.implode()).fill_null(False), RARE) if len(rare) else cells


def without_rare_text(table: pl.DataFrame, keep: Collection[str] = ()) -> pl.DataFrame:
    """A table to learn from or to show: every column is `pooled`, but for those to `keep`."""
    return pl.DataFrame([cells if cells.name in keep else pooled(cells) for cells in table])


def are_plain_codes(ids: pl.Series) -> bool:
    """Whether a report may show these ids. If not, it names each row by its number.

    >>> columns = {"loan_id": "LN-00017", "id": "jo@mail.test", "key": "Jo Li", "phone": "5550101"}
    >>> [are_plain_codes(pl.Series(name, [cell])) for name, cell in columns.items()]
    [True, False, False, False]
    """
    if _PERSONAL.search(" ".join(words_of(ids.name))):
        return False
    text = ids.drop_nulls().cast(pl.String).str.strip_chars().str.strip_suffix(".0")
    return bool((text.str.contains(_PLAIN_CODE) & ~text.str.contains(_PERSONAL_CODE)).all())


def masked(text: str) -> str:
    """The shape of a text, by which a note can point to a cell without repeating it.

    >>> masked("Jo.Li7@mail.test")
    'Xx.Xx9@xxxx.xxxx'
    """
    return "".join(
        "9" if char.isdigit() else "X" if char.isupper() else "x" if char.isalpha() else char
        for char in text
    )
