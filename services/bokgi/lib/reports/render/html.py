"""Renders a document as an HTML page, or as a part of a notebook's."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from bokgi.lib.reports.render.document import Chart, Document, Section
from bokgi.lib.reports.render.html_blocks import block_html, element_around, join_lines


@cache
def _shipped(name: str) -> Markup:
    """Returns a file of this package as markup, whose `format` escapes what is put into it."""
    return Markup((files(__package__) / name).read_text("utf-8"))


def to_html(document: Document, folder: Path, script: Path, no_script: str) -> str:
    """Returns the page, to be saved in `folder`, from where it refers to the chart script.

    `no_script` stands in for each chart when the page has been parted from the script.
    """
    return _shipped("page.html").format(
        document=document,
        title=f"DEMO · {document.title}" if document.banner else document.title,
        styles=_shipped("page.css"),
        banner=element_around('<div class="banner">%s</div>', document.banner),
        sections=join_lines(_page_section(section, no_script) for section in document.sections),
        script=Path(os.path.relpath(script, folder)).as_posix(),
        charts=_shipped("charts.js"),
    )


def _page_section(section: Section, no_script: str) -> Markup:
    blocks = join_lines(block_html(block, no_script) for block in section.blocks)
    return Markup("<section>\n%s\n%s\n</section>") % (element_around("<h2>%s</h2>", section.title), blocks)


def to_fragment(document: Document) -> str:
    """Returns what a terminal would show as HTML for a notebook: with no script, and no style that reaches outside.

    Colours are the notebook's own, which may be dark. Its two "ignore" classes keep MathJax off dollar amounts.
    """
    shown = (section for section in document.sections if section.in_terminal and section.blocks)
    return _shipped("fragment.html").format(
        document=document,
        styles=_shipped("fragment.css"),
        banner=element_around('<p class="bokgi-banner">%s</p>', document.banner),
        sections=join_lines(map(_fragment_section, shown)),
    )


def _fragment_section(section: Section) -> Markup:
    blocks = (block_html(block) for block in section.blocks if not isinstance(block, Chart))
    return join_lines([element_around("<h4>%s</h4>", section.title), *blocks])
