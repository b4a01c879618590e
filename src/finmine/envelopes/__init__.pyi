from ._classifier import EnvelopeClassifier as EnvelopeClassifier, ShapeEnsemble as ShapeEnsemble
from ._ensemble import MOST_SERIES as MOST_SERIES, SeriesEnsemble as SeriesEnsemble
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
from ._shapelets import Shapelet as Shapelet
from ._transformers import (
    Aggregation as Aggregation,
    Envelope as Envelope,
    EssentialAttributes as EssentialAttributes,
    Nominalization as Nominalization,
)
