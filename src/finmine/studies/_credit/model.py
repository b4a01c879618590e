"""The model that the credit study saves."""

from dataclasses import dataclass, replace
from typing import Self

from finmine._core.stored import State
from finmine.credit import Monitor, Target
from finmine.studies._model import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class CreditModel(Model):
    """A fitted `monitor`, which scores and checks, and the columns that had a role in training."""

    kind = "credit"

    name: str
    monitor: Monitor
    target: Target | None = None
    id_column: str | None = None
    weight_column: str | None = None

    def adjusted(
        self,
        *,
        cutoff: int | None = None,
        approve: float | None = None,
        bad_rate: float | None = None,
    ) -> Self:
        """The model under another cut-off or bad rate, as `Monitor.adjusted` explains."""
        monitor = self.monitor.adjusted(cutoff=cutoff, approve=approve, bad_rate=bad_rate)
        return replace(self, monitor=monitor)

    def to_state(self) -> State:
        return {
            "name": self.name,
            **self.monitor.to_state(),
            "target": None if self.target is None else self.target.to_state(),
            "id_column": self.id_column,
            "weight_column": self.weight_column,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        name = str(state["name"])
        return cls(
            name=name,
            monitor=Monitor.from_state(state, name),
            target=Target.from_state(state["target"]) if state["target"] else None,
            id_column=state["id_column"],
            weight_column=state["weight_column"],
        )
