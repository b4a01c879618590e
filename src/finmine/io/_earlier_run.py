"""Reading back what an earlier run wrote."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from finmine._core.errors import InputError
from finmine.io._cells.header import GUARD
from finmine.io._staging import SUMMARY


def read_output(
    folder: Path, names: Iterable[str]
) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
    """An output folder's summary, and those of the named tables that it has, all as text."""
    path = folder / SUMMARY
    if not path.is_file():
        raise InputError(f"{folder} is not the output folder of a run: it has no {SUMMARY}.")
    try:
        summary, tables = dict(json.loads(path.read_bytes())), {}
        for name in names:
            if (path := folder / f"{name}.csv").is_file():
                table = pl.read_csv(path.read_bytes(), infer_schema=False)
                tables[name] = table.with_columns(pl.all().str.replace(GUARD, "$1"))
    except (OSError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} is not as finmine wrote it, and cannot be read.") from error
    return summary, tables
