"""Sphinx's configuration. `make site` builds the checkout's Markdown, as it is, into site/."""

import sys
from importlib.metadata import version as version_of
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "attention-claims"
release = version_of(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "manual", "mathml"]

root_doc = "README"
include_patterns = ["README.md", "REPORT.md", "docs/**"]
myst_heading_anchors = 3
myst_fence_as_directive = ["math"]
highlight_language = "text"

default_role = "code"  # the docstrings mark code as Markdown does
autodoc_default_options = {"members": True, "undoc-members": True, "member-order": "bysource"}
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # most are aliases of Any, which would only crowd the signatures
add_module_names = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"
html_copy_source = False
html_use_index = html_domain_indices = False  # the search does their job
html_show_copyright = False
html_show_search_summary = False  # a page that was opened from disk may not fetch the others
