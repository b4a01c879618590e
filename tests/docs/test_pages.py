import inspect
import re

import pytest

from docs import write_commands
from tests.docs.pages import PAGES, anchors, links
from tests.public import PUBLIC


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


def test_every_path_in_the_architecture_exists():
    root = PAGES["architecture.md"].parents[1]
    paths = re.findall(r"`([\w/]+(?:\.pyi?|/))`", PAGES["architecture.md"].read_text("utf-8"))
    places = [root, root / "src/finmine"]
    whole = [path for path in paths if "/" in path.rstrip("/") and "NAME" not in path]
    assert whole
    assert not [path for path in whole if not any((place / path).exists() for place in places)]


def test_the_page_on_the_library_names_every_estimator_and_function():
    named = set(re.findall(r"`(\w+)`", PAGES["library.md"].read_text("utf-8")))
    tools = [
        name
        for name, value in PUBLIC.items()
        if inspect.isfunction(value) or hasattr(value, "get_params")
    ]
    assert not [name for name in tools if name.rpartition(".")[2] not in named]
