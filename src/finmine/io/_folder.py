"""An output folder that appears whole, and in which finmine replaces only its own files."""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from operator import or_
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from finmine._core.errors import InputError
from finmine.io._staging import SUMMARY, Staging, staging_for

Writer: TypeAlias = Callable[[BinaryIO], object]

MODEL = "model.finmine"
_EDITABLE = ".toml"
# A summary of 0.1.0 does not name its study. The first of these settings that it has tells.
_STUDY_WITH_SETTING = {
    "model": "predict",
    "bad": "credit",
    "like": "similar",
    "forecast": "market",
    "outliers": "cluster",
    "every": "forecast",
    "task": "knn",
    "max_rules": "rules",
}


@dataclass(frozen=True)
class Run:
    """A study about to write, the files that it read, and whether it may replace another."""

    study: str
    inputs: Sequence[Path] = ()
    overwrite: bool = False

    def adds_to(self, folder: Path) -> bool:
        """Whether this is an export, and the folder that of its model."""
        places = (folder, folder / MODEL)
        is_its_own = not self.inputs or any(_same(a, b) for a in self.inputs for b in places)
        return self.study == "export" and MODEL in _own_files(folder) and is_its_own


def text_writer(text: str) -> Writer:
    """A writer of a file that holds `text`, in UTF-8."""
    return lambda stream: stream.write(text.encode(errors="replace"))


def check_folder(folder: Path, run: Run) -> None:
    """Refuse a folder that cannot be written, or where the run would lose a file."""
    with staging_for(folder):
        _check(folder, run, [SUMMARY])


def write_folder(
    folder: Path,
    files: Mapping[str, Writer],
    summary: Mapping[str, Any],
    run: Run,
    additions: Collection[str] = (),
) -> None:
    """Write the files and `summary.json`, which lists them so that a rerun knows its own.

    A run that adds to its model's folder writes only the `additions` among its files. A file that
    is there to be edited and read again, such as bins.toml, is the user's from then on.
    """
    with staging_for(folder) as staging:
        adds = run.adds_to(folder)
        if adds and MODEL in files:
            raise InputError(
                f"This export changes the model, and {folder} holds the model as it was. "
                "Choose another folder."
            )
        files = {
            _free_name(folder, name, run): write
            for name, write in files.items()
            if name in additions or not adds
        }
        _check(folder, run, [*files, SUMMARY])
        for name, write in files.items():
            _write(staging.new / name, write, folder)
        if not folder.is_dir():
            _write_summary(staging, summary, files, folder)
            if staging.become(folder):
                return
        with staging.turn_in(folder) as turn:
            _check(folder, run, [*files, SUMMARY])  # another run may have finished since
            own = _own_files(folder, run.inputs)
            if adds:
                _write_summary(turn, _summary(folder), {*own[:-1], *files}, folder)
                own = [name for name in own if name in (*files, SUMMARY)]
            else:
                _write_summary(turn, summary, files, folder)
            turn.exchange(own)


def _check(folder: Path, run: Run, names: Iterable[str]) -> None:
    own = _own_files(folder, run.inputs)
    if not run.adds_to(folder):
        for path in run.inputs:
            if any(_same(path, place) for place in [folder, *(folder / name for name in own)]):
                raise InputError(
                    f"{path} is an input, and writing to {folder} would change it. "
                    "Choose another folder."
                )
        if own:
            _check_study(folder, run, has_model=MODEL in own and (folder / MODEL).exists())
    for name in names:
        if name not in own and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} was not written by finmine, and this run would replace it. "
                "Move it, or choose another folder."
            )


def _check_study(folder: Path, run: Run, has_model: bool) -> None:
    if has_model and run.study == "predict":
        raise InputError(
            f"{folder} holds a model, which predictions never replace. Choose another folder."
        )
    earlier = _study_of(_summary(folder))
    if earlier != run.study and not run.overwrite:
        what = f"a {earlier} study" if earlier else "another study"
        raise InputError(
            f"{folder} holds {what}{' and its model' if has_model else ''}, which this run would "
            "delete. Choose another folder, or allow it with `overwrite=True`."
        )


def _study_of(summary: Mapping[str, Any]) -> str:
    if "study" in summary:
        return str(summary["study"])
    if summary.get("generated"):
        return "demo"
    settings = summary.get("settings", ())
    return next((study for name, study in _STUDY_WITH_SETTING.items() if name in settings), "")


def _write(path: Path, write: Writer, folder: Path) -> None:
    path.unlink(missing_ok=True)
    with path.open("wb") as stream:
        if (allowed := _earlier_mode(folder, path.name)) is not None:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & allowed)
        write(stream)
        stream.flush()
        os.fsync(stream.fileno())  # a full disk may show only here


def _write_summary(
    staging: Staging, summary: Mapping[str, Any], names: Iterable[str], folder: Path
) -> None:
    editable = {path.name: _digest(path) for path in sorted(staging.new.glob(f"*{_EDITABLE}"))}
    summary = {**summary, "files": sorted(names), **({"editable": editable} if editable else {})}
    listing = json.dumps(summary, indent=2, ensure_ascii=False)
    _write(staging.new / SUMMARY, text_writer(listing + "\n"), folder)


def _earlier_mode(folder: Path, name: str) -> int | None:
    """The permissions of the file that this one replaces, or else all that the last run's had."""
    own = _own_files(folder)
    paths = [folder / each for each in ([name] if name in own else own)]
    modes = [stat.S_IMODE(path.stat().st_mode) for path in paths if path.is_file()]
    return reduce(or_, modes) if modes else None


def _summary(folder: Path) -> dict[str, Any]:
    """The summary of the last run, or nothing if finmine wrote none here."""
    try:
        summary = dict(json.loads((folder / SUMMARY).read_bytes()))
        names = [name for name in summary["files"] if name == Path(name).name]
        return {**summary, "files": names} if "finmine" in summary["versions"] else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _own_files(folder: Path, inputs: Sequence[Path] = ()) -> list[str]:
    """What the last run wrote, by its summary's account, and then that summary."""
    summary = _summary(folder)
    taken = {
        name
        for name, digest in summary.get("editable", {}).items()
        if digest != _digest(folder / name) or any(_same(folder / name, path) for path in inputs)
    }
    return [*(name for name in summary["files"] if name not in taken), SUMMARY] if summary else []


def _free_name(folder: Path, name: str, run: Run) -> str:
    """bins-2.toml, if bins.toml has become the user's."""
    if not name.endswith(_EDITABLE):
        return name
    own, stem = _own_files(folder, run.inputs), name.removesuffix(_EDITABLE)
    names = (f"{stem}-{number}{_EDITABLE}" if number > 1 else name for number in count(1))
    return next(name for name in names if name in own or not os.path.lexists(folder / name))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except (OSError, ValueError):
        return False
