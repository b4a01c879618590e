from . import charts as charts
from ._blocks import (
    Block as Block,
    Bullets as Bullets,
    Chart as Chart,
    ChartPicker as ChartPicker,
    Details as Details,
    Grid as Grid,
    Note as Note,
    Paragraph as Paragraph,
    Picker as Picker,
    Preformatted as Preformatted,
    Sparklines as Sparklines,
    Table as Table,
    Tile as Tile,
    Tone as Tone,
    Tree as Tree,
    readable as readable,
)
from ._packing import Each as Each, spaced as spaced
from ._page import (
    Finding as Finding,
    Headline as Headline,
    Page as Page,
    Section as Section,
    render as render,
)
