"""What the analyst has fixed about a variable: its bins, their shape, its points and reasons."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from numbers import Real
from statistics import fmean
from typing import Any, TypeAlias, TypeVar

import polars as pl

from finmine._core.errors import InputError, require_choice
from finmine._core.words import listed
from finmine._tabular.columns import Column, Columns
from finmine._tabular.frames import category_key

Constraints: TypeAlias = Mapping[str, Mapping[str, Any]]
"""By column: the settings of its bins and points, as `Scorecard` lists them."""
Special: TypeAlias = float | Sequence[float] | Mapping[str, float | Sequence[float]]
"""Codes for every numeric column, or for each by name."""
_Value = TypeVar("_Value", str, bool)

SHAPES: dict[str, tuple[tuple[int, bool], ...]] = {
    # How risk may run as the value grows: each (first direction, whether it may then turn).
    "auto": ((1, True), (-1, True)),
    "monotone": ((1, False), (-1, False)),
    "increasing": ((1, False),),
    "decreasing": ((-1, False),),
    "peak": ((1, True),),
    "valley": ((-1, True),),
}
_SETTINGS = {
    "number": ("cuts", "direction", "special"),
    "date": ("cuts", "direction"),
    "category": ("groups", "order"),
}
_WORDING = ("code", "reason", "missing_reason")
_FOR_A_CARD = ("points", *_WORDING, "exclude")
# The time that it takes to give ordered bins a shape grows with the cube of their number.
_MOST_ORDERED = 200
_MOST_POINTS = 1e6


@dataclass(frozen=True)
class ReasonWording:
    """A variable's reason code, and its words for a value and for a gap. Empty ones are made up."""

    code: str = ""
    reason: str = ""
    missing_reason: str = ""


@dataclass(frozen=True)
class Constraint:
    """One column's settings, in its encoded values. `direction` is that of the risk.

    `order` lists categories from the safest. With `finds_codes`, evident codes are special too.
    """

    cuts: tuple[float, ...] | None = None
    direction: str = "auto"
    groups: tuple[tuple[int, ...], ...] | None = None
    order: tuple[int, ...] | None = None
    special: tuple[float, ...] = ()
    finds_codes: bool = True
    points: tuple[int, ...] = ()
    wording: ReasonWording = field(default_factory=ReasonWording)
    exclude: bool = False

    @property
    def fixes_bins(self) -> bool:
        return self.cuts is not None or self.groups is not None


def constraints_for(
    columns: Columns,
    constraints: Constraints | None,
    special: Special | None = None,
    *,
    monotone: bool = False,
    missing: str = "bin",
) -> list[Constraint]:
    """Check the settings against the columns, and give each column its own.

    >>> fixed = {"age": {"cuts": [40, 25]}}
    >>> (age,) = constraints_for(Columns.learn({"age": [30]}), fixed, [-1], monotone=True)
    >>> age.cuts, age.special, age.direction
    ((25.0, 40.0), (-1.0,), 'monotone')
    """
    by_name, everywhere = (special, None) if isinstance(special, Mapping) else ({}, special)
    for name in [*_checked(constraints), *by_name]:
        if name not in columns.names:
            raise InputError(
                f'There are settings for the bins of "{name}", which is not among the '
                f"variables: {listed(columns.names, 30)}."
            )
    by_column = []
    for column in columns:
        settings = dict(_checked(constraints).get(column.name, {}))
        shared = everywhere if column.kind == "number" else None
        given = (settings.get("special"), by_name.get(column.name), shared)
        if codes := [code for codes in given for code in _several(codes)]:
            settings["special"] = codes
        by_column.append(_constraint(column, settings, monotone, missing))
    return by_column


def categorical_among(categorical: Any, constraints: Constraints | None) -> list[str | int]:
    """The columns to read as categories: those named as such, and those grouped or ordered."""
    given = _checked(constraints).items()
    grouped = [name for name, settings in given if settings.keys() & set(_SETTINGS["category"])]
    return [*_several(categorical), *grouped]


def unknown_categories(column: Column, groups: Iterable[Any]) -> list[str]:
    """The members of some groups that the column does not have.

    Fitting passes over them, since one fold of a table may lack a rare category.
    """
    names = [name for group in groups for name in _several(group)]
    known = set(column.keys)
    return [str(name) for name, key in zip(names, _keys(names), strict=True) if key not in known]


def _checked(constraints: Constraints | None) -> Constraints:
    given = {} if constraints is None else constraints
    if not isinstance(given, Mapping) or not all(isinstance(v, Mapping) for v in given.values()):
        raise InputError('Give constraints by column, such as {"age": {"cuts": [25, 40]}}.')
    return given


def _constraint(
    column: Column, settings: Mapping[str, Any], monotone: bool, missing: str
) -> Constraint:
    allowed = (*_SETTINGS[column.kind], *_FOR_A_CARD)
    if unknown := settings.keys() - set(allowed):
        raise InputError(
            f'"{column.name}" is a {column.kind} column, whose bins have no setting '
            f'"{min(unknown)}". It takes {listed(allowed, 9)}.'
        )
    direction = settings.get("direction", "auto")
    require_choice(f'The direction of "{column.name}"', direction, SHAPES)
    if monotone and direction == "auto" and not column.is_categorical:
        direction = "monotone"
    cuts = _numbers(column, "cuts", settings["cuts"]) if "cuts" in settings else None
    groups = _groups(column, settings["groups"]) if "groups" in settings else None
    order = None
    if "order" in settings:
        alone = _groups(column, [[name] for name in _several(settings["order"])])
        order, direction = tuple(code for (code,) in alone), "increasing"
        groups = groups and _in_order(column, groups, order)
    if (count := len(cuts or order or ())) > _MOST_ORDERED:
        raise InputError(
            f'"{column.name}" has {count:,} {"cuts" if cuts else "categories in its order"}. '
            f"Give at most {_MOST_ORDERED}."
        )
    special = _numbers(column, "special codes", settings.get("special"))
    ordinary = len(groups or ()) if cuts is None else len(cuts) + 1
    apart = len(special) + column.is_categorical + (missing == "bin")
    return Constraint(
        cuts=cuts,
        direction=direction,
        groups=groups,
        order=order,
        special=special,
        finds_codes="points" not in settings and bool(special or "special" not in settings),
        points=_points(column, settings, ordinary, apart),
        wording=ReasonWording(*(_typed(column, settings, key, "") for key in _WORDING)),
        exclude=_typed(column, settings, "exclude", False),
    )


def _typed(column: Column, settings: Mapping[str, Any], key: str, default: _Value) -> _Value:
    value = settings.get(key, default)
    if not isinstance(value, type(default)):
        wanted = "text in quotes" if isinstance(default, str) else "true or false"
        raise InputError(f'The {key} of "{column.name}" cannot be {value!r}. Give {wanted}.')
    return value


def _points(
    column: Column, settings: Mapping[str, Any], ordinary: int, apart: int
) -> tuple[int, ...]:
    points = _several(settings.get("points"))
    if points and not settings.keys() & {"cuts", "groups"}:
        raise InputError(f'"{column.name}" has points, and so needs its cuts or groups too.')
    for value in points:
        if not (isinstance(value, Real) and abs(float(value)) <= _MOST_POINTS and value % 1 == 0):
            raise InputError(f'The points of "{column.name}" hold {value!r}. Give whole numbers.')
    if points and len(points) not in (ordinary, ordinary + apart):
        raise InputError(
            f'The points of "{column.name}" do not match its bins. Give {ordinary} for its '
            f"ordinary bins, or {ordinary + apart} for all, in the order of the scorecard's table."
        )
    return tuple(map(int, points))


def _in_order(
    column: Column, groups: Sequence[tuple[int, ...]], order: Sequence[int]
) -> tuple[tuple[int, ...], ...]:
    """The groups, by the mean place of their members in the order."""
    place = {code: at for at, code in enumerate(order)}
    places = {group: [place[code] for code in group if code in place] for group in groups}
    if unplaced := [group for group in groups if not places[group]]:
        name = column.labels[unplaced[0][0]]
        raise InputError(f'"{name}" is in a group of "{column.name}", but not in its order.')
    return tuple(sorted(groups, key=lambda group: fmean(places[group])))


def _numbers(column: Column, what: str, given: Any) -> tuple[float, ...]:
    numbers = set()
    for value in _several(given):
        number = value
        if column.kind == "date":
            is_date = isinstance(value, date | str)
            number = column.read(pl.Series([str(value)]))[0][0] if is_date else None
        if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
            raise InputError(f'The {what} of "{column.name}" hold {value!r}: not a {column.kind}.')
        numbers.add(float(number))
    return tuple(sorted(numbers))


def _groups(column: Column, given: Any) -> tuple[tuple[int, ...], ...]:
    if not isinstance(given, list | tuple) or not all(isinstance(g, list | tuple) for g in given):
        raise InputError(
            f'The groups of "{column.name}" must be lists in a list, such as [["a", "b"], ["c"]].'
        )
    code_of = {key: code for code, key in enumerate(column.keys)}
    groups, taken = [], set[str | None]()
    for group in given:
        keys = set(_keys(group))
        if twice := keys & taken:
            key = min(map(str, twice))
            raise InputError(
                f'"{key}" is in two groups of "{column.name}", or twice in its order. Give it once.'
            )
        taken |= keys
        groups.append(tuple(sorted(code_of[key] for key in keys if key in code_of)))
    return tuple(filter(None, groups))


def _keys(names: Sequence[Any]) -> list[str | None]:
    text = pl.Series([str(name) for name in names], dtype=pl.String)
    return pl.select(category_key(pl.lit(text))).to_series().to_list()


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
