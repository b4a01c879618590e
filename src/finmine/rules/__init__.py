"""Readable IF-THEN rules, and the learners that find them."""

from typing import TYPE_CHECKING

from finmine._core.conditions import Condition, Interval, OneOf
from finmine._core.lazy import lazy_exports
from finmine.rules._rule import Rule, RuleSet

if TYPE_CHECKING:
    from finmine.rules._ripper import RIPPER

__all__ = ["RIPPER", "Condition", "Interval", "OneOf", "Rule", "RuleSet"]
__getattr__ = lazy_exports(__name__, {"RIPPER": "._ripper"})
