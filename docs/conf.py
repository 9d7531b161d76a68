"""Sphinx's settings for `make docs`. The site loads nothing from the network."""

import spreadcast

project = "spreadcast"
release = spreadcast.__version__

# autodoc imports each name, which it must: an estimator's docstring gets its settings on import.
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

myst_heading_anchors = 3  # so that a link to a section is the same here as in the Markdown
default_role = "literal"  # docstrings put code in single backticks
smartquotes = False  # it would turn the two hyphens of an option into a dash

# A class's page lists the methods that it inherits, except those of pandas and of its settings.
_public = [getattr(spreadcast, name) for name in spreadcast.__all__]
_bases = {base for public in _public for base in getattr(public, "__mro__", ())}
_unlisted = {
    base.__name__
    for base in _bases
    if base.__name__.endswith("Settings") or not base.__module__.startswith("spreadcast")
}
autosummary_context = {"unlisted_bases": ", ".join(sorted(_unlisted))}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # this keeps the _ that ends a name
napoleon_use_param = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"spreadcast {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # a page that is opened from disk cannot fetch the excerpts
