"""Model files: a zip of a JSON manifest and plain arrays. Reading one runs no code.

docs/model-format.md describes the format. It is a promise: a released file opens for ever.
"""

import hashlib
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from finmine._core.errors import InputError
from finmine._core.stored import State

FORMAT = "finmine-model"
VERSION = 1
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20

_MANIFEST = "manifest.json"
_CHECKSUM = "sha256.txt"
_ARRAY_KINDS = "biufM"  # flags, integers, floats and dates: nothing that points at an object


def write_model(kind: str, state: State, stream: BinaryIO) -> None:
    """Write a model's state. The same state always gives the same bytes."""
    arrays: dict[str, bytes] = {}
    manifest = {"format": FORMAT, "version": VERSION, "kind": kind, "state": _packed(state, arrays)}
    members = {_MANIFEST: json.dumps(manifest, allow_nan=False).encode(), **arrays}
    _check_size({name: len(content) for name, content in members.items()}, "The model")
    members[_CHECKSUM] = _checksum(members)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            # Prices and weights hardly shrink, and deflating them takes longer than the study.
            shrinks = name == _MANIFEST or len(content) < 2**20
            method = zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method)


def read_model(path: Path) -> tuple[str, State]:
    """The kind of model in a file, and its state."""
    try:
        members = _members(path)
        manifest = json.loads(members[_MANIFEST])
        if manifest["format"] != FORMAT:
            raise ValueError("its manifest names another format")
        if manifest["version"] > VERSION:
            raise InputError(
                f"{path} has model format {manifest['version']}, and this finmine reads up to "
                f"{VERSION}. Upgrade finmine."
            )
        if members.pop(_CHECKSUM) != _checksum(members):
            raise ValueError("its contents do not match its checksum")
        return str(manifest["kind"]), _unpacked(manifest["state"], members)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        OverflowError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: Exception) -> InputError:
    """The error for a file that is no model, or no longer the one that was saved."""
    detail = f"it lacks {cause}" if isinstance(cause, KeyError) else cause
    return InputError(
        f"{path} is not a finmine model, or was cut short or altered ({detail}). "
        "Use the model.finmine that a study wrote, or run the study again."
    )


def _members(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        entries = {entry.filename: entry for entry in archive.infolist()}
        _check_size({name: entry.file_size for name, entry in entries.items()}, str(path))
        members = {}
        for name, entry in entries.items():
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is packed by an unknown method")
            with archive.open(entry) as member:
                members[name] = member.read(entry.file_size)  # never more than it declared
        return members


def _check_size(sizes: Mapping[str, int], what: str) -> None:
    if sum(sizes.values()) > MAX_UNPACKED_BYTES or sizes.get(_MANIFEST, 0) > MAX_MANIFEST_BYTES:
        raise InputError(
            f"{what} is too large: a model file may unpack to {MAX_UNPACKED_BYTES >> 30} GB, "
            f"with a manifest of up to {MAX_MANIFEST_BYTES >> 20} MB."
        )


def _checksum(members: Mapping[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(f"{name}\n{len(members[name])}\n".encode())
        digest.update(members[name])
    return digest.hexdigest().encode()


def _packed(value: Any, arrays: dict[str, bytes]) -> Any:
    """A state as JSON, with its arrays moved to `arrays`."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in _ARRAY_KINDS:
            raise TypeError(f"A model cannot store an array of {value.dtype}; store a list.")
        name, buffer = f"arrays/{len(arrays)}.npy", BytesIO()
        np.lib.format.write_array(buffer, np.asarray(value, order="C"), (1, 0), allow_pickle=False)
        arrays[name] = buffer.getvalue()
        return {"$array": name}
    if isinstance(value, np.generic):
        return _packed(value.item(), arrays)
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _packed(item, arrays) for key, item in value.items()}
        return {"$pairs": _packed(list(value.items()), arrays)}
    if isinstance(value, list | tuple):
        return [_packed(item, arrays) for item in value]
    return value


def _unpacked(value: Any, members: dict[str, bytes]) -> Any:
    match value:
        case {"$array": name}:
            return _array(members.pop(name))  # once each, so that a small file cannot multiply
        case {"$float": text}:
            return float(text)
        case {"$pairs": pairs}:
            return dict(_unpacked(pairs, members))
        case dict():
            return {key: _unpacked(item, members) for key, item in value.items()}
        case list():
            return [_unpacked(item, members) for item in value]
    return value


def _array(content: bytes) -> np.ndarray[Any, Any]:
    """Read a `.npy` member, trusting its bytes and not its header for the size."""
    stream = BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in _ARRAY_KINDS:
        raise ValueError(f"it holds an array of {dtype}")
    values = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)
    return values.astype(dtype.newbyteorder("="))
