"""Every method of clustering behind one question: how would you split these into k?"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._linkage import LINKAGES, cut, linkage
from finmine.cluster._rows import Rows
from finmine.cluster._spectral import neighbour_spectrum, spectral_labels
from finmine.cluster._view import View

_EIGENVECTORS = 50


@dataclass(frozen=True, eq=False)
class Sample:
    """The stocks to split, as the view sees them."""

    data: Rows
    features: Rows
    distances: Floats
    view: View
    seed: int

    def __len__(self) -> int:
        return len(self.distances)

    def take(self, rows: Ints) -> Self:
        """Only these rows, which are in rising order."""
        if len(rows) == len(self):
            return self
        distances = self.distances[np.ix_(rows, rows)]
        return replace(
            self, data=self.data[rows], features=self.features[rows], distances=distances
        )


@dataclass(frozen=True, eq=False)
class Splitter:
    """`into(k)` gives labels for exactly k groups. Work that serves every k is done once."""

    into: Callable[[int], Ints]
    tree: Floats | None = None


def _by_linkage(sample: Sample) -> Splitter:
    tree = linkage(sample.distances, sample.view.method)
    return Splitter(partial(cut, tree), tree)


def _by_spectrum(sample: Sample) -> Splitter:
    spectrum = cache(partial(neighbour_spectrum, 1 - sample.distances))
    usual = min(_EIGENVECTORS, len(sample))
    return Splitter(lambda k: spectral_labels(spectrum(max(k, usual)), k, sample.seed))


METHODS: Mapping[str, Callable[[Sample], Splitter]] = {
    **dict.fromkeys(LINKAGES, _by_linkage),
    "spectral": _by_spectrum,
}
