"""Finding a stock, and the watchlist."""

from dataclasses import dataclass

from litestar import get
from msgspec.structs import replace

from bokgi.app.runs import find_runs
from bokgi.app.stock_lookup import look_up
from bokgi.app.stock_search import Suggestions, suggest_stocks
from bokgi.app.stock_trades import real_holdings
from bokgi.app.studies import stock_query
from bokgi.app.watchlist import unwatch_stocks, watch_stocks, watched_stocks
from bokgi.domain.errors import BokgiError, RunStop
from bokgi.domain.resolver import US_SUFFIX
from bokgi.lib.reports.render.document import Paragraph
from bokgi.lib.text.words import Words
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_link, cause_of
from bokgi.web.pages.reports import preview
from bokgi.web.request_context import Context, Page, RequestContext, Text
from bokgi.web.widgets import Buttons, Field, Form, Headline, Link, Links, Panel, Widget, address
from bokgi_contracts.study.kind import STUDY

STUDIES_SHOWN = 10
MATCHES_SHOWN = 12


@dataclass(frozen=True)
class Watched:
    code: str
    name: str


@action("stocks", "watch add")
def watch(context: RequestContext, stock: str) -> Done:
    """Adds a stock to the watchlist."""
    found = look_up(stock, context.desk)
    watch_stocks(context.desk, [stock_query(found)])
    message = context.words("web.now_watched", name=found.display_name)
    return Done(message, address("stocks", stock_query(found)), Watched(found.code, found.display_name))


@action("stocks", "watch remove")
def unwatch(context: RequestContext, stock: str) -> Done:
    """Takes a stock off the watchlist."""
    ((code, name),) = unwatch_stocks(context.desk, [stock]).items()
    return Done(context.words("web.no_longer_watched", name=name), _stock_link(code, name).href, Watched(code, name))


def _stock_link(code: str, name: str) -> Link:
    """Returns a link to the stock's page. Every Korean code begins with a digit, and the demo's have one."""
    is_korean = any(map(str.isdigit, code))
    return Link(name, "stocks", code if is_korean else code + US_SUFFIX)


def _search_form(words: Words, typed: str = "") -> Form:
    field = Field("q", words("web.which_stock"), "stock", typed, required=True)
    return Form("/stocks", words("web.search"), [field], "get", note=words("web.search_note"))


def start_page(context: RequestContext) -> Page:
    """Returns the search form above the user's own stocks and the latest studies."""
    desk = context.desk
    words = context.words
    held = [_stock_link(one.code, one.name) for one in real_holdings(desk, None)]
    watched = [_stock_link(code, name) for code, name in watched_stocks(desk).items()]
    watching: list[Widget] = [Links(watched) if watched else Paragraph(words("web.none_watched"))]
    runs = find_runs(desk, kind=STUDY.name, limit=STUDIES_SHOWN).runs
    studies = [block for run in runs for block in preview(run, context)[:1]] or [Paragraph(words("web.no_studies"))]
    panels = [
        Panel("", [_search_form(words)]),
        Panel(words("web.held_stocks"), [Links(held)] if held else []),
        Panel(words("web.watched_stocks"), [*watching, Buttons([action_link(words, "watch")])]),
        Panel(words("web.studies"), studies),
    ]
    return context.page("stocks", words("web.stocks"), panels)


def miss_page(context: RequestContext, query: str, error: BokgiError | RunStop, **kept: str | None) -> Page:
    """Returns links to what the query may have meant, or else why nothing was found. They carry `kept` in the query."""
    words = context.words
    form = _search_form(words, query)
    matches = suggest_stocks(context.desk, query, words, MATCHES_SHOWN).matches
    if not matches:
        return context.page("stocks", words("web.stocks"), [Panel("", [replace(form, problem=cause_of(error, words))])])
    links = [Headline(Link(one.label, "stocks", one.stock, **kept), one.detail) for one in matches]
    panels = [Panel("", [replace(form, note="")]), Panel(words("web.did_you_mean"), links)]
    return context.page("stocks", words("web.stocks"), panels)


@get("/search", sync_to_thread=True)
def search(context: Context, q: Text = None) -> Suggestions:
    """The stocks that `q` may mean, best first: by name, code, former name, symbol or initial consonants, or a slip."""
    return suggest_stocks(context.desk, q or "", context.words)


@get("/watchlist", sync_to_thread=True)
def watchlist(context: Context) -> list[Watched]:
    """The watched stocks, in the order in which they were added."""
    return [Watched(code, name) for code, name in watched_stocks(context.desk).items()]
