"""How the report names groups, and the thresholds behind its verdicts on them."""

from finmine.studies._items.items import Noun
from finmine.studies._market.scores import Match

# The least adjusted Rand index for each verdict. At 0.5 about half of the pairs that share a
# sector also share a group; under 0.2, knowing the group says little of the sector.
_FOLLOWING = ((0.5, "largely follow"), (0.2, "partly follow"), (-1.0, "have little to do with"))
# The least mean silhouette for each verdict, after Kaufman and Rousseeuw's scale.
_SEPARATION = ((0.5, "stand well apart"), (0.25, "overlap somewhat"), (-1.0, "overlap much"))


def group_name(label: int) -> str:
    """A group as the report calls it, by its number in the tables."""
    return f"Group {label}" if label >= 0 else "No group"


def group_title(label: int, match: Match | None) -> str:
    """A group's name, with the known group of most of its members."""
    majority = match and match.majority(label)
    return group_name(label) + (f": {majority[0]}" if majority else "")


def following(match: Match, noun: Noun) -> str:
    """How far the groups follow the known ones, in a sentence."""
    index = match.agreement.adjusted_rand
    extent = next(words for least, words in _FOLLOWING if index >= least)
    return f"The groups {extent} the {noun.known}s (adjusted Rand index {index:z.2f})."


def separation(silhouette: float) -> str:
    """What groups with this mean silhouette do."""
    return next(words for least, words in _SEPARATION if silhouette >= least)
