"""The .ts format of the UEA and UCR archives: a series to a line, a colon between variables."""

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine.io._files import Text
from finmine.io._messages import no_rows, quoted


def read_ts(text: Text) -> tuple[list[Floats], list[str] | None]:
    """Each series as time × variables, with NaN for "?", and the labels if the file has any."""
    tags: dict[str, str] = {}
    series: list[Floats] = []
    labels = []
    with text.open() as stream:
        for number, line in enumerate(map(str.strip, text.lines(stream)), start=1):
            place = f"{text.name}, line {number:,}"
            if not line or line[0] in "#%":
                continue
            if "@data" not in tags:
                tag, value, *_ = [*line.lower().split(), ""]
                if not tag.startswith("@"):
                    raise InputError(f"{place}: data comes before the line @data. Add that line.")
                if (tag, value) == ("@timestamps", "true"):
                    raise InputError(f"{place}: timestamps are not read. Save the values alone.")
                tags[tag] = value
                continue
            variables = line.split(":")
            if "true" in (tags.get("@classlabel"), tags.get("@targetlabel")):
                labels.append(variables.pop())
                if not variables or "," in labels[-1]:
                    raise InputError(
                        f"{place}: no label follows the values. Add one after a colon."
                    )
            series.append(_values(variables, place))
    if not series:
        raise no_rows(text.name)
    return series, labels or None


def _values(variables: list[str], place: str) -> Floats:
    cells = [variable.replace("?", "nan").split(",") for variable in variables]
    if len(set(map(len, cells))) > 1:
        raise InputError(f"{place}: the variables differ in length. Fill the short ones with ?.")
    try:
        values = np.array(cells, dtype=np.float64).T
    except ValueError as error:
        cell = quoted(str(error).partition(": ")[2].strip("'"))
        raise InputError(f"{place}: {cell} is not a number. Write ? for a missing one.") from None
    return np.where(np.isfinite(values), values, np.nan)
