"""What the memory budget made a view approximate, in a finding and in full."""

from collections.abc import Sequence
from typing import Any

from finmine._core.memory import memory_bytes, memory_text
from finmine.cluster import memory_in_full
from finmine.report import Block, Bullets, Details, Finding
from finmine.studies._items.page_wording import WORDING
from finmine.studies._market.views import Groups


def facts(groups: Groups) -> dict[str, Any] | None:
    """None if every pair was compared."""
    grouping = groups.grouping
    if not grouping.approximation:
        return None
    return {
        "way": grouping.approximation,
        "sampled": len(grouping.sampled),
        "of": len(groups.members),
        "memory_for_exact": _needed(groups),
    }


def findings(views: Sequence[Groups]) -> list[Finding]:
    """One sentence for all the views that were approximated."""
    if not (views := [groups for groups in views if groups.grouping.approximation]):
        return []
    first = views[0]
    budget = memory_text(memory_bytes(first.grouping.view.memory))
    ways = [
        f"{WORDING[groups.by].name.lower()}, "
        + (
            f"a sample of {len(groups.sampled):,} was grouped and the rest were assigned"
            if groups.grouping.approximation == "sample"
            else f"all were grouped but only a sample of {len(groups.sampled):,} was scored in full"
        )
        for groups in views
    ]
    text = (
        f"Every pair of {first.items.noun.count(len(first.members))} would not fit the memory "
        f"budget of {budget}, so the result is approximate: {'; '.join(ways)}."
    )
    return [Finding(text)]


def blocks(groups: Groups) -> list[Block]:
    """Each step that differs from the exact one."""
    if not groups.grouping.approximation:
        return []
    many, size = groups.items.noun.many, len(groups.sampled)
    grouped = [
        f"The groups and their number come from a random sample of {size:,} {many}. It was "
        "refined: members moved to the group of most of their neighbours, and any clump of "
        f"{many} that the draw had missed was added.",
        f"Each of the other {len(groups.members) - size:,} took the group of its nearest sampled "
        f"{many}, by their vote. If outliers are sought, one that is far from all is marked.",
    ]
    if groups.grouping.approximation == "sparse graph":
        grouped = [
            f"The groups come from the nearest neighbours of all the {many}, as they would with "
            f"more memory. The test against chance used a random sample of {size:,}."
        ]
    steps = [
        *grouped,
        "Outside the sample, a silhouette is estimated from sampled members of each group.",
        "The typical members, the scatter, the charts of pairs and joins, the scores for each "
        "number of groups and the error of placing are those of the sample. A saved model holds "
        "the sample, and places newcomers by it.",
        f"To compare every pair, give --memory {_needed(groups)}. Another --seed draws another "
        "sample, which shows how firm the groups are.",
    ]
    return [Details("What was approximated", [Bullets(steps)])]


def _needed(groups: Groups) -> str:
    return memory_in_full(groups.grouping.view, len(groups.members))
