"""What every study's report owes its reader, and how it opens with each verdict of the monitor."""

import polars as pl
import pytest

from finmine import studies
from finmine.credit._monitor.verdict import MonitorVerdict
from tests.browser import opened, overflow, serious_faults
from tests.credit.borrowers import borrowers
from tests.studies.credit.test_predict import later, model
from tests.studies.test_study import STUDIES

# For each verdict: borrowers that earn it, and the words and the tone that the page opens with.
VERDICTS = {
    "holds": (later, "still holds", "good"),
    "watch": (
        lambda: later().drop("default").with_columns(pl.col("debt") * 2),
        "needs watching",
        "caution",
    ),
    "fails": (lambda: later(backward=True), "no longer holds", "caution"),
    "inconclusive": (lambda: later(60), "cannot tell whether", "neutral"),
    "training rows": (lambda: borrowers(6000)[0], "was trained on", "caution"),
    "too few rows": (lambda: later(5), "It takes 50 borrowers", "neutral"),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_report_opens_with_a_picture_fits_a_phone_and_is_accessible(name):
    with opened(STUDIES[name]()[0].to_html(), width=390) as page:
        assert 1 <= page.locator(".verdicts > .findings li").count() <= 5
        assert page.locator(".picture svg").count() > 0
        assert (overflow(page), serious_faults(page)) == (0, [])
        for address in page.evaluate("decks.map(deck => cardAddress(deck.kind, deck.names[0]))"):
            page.evaluate("address => { go(address); return drawAll().then(() => null) }", address)
            assert page.locator(".cards:visible").count() > 0
            assert overflow(page) == 0


@pytest.mark.parametrize("verdict", MonitorVerdict)
def test_the_monitors_verdict_is_the_first_thing_on_its_page(verdict):
    table, words, tone = VERDICTS[verdict]
    result = studies.predict(model(), table())
    assert result.summary["verdict"] == verdict
    with opened(result.to_html()) as page:
        first = page.locator(".findings li").first
        assert words in first.inner_text()
        assert first.get_attribute("class") == tone
