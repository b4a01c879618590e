"""Amounts of memory, as people write and read them."""

import math
import re
from typing import TypeAlias

from finmine._core.errors import InputError

Memory: TypeAlias = str | float
"""Such as "500MB" or "2 GiB". A bare number counts gigabytes."""

DEFAULT_MEMORY = "1GB"
_LEAST, _MOST = 10**7, 10**14
_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}
_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?)?", re.IGNORECASE)


def memory_bytes(memory: Memory) -> int:
    """The bytes in an amount of memory.

    >>> memory_bytes("500MB"), memory_bytes("1 GiB"), memory_bytes(0.25)
    (500000000, 1073741824, 250000000)
    """
    if match := _AMOUNT.fullmatch(str(memory).strip()):
        number, prefix, binary = match.groups()
        size = float(number) * (1024 if binary else 1000) ** _POWERS[(prefix or "g").lower()]
        if _LEAST <= size <= _MOST:
            return round(size)
    raise InputError(
        f"`memory` cannot be {memory}. Give from 10MB to 100TB, such as 500MB or 4GB. "
        "A bare number counts gigabytes."
    )


def memory_text(size: float) -> str:
    """Bytes as `memory_bytes` reads them, rounded up to two figures so that they are enough.

    >>> memory_text(1_601_000_000), memory_text(5e7), memory_text(6.4e11)
    ('1.7GB', '50MB', '640GB')
    """
    step = 10 ** max(len(str(int(size))) - 2, 0)
    size = math.ceil(size / step) * step
    for unit, each in (("TB", 1e12), ("GB", 1e9)):
        if size >= each:
            return f"{size / each:g}{unit}"
    return f"{size / 1e6:g}MB"
