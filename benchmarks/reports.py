"""The size of a large market's report, and how soon Chromium shows it.

python -m benchmarks.reports [STOCKS]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from finmine import studies
from finmine.datasets import make_market

_OPENINGS = 3
_TO_CARD = """async (ticker) => {
    const start = performance.now();
    go(`#stock=${ticker}`);
    await Promise.all(all("#card .plot").map(draw));
    return performance.now() - start;
}"""


def measure(report: Path, ticker: str) -> None:
    """Print the size, and for each opening the time until all is loaded and until a card is drawn.

    The processor time is that of the page's main thread, which other work on the machine leaves be.
    """
    print(f"{report.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(_OPENINGS):
            page = browser.new_page()
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(report.as_uri())
            loaded = page.evaluate("Promise.resolve(loading).then(() => performance.now())")
            metrics = tools.send("Performance.getMetrics")["metrics"]
            busy = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
            card = page.evaluate(_TO_CARD, ticker)
            print(f"open {loaded / 1e3:.2f} s ({busy:.2f} s of processor), card {card / 1e3:.2f} s")
            page.close()


if __name__ == "__main__":
    market = make_market(int(sys.argv[1]) if len(sys.argv) > 1 else 5000, 500, 25)
    result = studies.market(market.prices, sectors=market.sectors, models="last", origins=5)
    with tempfile.TemporaryDirectory() as folder:
        measure(result.save(folder) / "report.html", market.prices.tickers[-1])
