"""An output folder that appears whole, and in which finmine replaces only its own files."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from finmine._core.errors import InputError

Writer: TypeAlias = Callable[[BinaryIO], object]

SUMMARY = "summary.json"
_STAGING = ".finmine-partial-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


def text_writer(text: str) -> Writer:
    """A writer of a file that holds `text`, in UTF-8."""
    return lambda stream: stream.write(text.encode(errors="replace"))


def check_folder(folder: Path, inputs: Iterable[Path], names: Iterable[str] = (SUMMARY,)) -> None:
    """Refuse a folder that cannot be written, or where writing `names` would lose a file."""
    with _staging(folder):
        own = _own_files(folder)
        for path in inputs:
            if any(_same(path, place) for place in [folder, *(folder / name for name in own)]):
                raise InputError(
                    f"{path} is an input, and writing to {folder} would change it. "
                    "Choose another folder."
                )
        for name in names:
            if name not in own and os.path.lexists(folder / name):
                raise InputError(
                    f"{folder / name} was not written by finmine, and this run would replace it. "
                    "Move it, or choose another folder."
                )


def write_folder(
    folder: Path, files: Mapping[str, Writer], summary: Mapping[str, Any], inputs: Sequence[Path]
) -> None:
    """Write the files and `summary.json`, which lists them so that a rerun knows its own."""
    listing = json.dumps({**summary, "files": sorted(files)}, indent=2, ensure_ascii=False)
    writers = {**files, SUMMARY: text_writer(listing + "\n")}
    check_folder(folder, inputs, writers)
    with _staging(folder) as staging:
        new = staging / "new"
        new.mkdir()
        for name, write in writers.items():
            with (new / name).open("wb") as stream:
                write(stream)
                stream.flush()
                os.fsync(stream.fileno())  # a full disk may show only here
        if folder.is_dir():
            _exchange(folder, new, list(writers), staging / "old")
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)


def _exchange(folder: Path, new: Path, names: list[str], old: Path) -> None:
    """Move every old file out before any new one comes in, so that two runs never mix.

    The summary leaves last and comes first: whichever files are there, it lists them.
    """
    old.mkdir()
    leaving = [name for name in _own_files(folder) if (folder / name).is_file()]
    moves = [(folder / name, old / name) for name in leaving]
    moves += [(new / name, folder / name) for name in reversed(names)]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `folder`, so that moving from it copies nothing."""
    try:
        home = next(place for place in [folder, *folder.absolute().parents] if place.exists())
        for left in home.glob(f"{_STAGING}*"):
            with suppress(OSError):
                if time.time() - left.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(left)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=home) as staging:
            yield Path(staging)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Choose another folder."
        ) from error


def _own_files(folder: Path) -> list[str]:
    """What the last run wrote, by its summary's account, and then that summary."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        names = [name for name in summary["files"] if name == Path(name).name]
        return [*names, SUMMARY] if "finmine" in summary["versions"] else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except (OSError, ValueError):
        return False
