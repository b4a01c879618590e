"""From labelled series to a few rules: envelopes, essential attributes and the classifier."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports
from finmine.envelopes._blocks import aggregate, lower_envelope, upper_envelope

if TYPE_CHECKING:
    from finmine.envelopes._classifier import EnvelopeClassifier
    from finmine.envelopes._transformers import (
        Aggregation,
        Envelope,
        EssentialAttributes,
        Nominalization,
    )

__all__ = [
    "Aggregation",
    "Envelope",
    "EnvelopeClassifier",
    "EssentialAttributes",
    "Nominalization",
    "aggregate",
    "lower_envelope",
    "upper_envelope",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Aggregation": "._transformers",
        "Envelope": "._transformers",
        "EnvelopeClassifier": "._classifier",
        "EssentialAttributes": "._transformers",
        "Nominalization": "._transformers",
    },
)
