import pytest

from docs import write_commands
from tests.docs.pages import PAGES, anchors, links


@pytest.mark.parametrize("name", PAGES)
def test_every_link_resolves(name):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(PAGES[name])
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    listed = {file.name for file, _ in links(PAGES["README.md"])}
    assert PAGES.keys() - listed == {"README.md"}


def test_the_page_of_commands_is_current():
    written = write_commands.PAGE.read_text("utf-8")
    assert written == write_commands.updated(written), "run: python docs/write_commands.py"
