"""Numbers as people write them, read a whole column at a time."""

import polars as pl

from finmine._core.errors import InputError

MISSING = (
    *("", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "null", "\\n"),
    *("#n/a", "#na", "<na>", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"),
)
_CURRENCY = r"(?:US|HK|NZ|[ACRS])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|Rs\.?|kr\.?|zł|元"
_SCALES = {"K": 3, "k": 3, "M": 6, "B": 9, "T": 12, "万": 4, "亿": 8}


def is_missing(text: pl.Expr) -> pl.Expr:
    """Whether each cell is empty, or one of the usual ways to say so."""
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def parse_numbers(text: pl.Series, decimal: str | None = None) -> pl.Series:
    """Read a column as floats, with null wherever a cell is not a finite number.

    A percentage keeps its face value. With no `decimal`, the column settles its own mark.

    >>> parse_numbers(pl.Series(["1,234.5", "$12", "10%", "(4.5)", "1.2M", "NA"])).to_list()
    [1234.5, 12.0, 10.0, -4.5, 1200000.0, None]
    >>> parse_numbers(pl.Series(["1.234,5", "1 234,5", "1.234"])).to_list()
    [1234.5, 1234.5, 1234.0]
    """
    if text.dtype.is_numeric() or text.dtype == pl.Boolean:
        return _finite(text.cast(pl.Float64))
    text = text.cast(pl.String)
    decimal = decimal or decimal_mark(text) or "."
    if decimal == ",":
        return _finite(_written_numbers(text, decimal))
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() > text.null_count():
        rest = (plain.is_null() & text.is_not_null()).arg_true()
        plain = plain.scatter(rest, _written_numbers(text.gather(rest), decimal))
    return _finite(plain)


def decimal_mark(text: pl.Series) -> str | None:
    """The mark under which more of the cells are numbers, or None if they do not tell.

    >>> [decimal_mark(pl.Series(cells)) for cells in (["1,5"], ["1,234", "0.5"], ["1,234"])]
    [',', '.', None]
    """
    marked = text.filter(text.str.contains("[.,]")).unique()
    point, comma = (_written_numbers(marked, mark).count() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _written_numbers(text: pl.Series, decimal: str) -> pl.Series:
    if decimal not in (".", ","):
        raise InputError(f'The decimal mark cannot be {decimal!r}. Choose "." or ",".')
    group = rf"[{',' if decimal == '.' else '.'}\s'’]"
    whole = (
        rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}|[0-9]+"
    )
    if decimal == ",":
        whole = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+"
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    number = rf"^[-+]?{digits}(?:[eE][-+]?[0-9]+|[{''.join(_SCALES)}])?$"
    bare = (
        pl.col("text")
        .str.replace(rf"\s*(?:{_CURRENCY}|%)\s*", "")
        .str.strip_chars()
        .str.replace(r"^\((.*)\)$|^−(.*)$|^(.*[0-9])-$", "-${1}${2}${3}")
    )
    plain = pl.col("bare").str.replace_all(group, "").str.replace(",", ".", literal=True)
    plain = plain.str.replace_many({suffix: f"e{power}" for suffix, power in _SCALES.items()})
    value = pl.when(pl.col("bare").str.contains(number)).then(plain.cast(pl.Float64, strict=False))
    return text.to_frame("text").select(bare=bare).select(value.alias(text.name)).to_series()


def _finite(values: pl.Series) -> pl.Series:
    broken = ~values.is_finite()
    return values.set(broken.fill_null(False), None) if broken.any() else values
