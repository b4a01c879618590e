"""From labelled series to a few rules: envelopes, essential attributes and the classifier."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Aggregation",
    "Envelope",
    "EnvelopeClassifier",
    "EssentialAttributes",
    "Nominalization",
    "SeriesRules",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
