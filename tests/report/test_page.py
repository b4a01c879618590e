"""The page, as a browser shows it."""

import numpy as np
import polars as pl
import pytest

from finmine import report
from finmine.report import charts
from tests.browser import headlines_of, opened, overflow, rows_of, serious_faults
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
            "#report td:first-child",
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


def test_the_first_screen_has_the_five_findings_to_act_on():
    tones = ["neutral", "good", "good", "good", "good", "caution", "caution", "neutral"]
    priorities = [0, 0, 0, 0, 0, 0, -1, 1]
    findings = map(report.Finding, "ABCDEFGH", tones, priorities)
    html = report.render(report.Page("Title", "", list(findings), []))
    with opened(html, draw=False) as page:
        assert page.locator(".findings li:visible").all_text_contents() == list("HABCF")
        page.get_by_text("3 more findings, with 1 caution").click()
        assert page.locator(".findings li:visible").count() == 8


def test_the_menu_unfolds_a_section_gives_it_the_focus_and_back_returns():
    text = [report.Paragraph("Words.")] * 60
    sections = [report.Section(title, text) for title in ("Who moves?", "Card", "Who moves")]
    with opened(report.render(report.Page("Title", "", [], sections)), draw=False) as page:
        current = page.locator("#menu [aria-current]")
        assert page.locator("details[open]").count() == 0
        for title, address in [("Who moves", "#who-moves-2"), ("Card", "#card-2")]:
            page.get_by_role("link", name=title, exact=True).press("Enter")
            assert page.url.endswith(address)
            assert page.locator(":focus").inner_text() == current.inner_text() == title
        page.go_back()
        assert current.inner_text() == "Who moves"
        page.mouse.wheel(0, -9000)
        page.locator("#menu [aria-current]", has_text="Overview").wait_for()


def test_every_name_opens_its_card_from_the_search_box_and_from_its_address(html):
    with opened(html, draw=False) as page:
        card = page.locator("#card")
        for row, name in enumerate(NAMES):
            page.fill("#find", name.lower())
            page.press("#find", "Enter")
            assert page.locator("h1:focus").inner_text() == name
            assert headlines_of(card) == {"Name": name}
            assert rows_of(card) == [[NAMES[(row + 1) % len(NAMES)]]]
            assert card.get_by_text("An odd one.").is_visible() == bool(row % 2)
            assert card.locator(".cards > p:visible").count() == (name == NAMES[-1])
        page.go_back()
        page.reload()
        assert card.locator("h1").inner_text() == NAMES[-2]
        card.locator(".plot .trace").wait_for()


def test_an_address_may_give_an_alias_and_one_without_a_card_says_why(html):
    with opened(html, draw=False, address="#thing=id-3") as page:
        assert page.locator("#card h1").inner_text() == "O'Brien"
        page.evaluate("location.hash = 'thing=100%'")
        page.get_by_text("This report has no card for it. It was left out.").wait_for()
        assert page.locator(".cards:visible").count() == 0


def test_a_dot_a_cell_and_a_bar_open_cards_and_back_finds_the_place_again(html):
    with opened(html) as page:
        title = page.locator("#card h1")
        page.locator(".map circle").nth(3).click()
        assert title.inner_text() == NAMES[3]
        page.keyboard.press("Escape")
        link = page.locator("#evidence td a", has_text="000001")
        link.focus()
        scroll = page.evaluate("scrollY")
        link.press("Enter")
        assert title.inner_text() == "000001"
        page.go_back()
        assert page.evaluate("scrollY") == scroll > 0
        assert page.locator(":focus").inner_text() == "000001"
        plot(page, "bars").locator(".point path").nth(5).click(force=True)
        page.locator("#card h1", has_text=NAMES[5]).wait_for()


def test_the_search_finds_a_folded_name_that_has_no_card():
    lines = report.Sparklines(NAMES, np.eye(len(NAMES)), shown=2)
    table = report.Table(pl.DataFrame({"name": [f"n{row}" for row in range(99)]}), find="name")
    sections = [report.Section("Evidence", [report.Tile("Members", [lines]), table])]
    with opened(report.render(report.Page("", "", [], sections, find="Find")), draw=False) as page:
        page.fill("#find", "o'bri")
        assert page.locator("#found button").all_text_contents() == ["O'BrienEvidence / Members"]
        page.press("#find", "Enter")
        page.locator(".located svg").wait_for()
        assert page.locator(".located").inner_text() == "O'Brien"
        page.fill("#find", "n77")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        assert rows_of(page) == [["n77"]]


def test_a_picker_follows_typing_and_a_slider_the_arrow_keys(html):
    with opened(html, draw=False, address="#evidence") as page:
        options, squares = (page.locator(f"[data-place={name}]") for name in ("Options", "Squares"))
        options.locator("input").fill("script")
        assert options.locator(".option:visible > p").all_text_contents() == ["</script>"]
        options.locator("input").fill("unheard of")
        assert "No such name" in options.locator("output").inner_text()
        assert headlines_of(squares) == {"Square": "4"}
        squares.locator("input").press("ArrowRight")
        assert headlines_of(squares) == {"Square": "9"}


def test_a_chart_gives_its_numbers_and_an_image_with_its_title():
    figure = charts.bars(
        ["A&B", "C"], {"Rate": [0.25, 0.5]}, axis=charts.Axis("Rate", ".0%"),
        intervals={"Rate": ([0.2, 0.4], [0.3, 0.75])},
    )  # fmt: skip
    with opened(page_of(report.Chart(figure, "<b>Rates"))) as page:
        page.get_by_role("button", name="Numbers").press("Enter")
        assert rows_of(page) == [
            ["Rate", "A&B", "25%", "20% to 30%"],
            ["Rate", "C", "50%", "40% to 75%"],
        ]
        page.evaluate("""() => {
            const download = Plotly.downloadImage;
            Plotly.downloadImage = (...given) => download(window.saved = given[0], given[1]);
        }""")
        with page.expect_download() as download:
            page.get_by_role("button", name="Save image").click()
        assert download.value.path().read_bytes().startswith(b"\x89PNG")
        assert page.evaluate("saved.layout.title.text") == "&lt;b&gt;Rates"


def test_the_page_is_accessible_and_never_scrolls_sideways(html):
    with opened(html) as page:
        assert not serious_faults(page)
        for width in (1000, 700, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert overflow(page) == 0
        page.get_by_role("button", name="Menu").click()
        assert page.locator("#menu a:visible").count() == 3
        page.fill("#find", "000001")
        page.press("#find", "Enter")
        assert not serious_faults(page)
        assert overflow(page) == 0


def test_a_document_folds_nothing_and_needs_no_plotly():
    table = report.Table(pl.DataFrame({"n": range(300)}))
    findings = [report.Finding(letter) for letter in "ABCDEFG"]
    html = report.render(
        report.Page("", "", findings, [report.Section("", [table])], document=True)
    )
    assert len(html) < 200_000
    with opened(html, draw=False) as page:
        assert page.locator("li:visible").count() == 7
        assert page.locator("tbody tr:visible").count() == 300


def test_charts_wait_to_be_seen_but_all_are_printed(html):
    with opened(html, draw=False) as page:
        assert plot(page, "Fans").locator("svg").count() == 0
        page.pdf()
        assert page.locator("#report :is(.plot, .sparks li):not(:has(svg))").count() == 0
        assert page.locator("details[open]").count() == 0


@pytest.mark.parametrize("letters", [1, 1300], ids=["plain", "compressed"])
def test_plotly_runs_only_for_a_chart_and_in_time_for_printing(letters):
    words = report.Table(pl.DataFrame({"words": [f"{at:0{letters}}" for at in range(5000)]}))
    chart = report.Chart(charts.bars("AB", {"N": [1, 2]}))
    html = report.render(report.Page("Page", "", [], [report.Section("Folded", [chart, words])]))
    with opened(html, draw=False) as page:
        assert page.evaluate("Promise.resolve(loading).then(() => typeof Plotly)") == "undefined"
        bars = "dispatchEvent(new Event('beforeprint')) && all('.point').length"
        assert page.evaluate(bars) == 2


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


def test_a_crowded_page_compresses_plotly_and_still_draws():
    words = report.Table(pl.DataFrame({"words": [f"{number:01300}" for number in range(5000)]}))
    html = page_of(report.Chart(charts.bars("AB", {"N": [1, 2]})), words)
    assert len(html.encode()) < 9e6
    with opened(html) as page:
        assert page.locator(".point").count() == 2
        assert page.get_by_role("status").inner_text() == "Rows 1 to 20 of 5,000."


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
