"""The names of columns: finding one as it was typed, and the words that it is made of."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from finmine._core.errors import InputError
from finmine._core.words import items_of, listed


def column_place(wanted: str, columns: Sequence[str], *, numbered: bool = False) -> int | None:
    """The place of the column that a user names, or with `numbered` counts from 1.

    The name as written comes first. Then letter case makes no difference, and then the marks
    between words, so long as only one column fits.

    >>> columns = ["Loan ID", "debt", "debt %"]
    >>> [column_place(name, columns, numbered=True) for name in ("loan_id", "DEBT", "3", "age")]
    [0, 1, 2, None]
    """
    if wanted in columns:
        return columns.index(wanted)
    wanted = str(wanted).strip()
    folded = [column.strip().casefold() for column in columns]
    if wanted and wanted.casefold() in folded:
        return folded.index(wanted.casefold())
    joined, key = [_without_gaps(column) for column in folded], _without_gaps(wanted.casefold())
    if key and joined.count(key) == 1:
        return joined.index(key)
    if numbered and wanted.isdecimal() and 0 < float(wanted) <= len(columns):
        return int(wanted) - 1
    return None


def find_column(name: str, columns: Sequence[str], setting: str) -> str:
    """The column that a setting names, as the table spells it. `setting` is a keyword or a phrase.

    >>> find_column("bad", ["LOAN", "BAD"], "target")
    'BAD'
    """
    place = column_place(name, columns)
    if place is None:
        asker = f"`{setting}`" if setting.isidentifier() else setting
        raise no_such_column(f"{asker}: the table", name, columns)
    return columns[place]


def find_columns(entries: str | Sequence[str], columns: Sequence[str], setting: str) -> list[str]:
    """The columns that a setting lists, each entry one name or several as "a,b".

    A name that no column has may be a pattern, in which * stands for any text and ? for a letter.

    >>> find_columns(["age,job", "debt, total"], ["Age", "Job", "debt, total"], "exclude")
    ['Age', 'Job', 'debt, total']
    >>> find_columns("lp_*", ["LP_Fees", "Term", "LP_Loss"], "exclude")
    ['LP_Fees', 'LP_Loss']
    """
    listing = [entries] if isinstance(entries, str) else entries
    lists = ([entry] if entry in columns else items_of(entry) for entry in listing)
    wanted = [name for names in lists for name in names]
    return [column for name in wanted for column in _columns_like(name, columns, setting)]


def _columns_like(name: str, columns: Sequence[str], setting: str) -> list[str]:
    pattern = name.casefold().replace("[", "[[]")
    matching = [column for column in columns if fnmatchcase(column.casefold(), pattern)]
    is_pattern = bool(matching) and column_place(name, columns) is None
    return matching if is_pattern else [find_column(name, columns, setting)]


def match_columns(names: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """The table's own spelling of each of these names that it has. No column serves two names.

    >>> match_columns(["age", "AGE", "job", "debt"], ["AGE", "Job "])
    {'AGE': 'AGE', 'job': 'Job '}
    """
    names, written = list(names), set(columns)
    exact = written.intersection(names)
    spare = [column for column in columns if column not in exact]
    matched = {}
    for name in names:
        if name in exact:
            matched[name] = name
        elif (place := column_place(name, spare)) is not None:
            matched[name] = spare.pop(place)
    return matched


def no_such_column(table: str, wanted: str, columns: Sequence[str]) -> InputError:
    """The error for a column that `table` lacks, with the nearest name that it has."""
    by_spelling = {column.strip().casefold(): column for column in columns}
    close = get_close_matches(str(wanted).strip().casefold(), by_spelling, n=1)
    hint = f' Did you mean "{by_spelling[close[0]]}"?' if close else ""
    return InputError(
        f'{table} has no column "{wanted}".{hint} Its columns are {quoted(columns, 30)}.'
    )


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


def _without_gaps(name: str) -> str:
    return re.sub(r"[\s_.<>-]", "", unicodedata.normalize("NFKC", name))
