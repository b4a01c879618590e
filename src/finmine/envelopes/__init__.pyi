from ._classifier import EnvelopeClassifier as EnvelopeClassifier
from ._essential import (
    SIDES as SIDES,
    TOP as TOP,
    Essentials as Essentials,
    envelope as envelope,
    extremes as extremes,
)
from ._measures import Measure as Measure
from ._series_rules import RuleParams as RuleParams, SeriesRules as SeriesRules
from ._shape import SeriesShape as SeriesShape
from ._transformers import (
    Aggregation as Aggregation,
    Envelope as Envelope,
    EssentialAttributes as EssentialAttributes,
    Nominalization as Nominalization,
)
