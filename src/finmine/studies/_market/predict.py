"""What `finmine predict` does with a model of groups."""

from typing import Unpack

from finmine._core.progress import stage
from finmine.io import Reading, SeriesSet, Source
from finmine.studies._market.model import GroupsModel
from finmine.studies._market.page import placement
from finmine.studies._market.result import match_known
from finmine.studies._result import Result

MODEL = GroupsModel


def apply(
    model: GroupsModel,
    data: Source | SeriesSet,
    *,
    actions: Source | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Place stocks or series. `actions` lists the newcomers' known splits."""
    with stage("Reading the newcomers"):
        newcomers = model.form.read(data, actions, **reading)
    with stage("Placing"):
        items = newcomers.data.items
        placed = model.placer.place(items.data(model.placer.fitted.by))
    return placement.newcomers_result(model, newcomers, placed, match_known(items, placed.nearest))
