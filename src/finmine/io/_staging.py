"""The hidden folder in which a run prepares its files, and from which they move into place.

Its owner holds a lock in it, which the system frees however the process ends. So the next run can
tell an abandoned folder from one that is in use.
"""

import random
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from finmine._core.errors import InputError

SUMMARY = "summary.json"
_PREFIX = ".finmine-partial-"
_LOCK = "lock"
_SECONDS_TO_LOCK = 60  # a folder with nothing in it may be about to be locked


@dataclass(frozen=True)
class Staging:
    """A hidden folder. It has `old`, for the files that leave, only while it is its turn."""

    path: Path

    @property
    def new(self) -> Path:
        return self.path / "new"

    @property
    def old(self) -> Path:
        return self.path / "old"

    def become(self, folder: Path) -> bool:
        """Make the new files the folder, unless another run has made it meanwhile."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.new.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
            return False
        return True

    @contextmanager
    def turn_in(self, folder: Path) -> Iterator["Staging"]:
        """The same files, staged inside a folder that no other run is changing."""
        with staging_for(folder) as turn:
            for path in list(self.new.iterdir()):
                path.rename(turn.new / path.name)
            turn.old.mkdir()
            while any(other != turn.old for other in folder.glob(f"{_PREFIX}*/old")):
                turn.old.rmdir()
                time.sleep(random.uniform(0.01, 0.1))
                _clear_abandoned(folder)
                turn.old.mkdir()
            yield turn

    def exchange(self, leaving: Sequence[str]) -> None:
        """Move every old file out before any new one comes in, so that two runs never mix.

        The summary leaves last and comes first: whichever files are there, it lists them.
        """
        folder = self.path.parent
        coming = sorted(self.new.iterdir(), key=lambda path: path.name != SUMMARY)
        moves = [(folder / name, self.old / name) for name in leaving if (folder / name).is_file()]
        moves += [(path, folder / path.name) for path in coming]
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

    def settle(self) -> None:
        """Leave one run whole after a kill in the middle of an exchange."""
        if self.old.is_dir() and self.new.is_dir():
            whole = self.old if (self.new / SUMMARY).exists() else self.new
            has_begun = any(self.old.iterdir())
            for path in whole.iterdir() if has_begun else ():
                path.replace(self.path.parent / path.name)


@contextmanager
def staging_for(folder: Path) -> Iterator[Staging]:
    """A hidden folder on the same disk as `folder`, so that moving from it copies nothing.

    `tempfile` would make it private, and on Windows the files would stay so once they had moved.
    """
    from filelock import FileLock

    try:
        homes = [place for place in [folder, *folder.absolute().parents] if place.exists()]
        for home in homes[: 2 if folder.exists() else 1]:
            _clear_abandoned(home)
        staging = Staging(homes[0] / f"{_PREFIX}{secrets.token_hex(6)}")
        staging.path.mkdir()
        try:
            with FileLock(staging.path / _LOCK):
                staging.new.mkdir()
                try:
                    yield staging
                finally:
                    shutil.rmtree(staging.new, ignore_errors=True)
        finally:
            shutil.rmtree(staging.path, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Choose another folder."
        ) from error


def _clear_abandoned(home: Path) -> None:
    from filelock import FileLock

    for path in home.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # which is also how a lock in use shows
            is_used = any(entry.name != _LOCK for entry in path.iterdir())
            if is_used or time.time() - path.stat().st_mtime > _SECONDS_TO_LOCK:
                with FileLock(path / _LOCK, blocking=False):
                    Staging(path).settle()
                shutil.rmtree(path)
