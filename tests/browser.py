"""Opens a report as its reader would, in headless Chromium."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def opened(report, *, width=1280, draw=True):
    """Yield the Playwright page of a report (a path or HTML), unfolded and with every chart drawn.

    Fails on a console error, a network request or an empty chart, and skips without Chromium.
    With `draw=False` the page is left as it opens.
    """
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("needs Chromium")

    with tempfile.TemporaryDirectory() as folder, playwright.sync_playwright() as driver:
        if isinstance(report, str):
            html, report = report, Path(folder, "report.html")
            report.write_text(html, encoding="utf-8")
        address = report.resolve().as_uri()
        faults = []

        def on_request(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                faults.append(f"request for {request.url}")

        with driver.chromium.launch(executable_path=chromium) as browser:
            page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", on_request)
            page.goto(address)
            assert not faults, faults
            if draw:
                page.add_style_tag(content=".option { display: block !important }")
                page.evaluate("drawAll().then(() => null)")
                empty = page.locator(".plot:visible:not(:has(.trace, .hm))")
                assert not empty.evaluate_all("plots => plots.map(plot => plot.ariaLabel)")
            yield page
        assert not faults, faults
