"""Take the pictures of the manual from reports on generated data.

python -m docs.write_pictures [NAME...] needs the groups `test` and `docs`, and Chromium.
"""

import io
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from finmine import datasets, studies
from finmine.studies import Result
from tests.browser import opened

FOLDER = Path(__file__).with_name("pictures")
_WIDTH, _HEIGHT = 1280, 800
_COLOURS = 128  # a palette makes the file a third of the size

demo = cache(studies.demo)


def forecast() -> Result:
    months = np.arange("2017-01", "2025-01", dtype="datetime64[M]").astype("datetime64[D]")
    season = np.tile([82, 78, 90, 95, 101, 106, 104, 99, 97, 103, 118, 142], 8)
    noise = np.random.default_rng(0).normal(1, 0.04, len(months))
    sales = season * 1.004 ** np.arange(len(months)) * noise
    result = studies.forecast(pl.DataFrame({"date": months, "sales": sales}), horizon=12)
    return _labelled(result)


def export() -> Result:
    return _labelled(studies.export(demo("credit").model, to="sql", dialect="postgres"))


def monitor() -> Result:
    later = datasets.make_loans(seed=1).table
    return _labelled(studies.predict(demo("credit").model, later))


def _labelled(result: Result) -> Result:
    return replace(result, generated=True)


# Each picture's study, and the place in its report
PICTURES: dict[str, tuple[Callable[[], Result], str]] = {
    "market": (lambda: demo("market"), ""),
    "stock": (lambda: demo("market"), "#stock=GEN001"),
    "forecast": (forecast, ""),
    "risk": (lambda: demo("risk"), ""),
    "credit": (lambda: demo("credit"), ""),
    "borrower": (lambda: demo("credit"), "#borrower=17"),
    "export": (export, "#scorecard-sql"),
    "monitor": (monitor, ""),
    "rules": (lambda: demo("rules"), ""),
    "knn": (lambda: demo("knn"), ""),
}


def take(name: str) -> None:
    study, address = PICTURES[name]
    with opened(study().to_html(), width=_WIDTH, draw=False, address=address) as page:
        page.wait_for_function(_DRAWN)
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": _WIDTH, "height": _HEIGHT})
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    picture.quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(
        FOLDER / f"{name}.png", optimize=True
    )


_DRAWN = """() => [...document.querySelectorAll(".plot")]
    .filter(plot => plot.checkVisibility() && plot.getBoundingClientRect().top < innerHeight)
    .every(plot => plot.querySelector(".trace, .hm"))"""

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or PICTURES:
        take(name)
