"""Numbers as people write them, read a whole column at a time."""

from functools import cache

import polars as pl

MISSING = (
    *("", "-", "--", "–", "—", "?", ".", "..", "...", "…"),
    *("na", "n/a", "n.a.", "nan", "null", "\\n"),
    *("#n/a", "#n/a n/a", "#na", "#nv", "<na>"),
    *("#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"),
)
_UNIT = r"(?:(?:US|HK|NZ|[ACRS])?[$€£¥￥₹₩₽₺元%]|USD|EUR|GBP|CHF|JPY|CNY|INR|Rs\.?|kr\.?|zł)"
_SCALES = {"K": "e3", "k": "e3", "M": "e6", "B": "e9", "T": "e12", "万": "e4", "亿": "e8"}
_FULL_WIDTH = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%()"}


def is_missing(text: pl.Expr) -> pl.Expr:
    """Whether each cell is empty, or one of the usual ways to say so."""
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def parse_numbers(
    text: pl.Series, decimal: str | None = None, *, infinite: bool = False
) -> pl.Series:
    """Read a column as floats, with null wherever a cell is not a finite number.

    A percentage keeps its face value. With no `decimal`, the mark is the one under which more
    cells are numbers, and the point if they do not tell. With `infinite`, an infinity is kept.

    >>> parse_numbers(pl.Series(["1,234.5", "$12", "10%", "(4.5)", "1.2M", "NA"])).to_list()
    [1234.5, 12.0, 10.0, -4.5, 1200000.0, None]
    >>> parse_numbers(pl.Series(["1.234,5", "1 234,5", "1.234"])).to_list()
    [1234.5, 1234.5, 1234.0]
    """
    if text.dtype.is_numeric() or text.dtype == pl.Boolean:
        return _numbers_only(text.cast(pl.Float64), infinite)
    text = plain = text.cast(pl.String)
    if decimal is None:
        point = parse_numbers(text, ".", infinite=infinite)
        if point.null_count() == text.null_count():
            return point
        return max(point, parse_numbers(text, ",", infinite=infinite), key=pl.Series.count)
    if decimal == ",":
        plain = text.str.replace_many({",": ".", ".": ","})
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count():
        places = (values.is_null() & text.is_not_null()).arg_true()
        written = text.gather(places)
        distinct = written.unique()
        plain = distinct.str.replace_many(_FULL_WIDTH)
        valid = plain.str.contains(number_pattern(decimal))
        if valid.any():
            numbers = _undressed(plain.filter(valid), decimal)
            values.scatter(
                places, written.replace_strict(distinct.filter(valid), numbers, default=None)
            )
    return _numbers_only(values, infinite)


@cache
def number_pattern(decimal: str) -> str:
    """A regular expression for a whole cell that is a number under this decimal mark."""
    other = "," if decimal == "." else "."
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{other}\s'’][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    digits = rf"(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    bare = rf"{digits}(?:[eE][-+]?[0-9]+|\s?[{''.join(_SCALES)}])?"
    amount = rf"(?:{_UNIT}\s*)?{bare}(?:\s*{_UNIT})?"
    signed = rf"(?:[-+−–]\s?)?{amount}|{_UNIT}\s*[-−]{bare}|{amount}-"
    return rf"^\s*(?:{signed}|(?:{_UNIT}\s*)?\(\s*{amount}\s*\)%?)\s*$"


def _undressed(numbers: pl.Series, decimal: str) -> pl.Series:
    """The values of cells that are known to match `number_pattern`."""
    other = "," if decimal == "." else "."
    digits = numbers.str.replace_all(rf"{_UNIT}|[{other}\s'’()−–]", "").str.strip_chars("+-")
    size = digits.str.replace_many({",": ".", **_SCALES}).cast(pl.Float64, strict=False)
    return (-size).zip_with(numbers.str.contains(r"^[^0-9]*[-−–(]|-\s*$"), size)


def _numbers_only(values: pl.Series, infinite: bool) -> pl.Series:
    broken = values.is_nan() if infinite else ~values.is_finite()
    return values.set(broken.fill_null(False), None) if broken.any() else values
