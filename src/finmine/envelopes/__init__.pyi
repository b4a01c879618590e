from ._blocks import (
    SIDES as SIDES,
    aggregate as aggregate,
    envelope as envelope,
    extremes as extremes,
    lower_envelope as lower_envelope,
    upper_envelope as upper_envelope,
)
from ._classifier import EnvelopeClassifier as EnvelopeClassifier
from ._essential import TOP as TOP, Essentials as Essentials
from ._fitted import SeriesRules as SeriesRules
from ._measures import LEVELS as LEVELS, Measure as Measure, Measures as Measures
from ._recipe import Recipe as Recipe
from ._shape import Shape as Shape, content_order as content_order
from ._splits import Split as Split, folds as folds, random_splits as random_splits
from ._transformers import (
    Aggregation as Aggregation,
    Envelope as Envelope,
    EssentialAttributes as EssentialAttributes,
    Nominalization as Nominalization,
)
