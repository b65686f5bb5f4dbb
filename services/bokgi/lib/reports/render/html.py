"""Renders a document as an HTML page."""

import os
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from bokgi.lib.reports.render.document import Document


@cache
def templates(*packages: str) -> Environment:
    """Returns the environment that has the shared templates, and those of these packages."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, ".") for package in (*packages, "bokgi.lib.reports.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    # The web desk puts its own here, which makes links of commands.
    environment.filters["prose"] = str
    return environment


def to_html(document: Document, folder: Path, script: Path, no_script: str) -> str:
    """Returns the page, to be saved in `folder`, from where it refers to the chart script.

    `no_script` stands in for each chart when the page has been parted from the script.
    """
    source = Path(os.path.relpath(script, folder)).as_posix()
    return templates().get_template("page.html").render(document=document, script=source, no_script=no_script)


def to_fragment(document: Document) -> str:
    """Returns what a terminal would show as HTML for a notebook: with no script, and no style that reaches outside."""
    return templates().get_template("fragment.html").render(document=document)
