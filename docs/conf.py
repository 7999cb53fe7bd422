"""Sphinx's settings for the site, which `make docs` builds. Its pages are the README, the changelog and docs/*.md."""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

NAVIGATION = {
    "Start": ["tutorial", "from-rasa", "converting"],
    "Train": ["first-day", "own-data", "configuration", "features", "linear", "several-intents"],
    "Run an assistant": ["real-messages", "values", "splitting", "dialogue", "serving", "improving"],
    "Research": ["research", "sweeps", "scaling", "papers", "french"],
    "Reference": ["python", "commands", "settings", "formats", "replies", "results", "saved-model"],
    "Background": ["pipeline", "architecture", "benchmarks", "../CHANGELOG"],
}

project = "dietlite"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "reference"]

# The source folder is the repository's, so that the links between the files work there and in the site alike.
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
exclude_patterns = [".*", "build", "outputs", "src", "tests"]
myst_heading_anchors = 4
highlight_language = "text"

default_role = "code"  # docstrings have Markdown's backticks
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False


def add_navigation(_app, page, source):
    if page == root_doc:
        for caption, names in NAVIGATION.items():
            entries = "\n".join(f"docs/{name}" for name in names)
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def add_index(app, error):
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_index)
