"""What `validate` finds. The page only puts this into words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from finmine.credit import Validation


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidatedScore:
    """The tests of the column `score`. `meaning` says what bad is, and `digests` hash the files."""

    score: str
    validation: Validation
    is_direction_given: bool
    meaning: str
    set_aside: Mapping[str, int]
    digests: Mapping[str, str]
    notes: Sequence[str]
