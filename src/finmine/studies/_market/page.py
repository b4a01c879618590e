"""The parts of a result that show the views."""

from collections.abc import Sequence
from dataclasses import replace

from finmine.studies._market.page_groups import groups_part
from finmine.studies._market.views import Groups
from finmine.studies._result import Part


def view_parts(groups: Sequence[Groups]) -> list[Part]:
    """The first view's table is `clusters`; the others add their name. Facts go under `views`."""
    names = ["clusters", *(f"clusters_{found.by}" for found in groups[1:])]
    parts = [
        groups_part(found, name, folded=len(groups) > 1)
        for found, name in zip(groups, names, strict=True)
    ]
    facts = {by: facts for part in parts for by, facts in part.facts.items()}
    return [*(replace(part, facts={}) for part in parts), Part(facts={"views": facts})]
