"""The page of timings, in which each suite owns one section."""

import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks._rows import HEADINGS
from benchmarks._suite import Results

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def write_section(results: Results, page: Path = PAGE) -> None:
    """Replace the suite's section, or add it at the end. The rest of the page stays as it is."""
    opening, closing = f"<!-- suite: {results.name} -->", f"<!-- end: {results.name} -->"
    section = f"{opening}\n{_markdown(results)}\n{closing}"
    text = page.read_text(encoding="utf-8")
    old = re.search(f"{opening}.*?{closing}", text, re.DOTALL)
    text = text.replace(old[0], section) if old else f"{text.rstrip()}\n\n{section}\n"
    page.write_text(text, encoding="utf-8")


def _markdown(results: Results) -> str:
    table = [
        _line(HEADINGS),
        "|---|--:|--:|---|--:|--:|---|",
        *(_line(row.cells()) for row in results.rows),
    ]
    source = f"From `make benchmark ONLY={results.name}`, on {results.machine}."
    parts = [f"## {results.title}", results.method, "\n".join(table), source]
    return "\n\n".join(filter(None, parts))


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
