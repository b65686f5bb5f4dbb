"""The strategies' records, and the backtests that have been saved."""

from collections.abc import Iterator
from dataclasses import replace

from litestar import get
from litestar.handlers import HTTPRouteHandler

from bokgi.app.backtests import backtest_names, is_old, read_backtest
from bokgi.app.views.strategies import strategy_card
from bokgi.domain.errors import BokgiError
from bokgi.lab.listing import list_strategies
from bokgi.lab.report import backtest_report, comparison_table
from bokgi.lab.results import Backtest
from bokgi.lib.reports.render.document import Notice, Paragraph, Section, Table
from bokgi.web.request_context import Context, Page, Part, RequestContext
from bokgi.web.widgets import Link, Panel, Widget


def _saved_backtests(context: RequestContext) -> Iterator[Widget]:
    """Yields a table that compares the saved backtests.

    A file that is damaged is named, and hides none of the others.
    """
    saved: dict[str, Backtest] = {}
    for name in backtest_names(context.desk):
        try:
            saved[name] = read_backtest(context.desk, name)
        except BokgiError as error:
            yield Notice(error.worded(context.words.language))
    if saved:
        table = comparison_table(list(saved.values()), context.words)
        assert isinstance(table, Table)
        labels = (
            context.words("lab.old_label", name=name) if is_old(result, context.desk) else name
            for name, result in saved.items()
        )
        links = (Link(label, "backtests", name) for label, name in zip(labels, saved, strict=True))
        rows = [(link, *row[1:]) for link, row in zip(links, table.rows, strict=True)]
        yield replace(table, rows=rows)
    yield Paragraph(context.words("web.more_backtests" if saved else "web.no_backtests"))


@get("/backtests", sync_to_thread=True)
def backtests_page(context: Context) -> Page:
    words = context.words
    cards = [strategy_card(entry, words) for entry in list_strategies(context.desk, words.language)]
    panels = [Panel("", list(_saved_backtests(context))), Panel(words("lab.strategies"), cards)]
    return context.page("lab", words("web.backtests"), panels)


@get("/backtests/{name:str}", sync_to_thread=True)
def backtest_page(context: Context, name: Part) -> Page:
    result = read_backtest(context.desk, name)
    report = backtest_report(result, context.words)
    if is_old(result, context.desk):
        report = replace(report, sections=[Section("", [Notice(context.words("lab.old"))]), *report.sections])
    return context.show("lab", report)


PAGES = [backtests_page, backtest_page]
OPERATIONS: list[HTTPRouteHandler] = []
