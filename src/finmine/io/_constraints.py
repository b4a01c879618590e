"""The analyst's file of cuts, directions and groups."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from finmine._core.errors import InputError
from finmine.io._files import load_file
from finmine.io._reading import FilePath

_EXAMPLE = '\n\n[age]\ncuts = [25, 40]\ndirection = "decreasing"'


def read_constraints(path: FilePath) -> dict[str, dict[str, Any]]:
    """A TOML file with a table for each variable, as the `constraints` of a scorecard.

    A table may hold `cuts`, `direction` and `special` for a number, or `groups` for a category.
    """
    file = Path(path).expanduser()
    with load_file(file.name, file).text(None).open() as stream:
        text = stream.read().removeprefix("\ufeff")
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{file.name} is not valid TOML: {error}. Text, and a name with spaces, goes in "
            f"straight quotes. For example:{_EXAMPLE}"
        ) from None
    for name, settings in tables.items():
        if not isinstance(settings, dict):
            raise InputError(f'{file.name}: "{name}" must come under a variable, as in:{_EXAMPLE}')
    return dict(found for name, table in tables.items() for found in _variables(name, table))


def _variables(name: str, table: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """To TOML, the name in [pay.amount] is a table in a table. To its writer it is one name."""
    if settings := {key: value for key, value in table.items() if not isinstance(value, dict)}:
        yield name, settings
    for key, inner in table.items():
        if key not in settings:
            yield from _variables(f"{name}.{key}", inner)
