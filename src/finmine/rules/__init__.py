"""Readable IF-THEN rules, and the learners that find them."""

from typing import TYPE_CHECKING

from finmine._core.conditions import Condition, Interval, OneOf
from finmine._core.lazy import lazy_exports
from finmine.rules._cover import Cover, cheapest_cover
from finmine.rules._nearest import NearestRules, Verdicts
from finmine.rules._rule import Rule, RuleSet

if TYPE_CHECKING:
    from finmine.rules._minimal import minimal_rules
    from finmine.rules._ripper import RIPPER

__all__ = [
    "RIPPER",
    "Condition",
    "Cover",
    "Interval",
    "NearestRules",
    "OneOf",
    "Rule",
    "RuleSet",
    "Verdicts",
    "cheapest_cover",
    "minimal_rules",
]
__getattr__ = lazy_exports(__name__, {"RIPPER": "._ripper", "minimal_rules": "._minimal"})
