from ._classifier import EnvelopeClassifier as EnvelopeClassifier
from ._essential import (
    SIDES as SIDES,
    TOP as TOP,
    Essentials as Essentials,
    envelope as envelope,
    extremes as extremes,
)
from ._measures import LEVELS as LEVELS, Measure as Measure, Measures as Measures
from ._series_rules import RuleParams as RuleParams, SeriesRules as SeriesRules
from ._shape import SeriesShape as SeriesShape, content_order as content_order
from ._transformers import (
    Aggregation as Aggregation,
    Envelope as Envelope,
    EssentialAttributes as EssentialAttributes,
    Nominalization as Nominalization,
)
