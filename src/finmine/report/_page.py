"""The page, and its rendering as one self-contained HTML document."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from finmine.report._blocks import Block, Tone, readable
from finmine.report._packing import packed


@dataclass(frozen=True)
class Finding:
    """One result in a plain sentence or two."""

    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Headline:
    """A figure at the top of the page, already formatted."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Section:
    """A titled part of the page, with an entry in the navigation and an opening sentence."""

    title: str
    blocks: Sequence[Block]
    lead: str = ""


@dataclass(frozen=True)
class Page:
    """A report: findings, then `sections` of evidence, then `preparation` of the data.

    `generated` raises a banner that says the data is not real. `find` is the prompt of the search
    box, such as "Find a ticker"; without one there is no box.
    """

    title: str
    subtitle: str
    findings: Sequence[Finding]
    sections: Sequence[Section]
    _: KW_ONLY
    headlines: Sequence[Headline] = ()
    preparation: Sequence[Section] = ()
    generated: bool = False
    find: str = ""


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
    return _template().render(page=page, settings=settings or {}, versions=versions or {})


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
        script_data=_script_data, readable=readable, kind=lambda block: type(block).__name__
    )
    environment.globals["asset"] = _asset
    return environment.get_template("page.html")


def _script_data(value: object) -> Markup:
    """JSON for a script element, which only a "<" could end early."""
    return Markup(packed(value).replace("<", "\\u003c"))


@cache
def _asset(package: str, path: str) -> Markup:
    return Markup(files(package).joinpath(path).read_text(encoding="utf-8"))
