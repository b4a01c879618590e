"""How the report speaks of each view and its groups."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """A view's short `name`, its `question`, what its groups' members do, and how it finds them."""

    name: str
    question: str
    members: str
    method: str
    distance: str


WORDING = {
    "returns": Wording(
        name="By returns",
        question="Who moves together?",
        members="that move together",
        method="Stocks are grouped by the correlation of their ranked returns, once the move of "
        "the whole market is taken out.",
        distance="1 − correlation",
    ),
    "shape": Wording(
        name="By shape",
        question="Whose chart looks alike?",
        members="whose charts look alike",
        method="Prices are put on one scale and compared by dynamic time warping, which lets a "
        "rise or a fall come a little earlier or later.",
        distance="Warped distance",
    ),
}


def group_name(label: int) -> str:
    """A group as the report calls it, by its number in the tables."""
    return f"Group {label}" if label >= 0 else "No group"
