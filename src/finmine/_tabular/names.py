"""The names of columns: finding one as it was typed, and the words that it is made of."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from finmine._core.errors import InputError
from finmine._core.words import items_of, listed


def find_column(name: str, columns: Sequence[str], flag: str) -> str:
    """The column that `flag` names, whatever its letter case and the spaces around it.

    >>> find_column("bad", ["LOAN", "BAD"], "--target")
    'BAD'
    """
    if name in columns:
        return name
    by_spelling = {column.strip().casefold(): column for column in columns}
    wanted = str(name).strip().casefold()
    if wanted in by_spelling:
        return by_spelling[wanted]
    close = get_close_matches(wanted, by_spelling, n=1)
    hint = f' Did you mean "{by_spelling[close[0]]}"?' if close else ""
    raise InputError(
        f'{flag}: the table has no column "{name}".{hint} Its columns are {quoted(columns, 30)}.'
    )


def find_columns(entries: str | Sequence[str], columns: Sequence[str], flag: str) -> list[str]:
    """The columns that a repeated `flag` names, each entry one name or several as "a,b".

    >>> find_columns(["age,job", "debt, total"], ["Age", "Job", "debt, total"], "--exclude")
    ['Age', 'Job', 'debt, total']
    """
    listing = [entries] if isinstance(entries, str) else entries
    lists = ([entry] if entry in columns else items_of(entry) for entry in listing)
    return [find_column(name, columns, flag) for names in lists for name in names]


def words_of(name: str) -> list[str]:
    """The words and numbers in a name, in lower case.

    >>> words_of("SeriousDlqin2yrs"), words_of("SK_ID_CURR")
    (['serious', 'dlqin', '2', 'yrs'], ['sk', 'id', 'curr'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def quoted(names: Sequence[object], most: int = 5) -> str:
    """Names in quotation marks, joined as in prose."""
    return listed([f'"{name}"' for name in names], most)
