"""What `finmine predict` does with a model of groups."""

from typing import Unpack

from finmine._core.progress import stage
from finmine.io import Reading, Source
from finmine.studies._market.model import GroupsModel
from finmine.studies._market.page import placement
from finmine.studies._result import Result

MODEL = GroupsModel


def apply(
    model: GroupsModel, data: Source, *, actions: Source | None = None, **reading: Unpack[Reading]
) -> Result:
    """Place stocks or series. `actions` lists the newcomers' known splits."""
    with stage("Reading the newcomers"):
        arrivals = model.form.read(data, actions, **reading)
    with stage("Placing"):
        placed = model.placer.place(arrivals.intake.items.data(model.placer.fitted.by))
    return placement.result(model, arrivals, placed)
