"""Classifiers of series: a few rules about envelopes and shapes, and an accurate ensemble."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Aggregation",
    "Envelope",
    "EnvelopeClassifier",
    "EssentialAttributes",
    "Nominalization",
    "SeriesEnsemble",
    "SeriesRules",
    "ShapeEnsemble",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
