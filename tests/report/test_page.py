"""The page, as a browser shows it."""

import numpy as np
import pytest

from finmine import report
from finmine.report import charts
from tests.browser import opened
from tests.report.gallery import fans, gallery

NAMES = ["<b>x</b>", "</script>", "%{x}", "O'Brien", "000001", "A&amp;B", "<!--", "$x$"]


@pytest.fixture(scope="module")
def html():
    return report.render(gallery(NAMES), settings={NAMES[0]: NAMES}, versions={"finmine": "1.0"})


def plot(page, title):
    return page.locator(f".plot[aria-label='{title}']").first


def page_of(*blocks):
    return report.render(report.Page("Title", "", [], [report.Section("Evidence", blocks)]))


def test_names_stay_as_typed_in_text_and_in_charts(html):
    with opened(html) as page:
        for selector in [
            ".findings li",
            ".bullets li",
            "#overview .headlines dt",
            "td:first-child",
            ".sparks b",
        ]:
            assert page.locator(selector).all_text_contents() == NAMES
        for title in ["bars", "heat map", "confusion", "parallel"]:
            assert plot(page, title).locator(".xtick").all_text_contents() == NAMES
        for title in ["lines", "scatter", "histogram"]:
            assert plot(page, title).locator(".legendtext").all_text_contents() == NAMES
        assert set(plot(page, "dendrogram").locator(".xtick").all_text_contents()) == set(NAMES)
        assert plot(page, "lines").locator(".ytitle").text_content() == NAMES[0]
        assert plot(page, "lines").locator(".shape-label-text").text_content() == NAMES[1]


def test_typing_finds_a_folded_name_and_picks_a_chart(html):
    with opened(html, draw=False, width=380) as page:
        page.fill("#find", "o'bri")
        assert page.locator("#found button").all_text_contents() == ["O'BrienEvidence / Members"]
        page.press("#find", "Enter")
        page.locator(".located svg").wait_for()
        assert page.locator(".located").inner_text() == "O'Brien"

        options = page.locator("[data-place=Options]")
        options.locator("input").fill("script")
        assert options.locator(".option:visible > p").all_text_contents() == ["</script>"]
        options.locator("input").fill("unheard of")
        assert "No such name" in options.locator("output").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_charts_wait_to_be_seen_but_all_are_printed(html):
    with opened(html, draw=False) as page:
        assert plot(page, "Fans").locator("svg").count() == 0
        page.pdf()
        assert page.locator(".plot:not(:has(svg)), .sparks li:not(:has(svg))").count() == 0
        assert page.locator("details[open]").count() == 0


def test_a_market_of_5000_stocks_stays_small_and_keeps_its_numbers():
    names = [f"S{number:04}" for number in range(5000)]
    prices = 200 + np.random.default_rng(0).normal(size=(5000, 2520)).cumsum(axis=1)
    prices[4321, -3] = np.nan
    days = np.datetime64("2010-01-01") + np.arange(2520)
    html = page_of(
        fans(names, prices[:, -60:]),
        report.Sparklines(names, prices),
        report.Chart(charts.overlay(days, prices, names)),
    )
    assert len(html.encode()) < 7.5e6
    with opened(html) as page:
        page.fill(".chooser input", "s4321")
        shown = np.array(plot(page, "Fans").evaluate("plot => plot.data[0].y"), dtype=float)
    np.testing.assert_allclose(shown, prices[4321, -60:], atol=1e-3)


def test_the_order_is_findings_evidence_preparation_settings():
    page = report.Page(
        "Title",
        "",
        [report.Finding("A finding.")],
        [report.Section("Evidence", [report.Paragraph("Some evidence.")])],
        preparation=[report.Section("Cleaning", [report.Paragraph("A repair.")])],
    )
    html = report.render(page, settings={"a_setting": 1})
    places = [
        html.index(text) for text in ["A finding.", "Some evidence.", "A repair.", "a_setting"]
    ]
    assert places == sorted(places)


def test_only_generated_data_has_the_banner(html):
    assert "This data is generated" in html
    assert "This data is generated" not in page_of()


def test_the_browser_check_fails_on_a_console_error():
    broken = "<script>console.error('broken')</script>"
    with pytest.raises(AssertionError, match="broken"), opened(broken):
        pass
