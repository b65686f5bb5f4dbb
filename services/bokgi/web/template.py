"""The template that every page of the desk is rendered with."""

from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from bokgi.lib.reports.render.html_blocks import block_html
from bokgi.web.page_words import to_html
from bokgi.web.widgets import Link


@cache
def desk_template() -> Template:
    environment = Environment(
        loader=PackageLoader("bokgi.web", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["prose"] = _prose
    environment.globals["show"] = partial(block_html, prose=_prose)
    return environment.get_template("desk.html")


def _prose(text: str) -> Markup:
    """Returns a link as one, and other text with links made of the commands in it."""
    return Markup('<a href="%s">%s</a>') % (text.href, text) if isinstance(text, Link) else to_html(text)
