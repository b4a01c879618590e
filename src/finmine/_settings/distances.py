"""Settings of distances, for every study that compares series."""

METRICS = (
    *("correlation", "spearman", "cross_correlation", "dtw", "dtw_per_step", "euclidean"),
    *("sqeuclidean", "manhattan", "chebyshev", "minkowski", "mahalanobis", "cosine", "dice"),
    *("jaccard", "matching", "eros"),
)
WINDOW = "DTW's band: steps (25), a share (10%) or none."
POWER = "The power of minkowski."


def parse_window(typed: str) -> int | float:
    """A band as it is typed.

    >>> parse_window("25"), parse_window("10%"), parse_window("none")
    (25, 0.1, 1.0)
    """
    text = typed.strip().lower()
    try:
        if text == "none":
            return 1.0  # the whole length
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise ValueError(f"{typed!r} is not steps (25), a share (0.1 or 10%) or none.") from None
