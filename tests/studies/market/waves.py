"""Generated undated series of three known kinds."""

import numpy as np


def waves(count, length=60, seed=0):
    """`count` noisy series and their kinds: a rise, a hump and a ripple, in turn."""
    time, kinds = np.linspace(0, 1, length), np.arange(count) % 3
    shapes = np.array([time, np.sin(np.pi * time), np.sin(6 * np.pi * time)])
    return shapes[kinds] + np.random.default_rng(seed).normal(0, 0.05, (count, length)), kinds


def written(path, series, kinds):
    """A file in the form of the UCR archive: the label, then the values."""
    lines = ("\t".join(map(str, [kind, *row])) for kind, row in zip(kinds, series, strict=True))
    path.write_text("\n".join(lines))
    return path
