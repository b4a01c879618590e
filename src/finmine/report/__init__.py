"""Sections, tables and charts to one HTML page that works offline. It knows no study.

A study describes its report as a `Page` of `Section`s of blocks, and `render` writes it. Every
string is plain text, wherever it goes: there is no markup to learn, and none to escape.
"""

from finmine.report import charts
from finmine.report._blocks import (
    Block,
    Bullets,
    Card,
    Chart,
    ChartPicker,
    Details,
    Grid,
    Note,
    Paragraph,
    Picker,
    Preformatted,
    Sparklines,
    Tone,
    Tree,
)
from finmine.report._packing import Each
from finmine.report._page import Finding, Headline, Page, Section, render
from finmine.report._table import Table

__all__ = [
    "Block",
    "Bullets",
    "Card",
    "Chart",
    "ChartPicker",
    "Details",
    "Each",
    "Finding",
    "Grid",
    "Headline",
    "Note",
    "Page",
    "Paragraph",
    "Picker",
    "Preformatted",
    "Section",
    "Sparklines",
    "Table",
    "Tone",
    "Tree",
    "charts",
    "render",
]
