"""From what a user names to files, from files to bytes, and from bytes to text."""

import gzip
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any, TextIO, TypeAlias

from finmine._core.errors import InputError
from finmine.io._errors import MAX_LINE_LENGTH, MAX_PIPED_BYTES, check_bytes, refuse_over
from finmine.io._options import FilePath

SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ".prn", ".arff", ".ts", ".tsf"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq"),
)
PACKED = (".gz", ".zip")
Opener: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_NOT_DATA = (".", "~$", "readme.", "license.", "licence.")
_HELD_IN_BATCHES = 128 * 2**20
_HELD_UNMEASURED = 512 * 2**20
_STEP = 4 * 2**20


@dataclass(frozen=True)
class Text:
    """A text file that can be read from its start any number of times."""

    name: str
    encoding: str
    size: int  # in bytes, counted no further than is held
    unpacked: Opener

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with _explained(self.name), self.unpacked() as stream:
                yield TextIOWrapper(stream, self.encoding, newline="")
        except UnicodeError:
            raise InputError(
                f"{self.name} is not valid {self.encoding} text. Name its encoding with "
                "`encoding`, or save it as UTF-8."
            ) from None

    def lines(self, stream: TextIO) -> Iterator[str]:
        """The lines still to come, each with its line end."""
        while line := stream.readline(MAX_LINE_LENGTH + 1):
            if len(line) > MAX_LINE_LENGTH:
                advice = "Check that it is a table, with a line for each row."
                what = "characters in a line"
                refuse_over(MAX_LINE_LENGTH, len(line), self.name, what, advice)
            yield line.removeprefix("\ufeff")


@dataclass(frozen=True)
class File:
    """A file's unpacked bytes. `held` is all of them, unless a large file is read in batches."""

    name: str
    held: bytes
    unpacked: Opener

    def whole(self) -> bytes:
        with _explained(self.name), self.unpacked() as stream:
            return stream.read()

    def text(self, encoding: str | None) -> Text:
        import chardet

        if not encoding:
            found = chardet.detect(
                self.held, max_bytes=len(self.held), include_encodings=_ENCODINGS
            )
            encoding = found["encoding"]
        if encoding is None:
            raise InputError(
                f"{self.name} is not text, a workbook or Parquet. "
                "If it is text after all, name its encoding with `encoding`."
            )
        return Text(self.name, encoding, len(self.held), self.unpacked)


def list_files(source: FilePath | Sequence[FilePath]) -> dict[str, Path]:
    """Each file under the shortest name that tells it apart. A folder stands for its files."""
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Sequence) or not all(isinstance(p, str | os.PathLike) for p in given):
        raise InputError(f"Expected a path, paths or a data frame, not {type(source).__name__}.")
    paths: dict[Path, None] = {}
    for path in (Path(os.path.expanduser(name)) for name in given):  # noqa: PTH111 (never raises)
        with _explained(str(path)):
            paths |= dict.fromkeys(_folder_files(path) if path.is_dir() else [path])
    if not paths:
        raise InputError("No file was given.")
    uses = Counter(path.name for path in paths)
    return {_printable(path.name if uses[path.name] == 1 else str(path)): path for path in paths}


def load_file(name: str, path: Path, *, any_size: bool = False) -> File:
    """Read a file, or standard input for "-", and unpack it if it is gzipped."""
    with _explained(str(path)):
        packed: Callable[[], Any] = partial(path.open, "rb")
        if str(path) == "-":
            name = "standard input"
            packed = partial(BytesIO, _drained(name, sys.stdin.buffer))
        elif not path.is_file():
            with packed() as pipe:
                packed = partial(BytesIO, _drained(name, pipe))
        with packed() as stream:
            size = stream.seek(0, os.SEEK_END)
        with _unpacked(packed) as stream:
            # Real data packs about 4 to 1. What unpacks to far more is measured before it is held.
            most = _HELD_IN_BATCHES if any_size else min(8 * size + 1, _HELD_UNMEASURED)
            held = stream.read(most)
            # A large plain file is quick to read again, so its bytes need not outlive this File.
            if (len(held) == most and any_size) or len(held) == size > _STEP:
                return File(name, held, partial(_unpacked, packed))
            if len(held) == most:
                while stream.read(_STEP):
                    check_bytes(name, stream.tell())
                size = stream.tell()
                stream.seek(0)
                del held  # or both would be in memory at once
                held = stream.read(size)
    if not held:
        raise InputError(f"{name} is empty.")
    return File(name, held, partial(BytesIO, held))


def _folder_files(folder: Path) -> list[Path]:
    """A folder's own files, or if it has none, those of the folders in it but finmine's own."""
    for pattern in ("*", "**/*"):
        found = [
            path
            for path in folder.glob(pattern)
            if path.name.lower().removesuffix(".gz").endswith(SUFFIXES)
            and not any(p.lower().startswith(_NOT_DATA) for p in path.parts[len(folder.parts) :])
            and path.is_file()
            and (path.parent == folder or not (path.parent / "summary.json").exists())
        ]
        if found:
            return sorted(found, key=str)
    raise InputError(f"The folder {folder} has no CSV, text, Excel or Parquet file.")


@contextmanager
def _unpacked(packed: Opener) -> Iterator[Any]:
    with packed() as stream:
        is_gzip = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        yield gzip.GzipFile(fileobj=stream) if is_gzip else stream


@lru_cache(maxsize=1)
def _drained(name: str, pipe: IO[bytes]) -> bytes:
    """All of a pipe, remembered so that standard input can be read again."""
    data = BytesIO()
    while part := pipe.read(_STEP):
        data.write(part)
        refuse_over(MAX_PIPED_BYTES, data.tell(), name, "bytes", "Save it as a file.")
    return data.getvalue()


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise InputError(f"{name} is a damaged or incomplete gzip file. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
