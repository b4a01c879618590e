from . import charts as charts
from ._blocks import (
    Block as Block,
    Bullets as Bullets,
    Chart as Chart,
    ChartPicker as ChartPicker,
    Details as Details,
    Grid as Grid,
    Headline as Headline,
    Headlines as Headlines,
    Map as Map,
    Note as Note,
    Paragraph as Paragraph,
    Picker as Picker,
    Preformatted as Preformatted,
    Region as Region,
    Slider as Slider,
    Sparklines as Sparklines,
    Switch as Switch,
    Tile as Tile,
    Tone as Tone,
    Tree as Tree,
)
from ._packing import Each as Each, Per as Per, spaced as spaced
from ._page import (
    Cards as Cards,
    Finding as Finding,
    Page as Page,
    Section as Section,
    render as render,
)
from ._table import MOST_ROWS as MOST_ROWS, Table as Table, readable as readable
