"""A table that may be larger than memory, gathered in batches and read back in batches."""

import weakref
from collections.abc import Iterator
from io import BytesIO
from tempfile import SpooledTemporaryFile

import polars as pl

from finmine._core.errors import InputError

_IN_MEMORY_BYTES = 32 * 2**20


class Spool:
    """Batches of one schema, which move to a nameless temporary file once they grow large.

    >>> spool = Spool()
    >>> spool.append(pl.DataFrame({"score": [600]})); spool.append(pl.DataFrame({"score": [640]}))
    >>> pl.concat(spool)["score"].to_list()
    [600, 640]
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._places: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)

    def append(self, batch: pl.DataFrame) -> None:
        """Add rows at the end."""
        content = batch.write_ipc(None, compression="lz4").getbuffer()
        try:
            self._places.append((self._file.seek(0, 2), self._file.write(content)))
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep the rows in a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for start, size in self._places:
            self._file.seek(start)
            yield pl.read_ipc(BytesIO(self._file.read(size)))
