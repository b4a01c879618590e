"""Sphinx's settings for the manual. write_site.py lays out the pages that it reads."""

from finmine import __version__

project = "finmine"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"finmine {release}"
html_copy_source = False
html_show_copyright = False
html_use_index = False

smartquotes = False  # or a docstring's --flag would become a dash
myst_heading_anchors = 4  # the same anchors as on GitHub, so a link works in both places

default_role = "py:obj"  # a name in backticks links to its entry, if it has one
add_module_names = False
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"


def setup(app):
    app.connect("autodoc-skip-member", _skip_scikit_learn)


def _skip_scikit_learn(app, kind, name, member, skip, options):
    """Leave out `get_params` and the like, which scikit-learn documents."""
    home = getattr(member, "__module__", None) or ""
    return True if home.startswith("sklearn.") else None
