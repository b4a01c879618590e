"""Build the manual as a site with search, in build/manual: make docs

The Markdown pages go in as they are, beside an API reference made from the docstrings. Any warning
fails the build, such as a broken link or a malformed docstring.
"""

import inspect
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from sphinx.cmd.build import build_main

import finmine

DOCS = Path(__file__).parent
ROOT = DOCS.parent
BUILD = ROOT / "build"
SOURCE = BUILD / "manual-source"
PACKAGES = [finmine, *(getattr(finmine, name) for name in finmine._PACKAGES)]
_BUILT_IN = "object, str, tuple, BaseException"  # bases whose methods are left out


def lay_out() -> None:
    """Write what Sphinx reads. The pages keep their places, so their relative links hold."""
    shutil.rmtree(SOURCE, ignore_errors=True)
    shutil.copytree(DOCS, SOURCE / "docs", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    shutil.copy(ROOT / "CHANGELOG.md", SOURCE)

    readme = (ROOT / "README.md").read_text("utf-8")
    menus = _menus(readme) | {"API": [f"api/{package.__name__}" for package in PACKAGES]}
    toctrees = [_toctree(caption, pages) for caption, pages in menus.items()]
    (SOURCE / "index.md").write_text("\n".join([readme, *toctrees]), "utf-8")

    (SOURCE / "api").mkdir()
    for package in PACKAGES:
        (SOURCE / "api" / f"{package.__name__}.rst").write_text(_reference(package), "utf-8")


def _menus(readme: str) -> dict[str, list[str]]:
    """The pages that each table of the README's contents links to, under its first heading."""
    contents = readme.partition("\n## The manual\n\n")[2]
    tables = [block for block in contents.split("\n\n") if block.startswith("|")]
    return {table.split("|")[1].strip(): re.findall(r"\]\((\S+)\.md\)", table) for table in tables}


def _toctree(caption: str, pages: list[str]) -> str:
    return "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```", ""])


def _reference(package: ModuleType) -> str:
    """A package's page: a table of its public names, and then the docstring of each."""
    title, names = package.__name__, package.__all__
    lines = [title, "=" * len(title), "", f".. automodule:: {title}", ""]
    documented = [f"   {name}" for name in names if _has_docstring(getattr(package, name))]
    lines += [".. autosummary::", "   :signatures: none", "", *documented, ""]
    for name in names:
        lines += [*_entry(package, name), ""]
    return "\n".join(lines)


def _entry(package: ModuleType, name: str) -> list[str]:
    value = getattr(package, name)
    if not _has_docstring(value):
        return [f".. py:data:: {name}", "", f"   {_contents(value)}"]
    if inspect.isclass(value):
        lines = [f".. autoclass:: {name}", "   :members:", "   :inherited-members: " + _BUILT_IN]
    else:
        lines = [f".. autofunction:: {name}"]
    # Links lead to the first package that exports an object.
    home = next(other for other in PACKAGES if _exports(other, name, value))
    return lines if home is package else [*lines, "   :no-index:"]


def _has_docstring(value: object) -> bool:
    return inspect.isclass(value) or inspect.isfunction(value)


def _contents(value: object) -> str:
    """The names that a constant holds, or the types that an alias stands for."""
    if isinstance(value, Mapping | tuple):
        return f"Holds {', '.join(f'``{name}``' for name in value)}."
    return f"The type ``{value}``."


def _exports(package: ModuleType, name: str, value: object) -> bool:
    return name in package.__all__ and getattr(package, name) is value


if __name__ == "__main__":
    lay_out()
    flags = ["--fail-on-warning", "--fresh-env", "--quiet"]
    places = ["--conf-dir", DOCS, "--doctree-dir", BUILD / "doctrees", SOURCE, BUILD / "manual"]
    sys.exit(build_main([*flags, *map(str, places)]))
