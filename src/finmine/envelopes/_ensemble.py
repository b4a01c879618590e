"""The accurate classifier of series: ridge and extra trees on measures, shapes and convolutions.

`ShapeEnsemble` and the rules study both stand on this, which needs no scikit-learn.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints, Singles
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map, spans
from finmine._core.stored import State, stored_array
from finmine.envelopes._convolutions import Convolutions
from finmine.envelopes._measures import Measures
from finmine.envelopes._ridge import Ridge
from finmine.envelopes._shape import SeriesShape, training_set
from finmine.envelopes._shapelets import Shapelets
from finmine.tree import ExtraTrees, Forest

MOST_SERIES = 50_000
"""The most series that the ensemble learns from."""
_MEASURES, _SPECTRAL_MEASURES = 2_000, 700
_SHAPES, _SHAPES_OF_MOVES = 500, 200
_BANKS = 24
# The ridge costs the cube of the smaller side of its table, so one side must stay near this.
_MANY_SERIES, _BANKS_OF_MANY = 5_000, 8
_TREES = 200
_SAMPLE = 1_000
_SHARPNESSES = np.geomspace(0.1, 100, 121)
_FARTHEST = 1e9  # standard deviations, which keeps every feature within single precision
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class _EnsembleFeatures:
    """Turns series into a table. The trees read its first `n_plain` columns, and the ridge all.

    Each variable is first standardised. "Moves" are the differences from step to step.
    """

    means: Floats
    spreads: Floats
    measures: Measures
    spectral_measures: Measures
    shapes: Shapelets
    shapes_of_moves: Shapelets
    convolutions: Convolutions
    convolutions_of_moves: Convolutions

    @classmethod
    def drawn(cls, X: Floats, y: Ints, rng: np.random.Generator) -> Self:
        means = X.mean(axis=(0, 1))
        spreads = np.array([own.std() or 1.0 for own in X.T])
        levels, moves, spectra = _views(X, means, spreads)
        start = int(rng.integers(1_000_000))
        banks = _BANKS if len(X) <= _MANY_SERIES else _BANKS_OF_MANY
        return cls(
            means,
            spreads,
            _some_measures(levels, _MEASURES, rng),
            _some_measures(spectra, _SPECTRAL_MEASURES, rng),
            Shapelets.spread(levels, y, _SHAPES, start)[0],
            Shapelets.spread(moves, y, _SHAPES_OF_MOVES, start + _SHAPES)[0],
            Convolutions.drawn(levels, banks, rng),
            Convolutions.drawn(moves, banks, rng),
        )

    @property
    def n_plain(self) -> int:
        measures = len(self.measures) + len(self.spectral_measures)
        return measures + len(self.shapes) + len(self.shapes_of_moves)

    def __len__(self) -> int:
        return self.n_plain + len(self.convolutions) + len(self.convolutions_of_moves)

    def table(self, X: Floats) -> Singles:
        """Series × time × variables as columns × series."""
        table = np.empty((len(self), len(X)), np.float32)

        def fill(block: slice) -> None:
            levels, moves, spectra = _views(X[block], self.means, self.spreads)
            parts = (
                self.measures.table(levels),
                self.spectral_measures.table(spectra),
                self.shapes.table(levels),
                self.shapes_of_moves.table(moves),
                self.convolutions.table(levels),
                self.convolutions_of_moves.table(moves),
            )
            np.concatenate(parts, out=table[:, block])

        list(parallel_map(fill, spans(len(X), _BLOCK)))
        return table

    def to_state(self) -> State:
        return {
            "means": self.means,
            "spreads": self.spreads,
            "measures": self.measures.to_state(),
            "spectral_measures": self.spectral_measures.to_state(),
            "shapes": self.shapes.to_state(),
            "shapes_of_moves": self.shapes_of_moves.to_state(),
            "convolutions": self.convolutions.to_state(),
            "convolutions_of_moves": self.convolutions_of_moves.to_state(),
        }

    @classmethod
    def from_state(cls, state: State, shape: SeriesShape) -> Self:
        means = stored_array(state, "means", np.float64, shape.variables)
        spreads = stored_array(state, "spreads", np.float64, shape.variables)
        if not (spreads > 0).all():
            raise ValueError("a spread is not above 0")
        blank = np.zeros((1, shape.length, shape.variables))
        levels, moves, spectra = map(SeriesShape.of, _views(blank, means, spreads))
        return cls(
            means,
            spreads,
            Measures.from_state(state["measures"], levels),
            Measures.from_state(state["spectral_measures"], spectra),
            Shapelets.from_state(state["shapes"], levels),
            Shapelets.from_state(state["shapes_of_moves"], moves),
            Convolutions.from_state(state["convolutions"], levels),
            Convolutions.from_state(state["convolutions_of_moves"], moves),
        )


def _views(X: Floats, means: Floats, spreads: Floats) -> tuple[Floats, Floats, Floats]:
    """The standardised series, their moves, and the amplitudes of their frequencies."""
    levels = ((X - means) / spreads).clip(-_FARTHEST, _FARTHEST)
    moves = np.diff(levels, axis=1) if X.shape[1] > 1 else np.zeros_like(levels)
    return levels, moves, np.abs(np.fft.rfft(levels, axis=1))


def _some_measures(X: Floats, most: int, rng: np.random.Generator) -> Measures:
    measures = Measures.of(X, "both", None)
    return measures.only(np.sort(rng.permutation(len(measures))[:most]).tolist())


@dataclass(frozen=True, eq=False)
class SeriesEnsemble:
    """The fitted model of a `ShapeEnsemble`. `to_state()` gives it as plain values and arrays.

    Attributes
    ----------
    shape : SeriesShape
        The steps and variables of the series that it takes.
    classes : ndarray
        The class labels.
    features : object
        What turns series into a table.
    forest, ridge : object
        The two classifiers of that table, whose scores are averaged.
    sharpness : float
        The factor on those scores that makes their softmax calibrated.

    Examples
    --------
    >>> from finmine.datasets import make_control_charts
    >>> X, y = make_control_charts(120)
    >>> model = SeriesEnsemble.fit(X[:90], y[:90])
    >>> again = SeriesEnsemble.from_state(model.to_state())
    >>> bool(np.array_equal(again.probabilities(X[90:]), model.probabilities(X[90:])))
    True
    """

    shape: SeriesShape
    classes: NDArray[Any]
    features: _EnsembleFeatures
    forest: Forest
    ridge: Ridge
    sharpness: float

    @classmethod
    def fit(
        cls, X: Any, labels: NDArray[Any], seed: int = 0, shape: SeriesShape | None = None
    ) -> Self:
        """Learn a model that does not depend on the order of the series.

        Parameters
        ----------
        X : array or list of arrays
            Series × time (× variables), or series of unequal lengths.
        labels : ndarray
            The class of each series.
        seed : int, default=0
            The seed for the features and the trees.
        shape : SeriesShape, optional
            The shape to bring the series to. By default it is their own.
        """
        shape = shape or SeriesShape.of(X)
        series, y, classes, _ = training_set(X, labels, shape)
        if len(y) > MOST_SERIES:
            raise InputError(
                f"{len(y):,} series are too many: the ensemble learns from at most "
                f"{MOST_SERIES:,}. Learn from a sample, and predict the rest."
            )
        rng = np.random.default_rng(seed)
        features = _EnsembleFeatures.drawn(series, y, rng)
        table, sample = features.table(series), rng.permutation(len(y))[:_SAMPLE]
        trees = ExtraTrees.fit(table[: features.n_plain], y, n_trees=_TREES, seed=seed)
        ridge, left_out = Ridge.fit(table, y, sample)
        model = cls(shape, classes, features, trees.forest, ridge, sharpness=1.0)
        # A series that is alone in its class cannot be right when it is held out.
        has_classmates = np.bincount(y)[y[sample]] > 1
        if not has_classmates.any():
            return replace(model, sharpness=_sharpness(_scores(series, model), y))
        held_out = (trees.held_out[sample] + left_out)[has_classmates] / 2
        return replace(model, sharpness=_sharpness(held_out, y[sample[has_classmates]]))

    def probabilities(self, X: Any) -> Floats:
        """Series × `classes`.

        Parameters
        ----------
        X : array or list of arrays
            Series of the model's shape.
        """
        series = self.shape.conform(X)
        blocks = [series[block] for block in spans(len(series), _BLOCK)]
        scores = parallel_map(_scores, blocks, self, description="Classifying series")
        return np.exp(_log_softmax(self.sharpness * np.vstack(list(scores))))

    def to_state(self) -> State:
        """The model as plain values and arrays."""
        return {
            "shape": self.shape.to_state(),
            "classes": self.classes.tolist(),
            "features": self.features.to_state(),
            "forest": self.forest.to_state(),
            "ridge": self.ridge.to_state(),
            "sharpness": self.sharpness,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The model again. A state that does not hold together raises ValueError.

        Parameters
        ----------
        state : dict
            From `to_state`.
        """
        shape, classes = SeriesShape.from_state(state["shape"]), np.array(state["classes"])
        features, sharpness = (
            _EnsembleFeatures.from_state(state["features"], shape),
            state["sharpness"],
        )
        if classes.ndim != 1 or not 0 < sharpness < np.inf:
            raise ValueError("the classes or the sharpness are impossible")
        forest = Forest.from_state(state["forest"], range(features.n_plain), len(classes))
        ridge = Ridge.from_state(state["ridge"], len(features), len(classes))
        return cls(shape, classes, features, forest, ridge, float(sharpness))


def _scores(X: Floats, model: SeriesEnsemble) -> Floats:
    """The mean of two estimates of each class's flag."""
    table = model.features.table(X)
    votes = model.forest.probabilities_of_numbers(table[: model.features.n_plain])
    return (votes + model.ridge.scores(table)) / 2


def _sharpness(scores: Floats, y: Ints) -> float:
    """The factor with the least log loss on the scores.

    The targets fall short of 1 by Laplace's rule, so that a few series that are all right do not
    make the model certain.
    """
    doubt = 1 / (len(y) + 2)
    is_own = y[:, None] == np.arange(scores.shape[1])
    targets = np.where(is_own, 1 - doubt, doubt / max(scores.shape[1] - 1, 1))
    fits = [(targets * _log_softmax(factor * scores)).sum() for factor in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmax(fits)])


def _log_softmax(scores: Floats) -> Floats:
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
