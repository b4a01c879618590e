"""The variables that cost a borrower most points."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel

MOST_REASONS = 4


def reasons(losses: Floats, names: Sequence[str]) -> pl.DataFrame:
    """`reason_1` to `reason_4` from the points lost, as variables × rows. Ties go to the first.

    A variable that cost nothing is no reason, so a row may have fewer than four.

    >>> reasons(np.array([[5.0], [0], [30]]), ["age", "job", "debt"]).rows()
    [('debt', 'age', None, None)]
    """
    places = _greatest(np.ascontiguousarray(losses, np.float64), MOST_REASONS)
    choices = pl.Series([*names, None], dtype=pl.String)
    return pl.DataFrame(
        {f"reason_{rank}": choices.gather(place) for rank, place in enumerate(places.T, 1)}
    )


@kernel
def _greatest(losses: Floats, most: int) -> Ints:
    """Each row's variables of greatest positive loss, padded with the number of variables."""
    variables, rows = losses.shape
    places, held = np.full((rows, most), variables), np.empty(most)
    for row in range(rows):
        for rank in range(most):
            held[rank] = 0.0
        for variable in range(variables):
            loss, rank = losses[variable, row], most - 1
            if not loss > held[rank]:
                continue
            while rank > 0 and loss > held[rank - 1]:
                held[rank], places[row, rank] = held[rank - 1], places[row, rank - 1]
                rank -= 1
            held[rank], places[row, rank] = loss, variable
    return places
