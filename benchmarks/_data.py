"""Where the public data sets lie. The project does not ship them."""

import os
import sys
from pathlib import Path


def public_data(name: str) -> Path | None:
    """A file such as "credit/hmeq.csv", or None: the suite then skips the rows that need it."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    path = Path(os.environ.get("FINMINE_DATA", beside_checkout)) / name
    if path.exists():
        return path
    print(f"Skipping the rows that need {name}: set FINMINE_DATA.", file=sys.stderr)
    return None
