"""Counts and lists as they read in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "stock"), counted(1200, "stock"), counted(2, "series", "series")
    ('1 stock', '1,200 stocks', '2 series')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], most: int = 5) -> str:
    """Items joined as in prose, cut short after `most`.

    >>> listed("ABC"), listed("ABCDE", most=2)
    ('A, B and C', 'A, B and 3 more')
    """
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
