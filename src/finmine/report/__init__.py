"""Sections, tables and charts to one HTML page that works offline. It knows no study.

A study describes its report as a `Page` of `Section`s of blocks, and `render` writes it. Every
string is plain text, wherever it goes: there is no markup to learn, and none to escape.
"""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Block",
    "Bullets",
    "Cards",
    "Chart",
    "ChartPicker",
    "Details",
    "Each",
    "Finding",
    "Grid",
    "Headline",
    "Headlines",
    "Map",
    "Note",
    "Page",
    "Paragraph",
    "Per",
    "Picker",
    "Preformatted",
    "Region",
    "Section",
    "Slider",
    "Sparklines",
    "Switch",
    "Table",
    "Tile",
    "Tone",
    "Tree",
    "charts",
    "render",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
