"""What is predicted: classes, or numbers."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import InputError, require_choice
from finmine._tabular.columns import UNSEEN, Columns
from finmine._tabular.frames import category_key
from finmine._tabular.numbers import parse_numbers

TASKS = ("classify", "regress")
_MOST_CLASSES = 1000


def learn_target(cells: pl.Series, task: str | None, most_codes: int) -> tuple[NDArray[Any], Flags]:
    """The known outcomes, and which rows have one. Floats are numbers, and all else is classes.

    With no `task`, text is classes, and so are up to `most_codes` whole numbers that repeat.

    >>> learn_target(pl.Series(["BAD ", "good", None, "bad", "bad"]), None, 20)[0].tolist()
    ['bad', 'good', 'bad', 'bad']
    """
    if task is not None:
        require_choice("task", task, TASKS)
    if task == "regress" or (task is None and _are_amounts(cells, most_codes)):
        if not cells.dtype.is_numeric():
            raise InputError(f'"{cells.name}" holds no numbers to average. Use --task classify.')
        numbers = parse_numbers(cells).to_numpy()
        return numbers[~np.isnan(numbers)], ~np.isnan(numbers)
    column = Columns.learn(cells.to_frame(), cells.name)[0]
    if len(column.labels) > _MOST_CLASSES:
        raise InputError(
            f'"{cells.name}" has {len(column.labels):,} classes, and the limit is '
            f"{_MOST_CLASSES:,}. Choose another --target, or for amounts --task regress."
        )
    codes, labels = column.read(cells)[0], pl.Series(column.labels, dtype=pl.String)
    whole = labels.cast(pl.Int64, strict=False)
    classes = np.array((whole if whole.cast(pl.String).equals(labels) else labels).to_list())
    return classes[codes[~np.isnan(codes)].astype(np.int64)], ~np.isnan(codes)


def class_codes(cells: pl.Series, classes: NDArray[Any]) -> Floats:
    """Each cell's place in `classes`, in any spelling: NaN if missing, and UNSEEN if another.

    >>> class_codes(pl.Series(["1.0", "7", "NA"]), np.array([0, 1])).tolist()
    [1.0, -1.0, nan]
    """
    keys = pl.select(category_key(pl.lit(pl.Series(classes)))).to_series()
    key = category_key(pl.lit(cells))
    code = key.replace_strict(keys, np.arange(len(keys), dtype=float), default=UNSEEN)
    return pl.select(pl.when(key.is_not_null()).then(code)).to_series().to_numpy()


def _are_amounts(cells: pl.Series, most_codes: int) -> bool:
    if not cells.dtype.is_numeric():
        return False
    values = cells.drop_nulls().unique()
    if len(values) <= 2:
        return False
    return bool((values % 1 != 0).any()) or len(values) > min(most_codes, cells.count() / 2)
