"""Finding a stock, and its page: the chart, why it was not picked, its headlines and its research."""

from collections.abc import Iterator
from typing import Any
from zoneinfo import ZoneInfo

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler

from bokgi.app.dates import optional_date
from bokgi.app.runs import find_run, find_runs
from bokgi.app.stocks import Stock, stock_on
from bokgi.app.studies import stock_query
from bokgi.app.views.why import why_blocks, why_title
from bokgi.lib.reports.render.document import Bullets, Notice, Paragraph
from bokgi.lib.reports.study.charts import price_charts
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_form
from bokgi.web.pages.reports import preview
from bokgi.web.pages.starting import strategy_field, with_cost
from bokgi.web.request_context import Context, Page, Part, RequestContext, Text
from bokgi.web.widgets import Field, Form, Panel, Widget, address
from bokgi_contracts.study.kind import STUDY

STUDIES_SHOWN = 10


@get("/stocks", sync_to_thread=True)
def search_page(context: Context, q: Text = None, strategy: Text = None) -> Response[Any]:
    words = context.words
    if q and q.strip():
        return _stock_page(context, q.strip(), None, strategy)
    search = Form("/stocks", words("web.open"), [Field("q", words("web.which_stock"), "stock", required=True)], "get")
    runs = find_runs(context.desk, kind=STUDY.name, limit=STUDIES_SHOWN).runs
    studies = [block for run in runs for block in preview(run, context)[:1]] or [Paragraph(words("web.no_studies"))]
    return context.page("stocks", words("web.stocks"), [Panel("", [search]), Panel(words("web.studies"), studies)])


@get("/stocks/{stock:str}", sync_to_thread=True)
def stock_page(context: Context, stock: Part, date: Text = None, strategy: Text = None) -> Page:
    return _stock_page(context, stock, date, strategy)


def _stock_page(context: RequestContext, query: str, date: str | None, strategy: str | None) -> Page:
    stock = stock_on(context.desk, query, optional_date(date), strategy, context.words)
    listing = stock.instrument
    words = context.words.in_currency(listing.currency)
    this_page = address("stocks", stock_query(listing))
    prices: list[Widget] = [Notice(words("web.no_prices"))]
    if stock.prices["date"]:
        prices = [*price_charts(listing, stock.prices, words)]
    study = preview(find_run(context.desk, stock.study_run_id).run, context) if stock.study_run_id else []
    when = [Field("date", words("web.date"), "date", str(stock.date)), strategy_field(context, strategy)]
    if stock.why:
        prices.insert(0, Paragraph(why_title(stock.why, words)))
    panels = [
        Panel("", prices),
        Panel(
            words("web.research"),
            [
                *(study or [Paragraph(words("web.no_study"))]),
                with_cost(
                    action_form(context, "research", ("stock", "date"), stock=stock_query(listing), date=stock.date),
                    context,
                ),
            ],
        ),
        Panel(words("web.why"), list(_why(stock, words))),
        Panel(words("web.headlines"), list(_headlines(stock))),
        Panel(words("web.another_day"), [Form(this_page, words("web.open"), when, "get")]),
    ]
    kicker = words("web.stock_kicker", exchange=listing.exchange or listing.country, date=stock.date)
    return context.page("stocks", f"{listing.display_name} ({listing.code})", panels, kicker=kicker)


def _why(stock: Stock, words: Words) -> Iterator[Widget]:
    """Yields where the stock fell out of discovery, or why that cannot be said."""
    if stock.why:
        yield from why_blocks(stock.why, words)
    elif stock.why_unavailable:
        yield Notice(stock.why_unavailable)


def _headlines(stock: Stock) -> Iterator[Widget]:
    """Yields the stock's dated headlines as one list, in its market's time, if it has any."""
    zone = ZoneInfo(stock.instrument.timezone)
    dated = ((item.published_at.astimezone(zone), item) for item in stock.headlines if item.published_at)
    lines = [" · ".join(filter(None, (f"{at:%m-%d %H:%M}", item.title, item.source))) for at, item in dated]
    if lines:
        yield Bullets(lines)


PAGES = [search_page, stock_page]
OPERATIONS: list[HTTPRouteHandler] = []
