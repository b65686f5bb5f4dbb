"""A stock's page: its price, the user's part in it, its studies, why it was not picked, and its headlines."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from litestar import get
from msgspec.structs import replace

from bokgi.app.dates import optional_date
from bokgi.app.runs import find_run
from bokgi.app.stock_trades import OwnTrade, accounts_holding
from bokgi.app.stocks import Stock, stock_on
from bokgi.app.studies import stock_query
from bokgi.app.views.why import why_blocks, why_title
from bokgi.domain.errors import BadInput, RunStop
from bokgi.domain.resolver import stock_label
from bokgi.lib.records.instruments import find_instrument
from bokgi.lib.reports.render.document import Bullets, Facts, Notice, Paragraph
from bokgi.lib.reports.study.charts import TradeMark, price_charts
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_button, action_form, action_link, cause_of
from bokgi.web.pages.reports import preview
from bokgi.web.pages.starting import strategy_field, with_cost
from bokgi.web.pages.stock_search import miss_page, search, start_page, watchlist
from bokgi.web.request_context import Context, Page, Part, RequestContext, Text
from bokgi.web.widgets import Buttons, Field, Form, Link, Panel, Widget, address
from bokgi_contracts.account.book import REAL


@get("/stocks", sync_to_thread=True)
def search_page(context: Context, q: Text = None, strategy: Text = None) -> Page:
    if q and q.strip():
        return _page_for(context, q.strip(), None, strategy)
    return start_page(context)


@get("/stocks/{stock:str}", sync_to_thread=True)
def stock_page(context: Context, stock: Part, date: Text = None, strategy: Text = None) -> Page:
    return _page_for(context, stock, date, strategy)


def _page_for(context: RequestContext, query: str, date: str | None, strategy: str | None) -> Page:
    """Returns the page of the stock that the query names, or links if it names none, or why the date has no page."""
    words = context.words
    try:
        instrument = find_instrument(context.desk, query)
    except (BadInput, RunStop) as error:
        return miss_page(context, query, error, date=date, strategy=strategy)
    code = stock_query(instrument)
    title = instrument.code
    if instrument.display_name != instrument.code:
        title = f"{instrument.display_name} ({instrument.code})"
    try:
        stock = stock_on(context.desk, code, optional_date(date), strategy, words)
    except (BadInput, RunStop) as error:
        form = replace(_day_form(context, code, date or "", strategy), problem=cause_of(error, words))
        latest = Buttons([Link(words("web.to_latest_session"), "stocks", code)])
        return context.page("stocks", title, [Panel("", [form, latest])])
    exchange = instrument.exchange or instrument.country
    panels = [
        *_panels(context, stock, stock_label(instrument)),
        Panel(words("web.another_day"), [_day_form(context, code, str(stock.date), strategy)]),
    ]
    return context.page("stocks", title, panels, kicker=words("web.stock_kicker", exchange=exchange, date=stock.date))


def _day_form(context: RequestContext, code: str, date: str, strategy: str | None) -> Form:
    fields = [Field("date", context.words("web.date"), "date", date), strategy_field(context, strategy)]
    return Form(address("stocks", code), context.words("web.open"), fields, "get")


def _panels(context: RequestContext, stock: Stock, label: str) -> list[Panel]:
    """Returns the page's parts. `label` names the stock in the forms that its buttons lead to."""
    listing = stock.instrument
    words = context.words.in_currency(listing.currency)
    code = stock_query(listing)
    marks = [
        TradeMark(trade.date, trade.side, trade.chart_price, _trade_text(trade, words))
        for trade in stock.trades
        if trade.chart_price
    ]
    charts = price_charts(listing, stock.prices, words, marks=marks) if stock.prices["date"] else []
    watching = action_button(words, "watch", words("web.watch_this"), quiet=True, stock=code)
    if stock.watched:
        watching = action_button(words, "unwatch", quiet=True, stock=code)
    trading = ("ticket", "buy", "sell") if stock.holding else ("ticket", "buy")
    accounts = accounts_holding(context.desk, listing.code) if stock.holding else []
    account = accounts[0] if len(accounts) == 1 else None
    buttons: list[Form | Link] = [
        watching,
        *(action_link(words, name, stock=label, account=account) for name in trading),
    ]
    trades = [f"{one.date} · {words(f'choice.{one.side}')} {_trade_text(one, words)}" for one in reversed(stock.trades)]
    runs = (find_run(context.desk, run_id).run for run_id in stock.team_studies.values())
    studies = [block for run in runs for block in preview(run, context)[:1]] or [Paragraph(words("web.no_study"))]
    research = with_cost(action_form(context, "research", ("stock", "date"), stock=code, date=stock.date), context)
    verdict = [Paragraph(why_title(stock.why, words))] if stock.why else []
    return [
        Panel("", [*_figures(stock, words), Buttons(buttons), *charts[:1], *verdict]),
        Panel(words("web.own_trades", count=len(trades)), [Bullets(trades)] if trades else [], folded=True),
        Panel(words("web.why"), list(_why(stock, words)), folded=True),
        Panel(words("web.research"), [*studies, research]),
        Panel("", charts[1:]),
        Panel(words("web.headlines"), list(_headlines(stock))),
    ]


def _figures(stock: Stock, words: Words) -> Iterator[Widget]:
    """Yields the last close with its change, and the user's holding."""
    closes = stock.prices["close"]
    pairs = []
    if closes:
        pairs.append(
            (words("web.close_on", date=stock.prices["date"][-1][3:]), words.format_field(closes[-1], "price"))
        )
    else:
        yield Notice(words("web.no_prices"))
    if len(closes) > 1 and closes[-1] and closes[-2]:
        pairs.append((words("web.days_change"), _move(closes[-1] - closes[-2], closes[-1] / closes[-2] - 1, words)))
    if held := stock.holding:
        shares = f"{held.shares.normalize():,f}"
        pairs.append((words("web.own_holding"), words("web.shares_at", shares=shares, price=held.average_cost)))
        if held.unrealised is not None:
            pairs.append((words("web.own_profit"), _move(float(held.unrealised), held.unrealised_return, words)))
        if held.stop:
            pairs.append((words("web.own_stop"), words.format_field(held.stop, "price")))
    if pairs:
        yield Facts(pairs)


def _move(amount: float, share: float | None, words: Words) -> str:
    return f"{'+' if amount > 0 else ''}{words.format_field(amount, 'price')} ({words.format_field(share, '+.2%')})"


def _trade_text(trade: OwnTrade, words: Words) -> str:
    text = words("web.shares_at", shares=f"{trade.shares.normalize():,f}", price=trade.price)
    return text if trade.account == REAL else f"{text} · {trade.account}"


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
OPERATIONS = [search, watchlist]
