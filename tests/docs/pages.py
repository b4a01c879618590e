"""The pages of the manual, and the parts of their Markdown that the tests look at."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page):
    """The language, first line number and text of each fenced block."""
    text = page.read_text("utf-8")
    return [
        (block[1], text.count("\n", 0, block.start(2)) + 1, block[2])
        for block in _FENCED.finditer(text)
    ]


def prose(page):
    return _FENCED.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor that each link points to."""
    targets = (link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)))
    return [
        ((page.parent / file).resolve() if file else page, anchor)
        for file, _, anchor in targets
        if "://" not in file
    ]


def anchors(page):
    """What GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
