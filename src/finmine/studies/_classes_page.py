"""What the studies that classify say about each class."""

from collections.abc import Iterable

from finmine._core.arrays import Ints
from finmine._core.words import listed
from finmine.report import Finding

_FEWEST_TO_JUDGE = 10


def missed_classes(counts: Ints, classes: Iterable[object], finder: str) -> list[Finding]:
    """Cautions about the classes that are seldom found, which a low error can hide.

    `counts` is actual × predicted, with a last row for classes that the training data lacks.

    >>> import numpy as np
    >>> missed_classes(np.array([[90, 0], [8, 2], [0, 0]]), "ab", "It finds")[0].text
    'It finds under half of "b" (20%).'
    """
    sizes, found = counts.sum(axis=1), counts.diagonal()
    missed = [
        f'"{name}" ({found[code] / sizes[code]:.0%})'
        for code, name in enumerate(classes)
        if sizes[code] >= _FEWEST_TO_JUDGE and 2 * found[code] < sizes[code]
    ]
    texts = [f"{finder} under half of {listed(missed)}."] if missed else []
    if sizes[-1]:
        texts.append(f"{sizes[-1]:,} of the errors are in classes that the training data lacks.")
    return [Finding(text, "caution") for text in texts]
