"""Hashes by which a validator can tell later that a file is the one that was tested."""

import hashlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import polars as pl

from finmine.io import Source


def digests(source: Source, as_read: pl.DataFrame) -> dict[str, str]:
    """The SHA-256 of each file, by name. Data that is in no file is hashed `as_read`, as CSV."""
    given: Iterable[object] = source if isinstance(source, list | tuple) else [source]
    paths = [Path(one).expanduser() for one in given if isinstance(one, str | PathLike)]
    listed = (sorted(path.rglob("[!.]*")) if path.is_dir() else [path] for path in paths)
    found: dict[str, str] = {}
    for file in (file for files in listed for file in files if file.is_file()):
        name = f"{file.name} ({len(found) + 1})" if file.name in found else file.name
        with file.open("rb") as stream:
            found[name] = hashlib.file_digest(stream, "sha256").hexdigest()
    if found:
        return found
    digest = hashlib.sha256()
    for number, rows in enumerate(as_read.iter_slices(100_000)):
        digest.update(rows.write_csv(include_header=number == 0).encode())
    return {"(the columns in use, as CSV)": digest.hexdigest()}
