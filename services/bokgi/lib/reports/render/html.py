"""Renders a document as an HTML page, and keeps the chart script that the pages share."""

import importlib.util
import os
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from bokgi.lib.reports.render.document import Document
from bokgi.lib.store.files import replacing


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


def shipped_chart_script() -> Path:
    """Returns the path of plotly's script. It is found without importing plotly, which is slow."""
    spec = importlib.util.find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("plotly")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def chart_script(reports: Path) -> Path:
    """Returns the copy of plotly's script that serves every report in the folder, and makes it if it is missing."""
    shipped = shipped_chart_script()
    copy = reports / "assets" / f"plotly-{shipped.stat().st_size:x}.min.js"
    if not copy.exists():
        with replacing(copy) as file:
            file.write(shipped.read_bytes())
    return copy


def to_html(document: Document, folder: Path, script: Path, no_script: str) -> str:
    """Returns the page, to be saved in `folder`, from where it refers to the chart script.

    `no_script` stands in for each chart when the page has been parted from the script.
    """
    source = Path(os.path.relpath(script, folder)).as_posix()
    return templates().get_template("page.html").render(document=document, script=source, no_script=no_script)


def to_fragment(document: Document) -> str:
    """Returns what a terminal would show as HTML for a notebook: with no script, and no style that reaches outside."""
    return templates().get_template("fragment.html").render(document=document)
