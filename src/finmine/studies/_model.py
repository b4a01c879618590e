"""What every saved model is."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import polars as pl

from finmine import studies
from finmine._core.stored import State
from finmine.io import Source


class Model(ABC):
    """What a study learned, and what `model.finmine` holds. `finmine.load` opens one.

    Attributes
    ----------
    kind : {"groups", "credit", "knn", "rules"}
        The name under which the file stores it.
    """

    kind: ClassVar[str]

    @abstractmethod
    def to_state(self) -> State:
        """Everything that the model needs, as plain values and arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """The model again. A state that does not hold together raises ValueError."""

    def predict(self, data: Source, **settings: Any) -> pl.DataFrame:
        """The rows of `predictions.csv` for new data.

        Parameters
        ----------
        data : path, paths, frame or array
            Of the kind that the model was made from.
        **settings
            The keywords of `studies.predict`.
        """
        return studies.predict(self, data, **settings).tables["predictions"]
