from ._actions import read_actions as read_actions
from ._any import Layout as Layout, read_any as read_any, read_with_layouts as read_with_layouts
from ._constraints import read_constraints as read_constraints
from ._csv_out import write_csv as write_csv, write_workbook as write_workbook
from ._folder import (
    Writer as Writer,
    check_folder as check_folder,
    text_writer as text_writer,
    write_folder as write_folder,
)
from ._labels import Labels as Labels, read_labels as read_labels
from ._model_file import damaged as damaged, read_model as read_model, write_model as write_model
from ._prices import read_prices as read_prices
from ._reading import FilePath as FilePath, Reading as Reading, Source as Source
from ._roles import column_place as column_place
from ._series import SeriesSet as SeriesSet, load_series as load_series, read_series as read_series
from ._series_layout import NO_LABEL as NO_LABEL
from ._spool import Spool as Spool
from ._table import (
    Table as Table,
    load_table as load_table,
    read_table as read_table,
    table_batches as table_batches,
)
