"""A feed-forward net as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.errors import require_choice
from finmine._core.stored import State, stored_array

Activation: TypeAlias = Literal["relu", "sigmoid", "maxout"]
Output: TypeAlias = Literal["softmax", "sigmoid", "linear"]


@dataclass(frozen=True)
class Net:
    """Each layer is outputs × (inputs + 1), with the biases last.

    A maxout unit gives the largest of its `pieces` linear maps, which are neighbouring rows.

    >>> net = Net.random([15, 5, 15], "sigmoid", "sigmoid")
    >>> net.hidden(np.ones((3, 15))).shape, net.predict(np.ones((3, 15))).shape
    ((3, 5), (3, 15))
    """

    layers: tuple[Floats, ...]
    activation: Activation
    output: Output
    pieces: int = 1

    def __post_init__(self) -> None:
        require_choice("activation", self.activation, get_args(Activation))
        require_choice("output", self.output, get_args(Output))
        if self.pieces < 1 or (self.pieces > 1 and self.activation != "maxout"):
            raise ValueError("only maxout units have several pieces")
        for layer, following in pairwise(self.layers):
            if len(layer) != (following.shape[1] - 1) * self.pieces:
                raise ValueError("the layers do not fit together")

    @classmethod
    def random(
        cls,
        sizes: Sequence[int],
        activation: Activation,
        output: Output,
        seed: int | np.random.Generator | None = 0,
        pieces: int = 1,
    ) -> Self:
        """An untrained net. `sizes` counts the inputs, each layer's hidden units, the outputs."""
        rng = np.random.default_rng(seed)
        rows = [*(size * pieces for size in sizes[1:-1]), sizes[-1]]
        gain = {"relu": 1.0, "sigmoid": 2.0, "maxout": 0.5}[activation]
        layers = (
            np.c_[rng.normal(0, gain / np.sqrt(inputs), (count, inputs)), np.zeros(count)]
            for inputs, count in zip(sizes[:-1], rows, strict=True)
        )
        return cls(tuple(layers), activation, output, pieces)

    @property
    def sizes(self) -> list[int]:
        return [*(layer.shape[1] - 1 for layer in self.layers), len(self.layers[-1])]

    def hidden(self, X: NDArray[Any]) -> Floats:
        """What the last hidden layer makes of rows × inputs, as rows × units."""
        units = X.T
        for layer in self.layers[:-1]:
            sums = layer[:, :-1] @ units + layer[:, -1:]
            if self.activation == "maxout":
                units = sums.reshape(len(sums) // self.pieces, self.pieces, -1).max(axis=1)
            else:
                units = np.maximum(sums, 0) if self.activation == "relu" else _sigmoid(sums)
        return units.T

    def decode(self, hidden: Floats) -> Floats:
        """What the output layer makes of the last hidden layer's values."""
        sums = self.layers[-1][:, :-1] @ hidden.T + self.layers[-1][:, -1:]
        if self.output == "softmax":
            odds = np.exp(sums - sums.max(axis=0))
            return (odds / odds.sum(axis=0)).T
        return (_sigmoid(sums) if self.output == "sigmoid" else sums).T

    def predict(self, X: NDArray[Any]) -> Floats:
        """The outputs for rows × inputs, as rows × outputs."""
        return self.decode(self.hidden(X))

    def to_state(self) -> State:
        return {
            "layers": [{"weights": layer} for layer in self.layers],
            "activation": self.activation,
            "output": self.output,
            "pieces": int(self.pieces),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        layers = (stored_array(one, "weights", np.float64, None, None) for one in state["layers"])
        return cls(tuple(layers), state["activation"], state["output"], int(state["pieces"]))


def _sigmoid(sums: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * sums)  # this form cannot overflow
