"""The model that `market` and `cluster` save: it places newcomers in the groups."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Ints
from finmine._core.stored import State, stored_array
from finmine.cluster import Placer
from finmine.studies._inputs.newcomers import InputSpec
from finmine.studies._market.result import ViewResult
from finmine.studies._model import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupsModel(Model):
    """The members' `names` and `lines` to draw, the `form` that they had, and their `placer`.

    `titles` and `numbers` are each group's, and `error` is the cross-validated share of misplaced
    members. `has_groups` is False if the groups were no clearer than chance.
    """

    kind: ClassVar[str] = "groups"

    placer: Placer
    form: InputSpec
    names: list[str]
    lines: NDArray[np.float32]
    titles: list[str]
    numbers: Ints
    error: float | None
    has_groups: bool

    @classmethod
    def of(cls, view: ViewResult, form: InputSpec, error: float | None) -> Self:
        """The model of a view's groups."""
        items, grouping = view.items, view.grouping
        return cls(
            placer=grouping.placer,
            form=form,
            names=items.named(grouping.sampled),
            lines=items.lines[grouping.sampled].astype(np.float32),
            titles=[view.title(label) for label in range(grouping.k)],
            numbers=np.array(list(view.names_by_number), dtype=np.int64),
            error=error,
            has_groups=bool(grouping.has_groups),
        )

    def to_state(self) -> State:
        """Everything that the model needs, as plain values and arrays."""
        return {
            "placer": self.placer.to_state(),
            "form": self.form.to_state(),
            "names": self.names,
            "lines": self.lines,
            "titles": self.titles,
            "numbers": self.numbers,
            "error": self.error,
            "has_groups": self.has_groups,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The model again."""
        placer, form = Placer.from_state(state["placer"]), InputSpec.from_state(state["form"])
        names, titles = ([str(text) for text in state[key]] for key in ("names", "titles"))
        if len(names) != len(placer.labels) or len(titles) != placer.labels.max() + 1:
            raise ValueError("its names do not fit its members")
        lines = stored_array(state, "lines", np.float32, len(names), form.steps)
        numbers = np.arange(len(titles))
        if "numbers" in state:
            numbers = stored_array(state, "numbers", np.int64, len(titles))
        error = None if state["error"] is None else float(state["error"])
        return cls(
            placer=placer,
            form=form,
            names=names,
            lines=lines,
            titles=titles,
            numbers=numbers,
            error=error,
            has_groups=bool(state["has_groups"]),
        )
