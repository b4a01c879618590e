"""One measurement, and how it reads in a table."""

from dataclasses import dataclass

HEADINGS = ("Work", "Threads", "finmine", "Peer", "Peer's time", "Ratio", "Note")


@dataclass(frozen=True)
class Row:
    """Our time for some work, beside a peer's on as many threads.

    `note` states any subset that the peer's time is scaled from, the accuracy, or the memory.
    """

    work: str
    threads: int
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""

    def cells(self) -> tuple[str, ...]:
        """The text under each of HEADINGS. A ratio above 1 means that finmine is faster."""
        theirs = ratio = ""
        if self.peer_seconds is not None:
            theirs = _duration(self.peer_seconds)
            ratio = f"{_figure(self.peer_seconds / self.seconds)}×"
        ours = _duration(self.seconds)
        return self.work, str(self.threads), ours, self.peer, theirs, ratio, self.note


def _duration(seconds: float) -> str:
    return f"{_figure(seconds * 1000)} ms" if seconds < 1 else f"{_figure(seconds)} s"


def _figure(value: float) -> str:
    if value >= 10:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"
