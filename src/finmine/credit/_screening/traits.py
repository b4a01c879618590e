"""Protected traits, known by a column's name, by its values, or as a recoding of another."""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from finmine._tabular.frames import category_key
from finmine._tabular.names import words_of

_NAMES = {
    "sex": r"sex[eo]?|gender|genero|geschlecht|geslacht|sesso|plec|cinsiyet|male|female|性别|性別",
    "race": r"race|racial|ra[cz]a|ethni\w*|etnia|种族|民族",
    "nationality": r"na[ct]ionali(ty|dade?|te)|national (of|origin)|citizenship|国籍",
    "religion": r"religi\w*|konfession|宗教",
    "marital status": r"marital\w*|marriage|(un)?married|(civil|family) ?status|familienstand|"
    r"(estado|etat|stato) ?civile?|婚姻\w*",
}
# These name a value of the trait wherever they stand.
_VALUES = {
    "sex": r"male|female|man|woman|men|women|hombre|mujer|homme|femme|m[ae]nnlich|weiblich|"
    r"masculin[oe]?|femenino|feminin[oe]?|男|女",
    "race": r"hispan\w*|latin[oax]|caucasian|african ?american|afam|non ?white|asian|"
    r"american ?indian|native ?american|pacific islander|branc[oa]|pard[oa]",
    "religion": r"muslim|islam|christian|catholic|protestant|jewish|hindu|buddhist|sikh|atheist",
    "marital status": r"(un)?married|divorc\w*|widow\w*|verheiratet|ledig|geschieden|verwitwet|"
    r"casad[oa]|solt(er|eir)[oa]|viud[oa]|mariee?|celibataire|已婚|未婚|离异",
}
# These do so only alone or among their like: there are black lists and single payments.
_DOUBTFUL_VALUES = {
    "sex": r"m|f|mr|mrs|ms|miss",
    "race": r"white|black|minority|african|indian|native|pret[oa]",
    "marital status": r"single|separated|cohabit\w*",
}
_FILLER = re.compile(
    r"\b(is|flag|flg|ind|dummy|d|yn|non?|not|only|applicant|app|co|borrower|customer|client|"
    r"status|pct|percent|share|\d+)\b"
)
_SAYS_NOTHING = re.compile(
    r"\b(other|unknown|not (provided|available|applicable)|none|xna|joint)\b"
)
_MOST_VALUES = 20
_FEWEST_ROWS = 100
_RECODED_FROM = 0.9


def protected_columns(columns: Sequence[pl.Series]) -> dict[str, str]:
    """The trait that each protected column tells.

    >>> flags = [pl.Series(name, [0, 1]) for name in ("white", "black_list")]
    >>> protected_columns([*flags, pl.Series("x", ["Single", "Divorced"])])
    {'white': 'race', 'x': 'marital status'}
    """
    keys = {cells.name: _keys(cells) for cells in columns if cells.n_unique() <= _MOST_VALUES}
    found = {}
    for cells in columns:
        name, values = _plain(cells.name), keys.get(cells.name)
        trait = _by_name(name, is_flag=values is not None and values.drop_nulls().n_unique() <= 2)
        if trait is None and values is not None:
            trait = _by_values(values)
        if trait:
            found[cells.name] = trait
    flags = sorted(keys.keys() - found.keys())
    found |= {name: trait for name in flags if (trait := _of_siblings(name, found))}
    known = [name for name in found if name in keys]
    for name in sorted(keys.keys() - found.keys()):
        if twins := [other for other in known if _recodes(keys[name], keys[other])]:
            found[name] = f'{found[twins[0]]}, as a recoding of "{twins[0]}"'
    return found


def _by_name(name: str, is_flag: bool) -> str | None:
    bare = " ".join(_FILLER.sub(" ", name).split())
    for trait, pattern in _NAMES.items():
        if re.search(rf"\b({pattern})\b", name):
            return trait
    for trait, pattern in _VALUES.items():
        if re.fullmatch(pattern, bare) or (is_flag and re.search(rf"\b({pattern})\b", name)):
            return trait
    is_alone = len(bare) > 4 and (is_flag or bare != name)
    return _doubtful_trait(bare) if is_alone else None


def _doubtful_trait(text: str) -> str | None:
    traits = _DOUBTFUL_VALUES.items()
    return next((trait for trait, pattern in traits if re.fullmatch(pattern, text)), None)


def _of_siblings(name: str, found: dict[str, str]) -> str | None:
    """The trait of "group_white", if there is a "group_hispanic" beside it."""
    prefix, _, last = _plain(name).rpartition(" ")
    trait = _doubtful_trait(last) if prefix else None
    siblings = [own for other, own in found.items() if _plain(other).startswith(prefix)]
    return trait if trait in siblings else None


def _by_values(keys: pl.Series) -> str | None:
    """The trait of which at least two of the categories, and two thirds of them, are values."""
    values = [_plain(key) for key in keys.drop_nulls().unique()]
    values = [value for value in values if not _SAYS_NOTHING.search(value)]
    for trait, pattern in _VALUES.items():
        hits = sum(
            bool(re.search(rf"\b({pattern})\b", value)) or _doubtful_trait(value) == trait
            for value in values
        )
        if hits >= 2 and 3 * hits >= 2 * len(values):
            return trait
    return None


def _recodes(first: pl.Series, second: pl.Series) -> bool:
    """Whether either column all but fixes the other, by Theil's uncertainty coefficient."""
    if len(first) < _FEWEST_ROWS:
        return False
    pairs = pl.DataFrame({"a": first, "b": second}).group_by("a", "b").len()
    sizes = [pairs.group_by(key).agg(pl.sum("len"))["len"] for key in "ab"]
    one, other, both = (size.entropy() or 0.0 for size in (*sizes, pairs["len"]))
    # A few rows that are blank in both columns prove nothing.
    return min(one, other) > 0.2 and one + other - both >= _RECODED_FROM * min(one, other)


def _keys(cells: pl.Series) -> pl.Series:
    spellings = cells.unique()
    keys = pl.select(category_key(pl.lit(spellings))).to_series()
    return cells.replace_strict(spellings, keys, return_dtype=pl.String)


def _plain(text: str) -> str:
    """The words in lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text)
    return " ".join(words_of("".join(c for c in letters if not unicodedata.combining(c))))
