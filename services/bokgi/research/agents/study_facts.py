"""A stock's figures and an analyst's view of it, as the facts of a case."""

from collections.abc import Mapping

from bokgi.domain.phrases import phrase
from bokgi.lib.llm.facts import NOTHING
from bokgi.lib.llm.sheet import Sheet


def add_figures(stock: Sheet, figures: Mapping[str, object]) -> None:
    """Adds an analyst's figures: the stock's own under its name, and the market's under none."""
    stock.add("stock_figure", figures)
    stock.under("", subject=NOTHING).add("market_figure", figures)


def about_view(sheet: Sheet, view: str, key: str) -> Sheet:
    """Returns a sheet for the stance and the findings of an analyst or a gate."""
    return sheet.under(key, subject=phrase("subject.view", name=view))
