"""The page, and its rendering as one self-contained HTML document."""

import gzip
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from finmine._core.words import counted
from finmine.report._blocks import Block, Headline, Tone
from finmine.report._packing import Text, packed
from finmine.report._table import readable

_FIRST_FINDINGS = 5
_MOST_BYTES = 10_000_000
# Past this, Plotly is compressed. That frees 2.8 MB, but takes time, and mail filters distrust it.
_ROOMY_BYTES = 9_500_000
_SHARES_OF_ROWS = (1.0, 0.4, 0.1, 0.02)  # what long tables keep, until the page is small enough
_OWN_ADDRESSES = ("overview", "settings", "report", "card", "find", "found", "menu")


@dataclass(frozen=True)
class Finding:
    """One result in a plain sentence or two. The five of highest `priority` open the page."""

    text: str
    tone: Tone = "neutral"
    priority: int = 0


@dataclass(frozen=True)
class Section:
    """A titled part of the page, with an address, an entry in the menu and an opening sentence."""

    title: str
    blocks: Sequence[Block]
    lead: str = ""
    folded: bool = True


@dataclass(frozen=True, eq=False)
class Cards:
    """A card for each of thousands of names, at the address `#kind=name`, drawn when it is opened.

    The blocks are built once, with `Per` in the place of each text that differs, `Each` in the
    place of each series, and `Table(by=)` or `Switch` for the rest. `Cards` of one kind add up: a
    card shows the blocks of all that hold its name.

    The search box finds the names and their `aliases`. If `autolink`, a name opens its card from
    any table or chart: turn that off for names that could mean something else, such as numbers.
    `missing` tells a reader who asks for another name why it has no card.
    """

    kind: str
    names: Sequence[str]
    blocks: Sequence[Block]
    _: KW_ONLY
    subtitle: Text = ""
    aliases: Sequence[str] = ()
    autolink: bool = True
    missing: str = ""


@dataclass(frozen=True)
class Page:
    """A report: findings and a `picture`, then `sections` of evidence, then `preparation` of data.

    `generated` raises a banner that says the data is not real. `find` is the prompt of the search
    box, such as "Find a ticker"; without it or `cards` there is no box. A `document` is read
    from end to end: nothing in it is folded, and its tables have no pages.
    """

    title: str
    subtitle: str
    findings: Sequence[Finding]
    sections: Sequence[Section]
    _: KW_ONLY
    headlines: Sequence[Headline] = ()
    picture: Sequence[Block] = ()
    preparation: Sequence[Section] = ()
    cards: Sequence[Cards] = ()
    generated: bool = False
    find: str = ""
    document: bool = False


def render(
    page: Page,
    *,
    settings: Mapping[str, object] | None = None,
    versions: Mapping[str, str] | None = None,
) -> str:
    """The page as HTML that needs no other file and no network, closing with the settings.

    >>> "AT&amp;T fell." in render(Page("Market", "", [Finding("AT&T fell.")], []))
    True
    """
    first, others = (page.findings, []) if page.document else _first_and_other(page.findings)
    for share in _SHARES_OF_ROWS:
        html = _template().render(
            page=page,
            first_findings=first,
            other_findings=others,
            sections=_addressed([*page.sections, *page.preparation]),
            share_of_rows=share,
            settings=settings or {},
            versions=versions or {},
        )
        if len(html.encode()) < _MOST_BYTES:
            break
    return html


def _first_and_other(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The findings of the first screen, and the rest, each by priority and then as given.

    Where equals compete for room, the study's opening finding stays, and then its cautions.
    """
    ordered = sorted(range(len(findings)), key=lambda at: -findings[at].priority)
    claims = sorted(
        ordered, key=lambda at: (-findings[at].priority, at > 0, findings[at].tone != "caution")
    )
    first = set(claims[:_FIRST_FINDINGS])
    return (
        [findings[at] for at in ordered if at in first],
        [findings[at] for at in ordered if at not in first],
    )


def _addressed(sections: Sequence[Section]) -> dict[str, Section]:
    """Sections by their addresses, which are their titles' words, numbered if two are alike."""
    addressed: dict[str, Section] = {}
    for section in sections:
        address = words = "-".join(re.findall(r"\w+", section.title.lower())) or "section"
        number = 1
        while address in addressed or address in _OWN_ADDRESSES:
            number += 1
            address = f"{words}-{number}"
        addressed[address] = section
    return addressed


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("finmine.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        script_data=_script_data,
        readable=readable,
        counted=counted,
        compressed=_compressed,
        kind=lambda block: type(block).__name__,
    )
    environment.globals.update(asset=_asset, roomy_bytes=_ROOMY_BYTES)
    return environment.get_template("page.html")


def _script_data(value: object) -> Markup:
    """JSON for a script element, which only a "<" could end early."""
    return Markup(packed(value).replace("<", "\\u003c"))


@cache
def _compressed(script: str) -> str:
    return b64encode(gzip.compress(script.encode(), compresslevel=6, mtime=0)).decode()


@cache
def _asset(package: str, path: str) -> Markup:
    return Markup(files(package).joinpath(path).read_text(encoding="utf-8"))
