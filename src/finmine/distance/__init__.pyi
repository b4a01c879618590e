from ._band import Window as Window, band_radii as band_radii, require_window as require_window
from ._dtw import WARPS as WARPS, Warp as Warp
from ._eros import EROS_WEIGHTINGS as EROS_WEIGHTINGS, eros_weights as eros_weights
from ._lanes import (
    Banded as Banded,
    Scratch as Scratch,
    banded as banded,
    part as part,
    scratch_for as scratch_for,
    several as several,
    warp_all as warp_all,
)
from ._memory import empty_matrix as empty_matrix
from ._pairwise import METRICS as METRICS, RULERS as RULERS, pairwise as pairwise
from ._path import WarpingPath as WarpingPath, warping_path as warping_path
from ._ruler import Ruler as Ruler, Settings as Settings, Term as Term
from ._series import (
    Packed as Packed,
    as_floats as as_floats,
    pack as pack,
    require_same_variables as require_same_variables,
)
