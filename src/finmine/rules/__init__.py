"""Readable IF-THEN rules, and the learners that find them."""

from finmine._core.lazy import lazy_exports

__all__ = ["RIPPER", "Cover", "NearestRules", "Rule", "RuleSet", "cheapest_cover", "minimal_rules"]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
