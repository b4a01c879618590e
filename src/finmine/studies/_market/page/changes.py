"""What changed since the previous run: who moved, who came or went, and which ranges broke."""

from functools import partial

from finmine._core.words import counted, listed
from finmine.report import Block, Bullets, Finding, Paragraph, Section, Table
from finmine.studies._inputs.items import Noun
from finmine.studies._market.previous import Breaches, Changes
from finmine.studies._result import Part

_FIRST = 3  # the priority: these open the findings
_MOST_NAMED = 3


def changes_part(changes: Changes, noun: Noun) -> Part:
    """The tables `moves` and, if a forecast date has come, `breaches`."""
    breaches, tables = changes.breaches, {"moves": changes.moves}
    findings = [_moves_finding(changes, noun)]
    if comings := _comings_and_goings(changes):
        findings.append(Finding(" ".join(comings), priority=_FIRST))
    facts: dict[str, object] = {
        "last_date": changes.since,
        "moved": changes.moves.height,
        "new": changes.new,
        "gone": changes.gone,
        "new_groups": changes.new_groups,
        "ended_groups": changes.ended_groups,
        "ranges": None,
    }
    if breaches:
        findings.append(_breaches_finding(breaches))
        tables["breaches"] = breaches.broken
        facts["ranges"] = {
            "level": breaches.level,
            "checked": breaches.checked,
            "broken": breaches.broken.height,
            "expected": breaches.expected,
            "are_many": breaches.are_many,
        }
    return Part(
        findings=findings,
        facts={"previous": facts},
        tables=tables,
        sections=partial(_sections, changes),
    )


def _moves_finding(changes: Changes, noun: Noun) -> Finding:
    moves = changes.moves
    since = f"Since {changes.since or 'the previous run'}"
    if moves.is_empty():
        return Finding(f"{since}, no {noun.one} has changed group.", priority=_FIRST)
    each = moves["ticker"].to_list()
    if moves.height <= _MOST_NAMED:
        named = moves["ticker", "before_name", "after_name"].rows()
        each = [f"{ticker} from “{before}” to “{after}”" for ticker, before, after in named]
    text = f"{since}, {noun.count(moves.height)} changed group: {listed(each)}."
    return Finding(text, priority=_FIRST)


def _comings_and_goings(changes: Changes, most: int = _MOST_NAMED) -> list[str]:
    lists = {
        "New": changes.new,
        "Gone": changes.gone,
        "New groups": [f"“{name}”" for name in changes.new_groups],
        "Groups that ended": [f"“{name}”" for name in changes.ended_groups],
    }
    return [f"{what}: {listed(names, most)}." for what, names in lists.items() if names]


def _breaches_finding(breaches: Breaches) -> Finding:
    tickers = breaches.broken["ticker"].to_list()
    text = (
        f"{len(tickers):,} of {counted(breaches.checked, 'price')} broke the earlier "
        f"{breaches.level:g}% ranges, where {breaches.expected:,.1f} should"
    )
    text += f": {listed(tickers, _MOST_NAMED)}." if tickers else "."
    return Finding(text, "caution" if breaches.are_many else "neutral", _FIRST)


def _sections(changes: Changes) -> list[Section]:
    moves = changes.moves.select(Ticker="ticker", From="before_name", To="after_name")
    blocks: list[Block] = [Table(moves, "Who moved", csv="moves.csv")]
    if moves.is_empty():
        blocks = [Paragraph("Nobody changed group.")]
    if comings := _comings_and_goings(changes, most=200):
        blocks.append(Bullets(comings))
    if changes.breaches and changes.breaches.broken.height:
        broken = Table(
            changes.breaches.broken,
            f"Prices outside the earlier {changes.breaches.level:g}% ranges",
            "Each stock is judged on the latest day that was forecast and has come. Stocks move "
            "together, so on a day of market news many ranges break at once.",
            labels={"low": "From", "high": "To", "beyond": "Beyond the range by"},
            formats=dict.fromkeys(["low", "high", "close"], ",.6g") | {"beyond": "+.1%"},
            csv="breaches.csv",
        )
        blocks.append(broken)
    lead = "Groups keep their numbers and names, and a member moves only on clear evidence."
    return [Section("What changed?", blocks, lead)]
