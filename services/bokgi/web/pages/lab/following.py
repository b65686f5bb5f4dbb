"""Following a strategy with real money, and a portfolio's targets."""

from collections.abc import Mapping

from litestar import get

from bokgi.app.following import FollowedStrategy, following_blocks, list_followed
from bokgi.app.parsing import optional_date, optional_number
from bokgi.app.portfolio_report import portfolio_page
from bokgi.app.portfolios import PortfolioPlan, plan_portfolio
from bokgi.app.views.strategies import strategy_card
from bokgi.lab.listing import ListedStrategy, list_strategies
from bokgi.lib.records.following import followed
from bokgi.lib.reports.render.document import Notice, Paragraph
from bokgi.lib.text.words import Words
from bokgi.trader import intents, orders
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_link, answered
from bokgi.web.pages.lab.shared import tabs
from bokgi.web.request_context import Context, Page, RequestContext, Text
from bokgi.web.widgets import Buttons, Field, Form, Panel, Widget, address
from bokgi_contracts.account.book import REAL

DEFAULT_PORTFOLIO = "core"


def following_panel(context: RequestContext) -> Panel:
    words = context.words
    return Panel(words("follow.title"), list(following_blocks(list_followed(context.desk), words)))


def _warning(name: str, grade: str, words: Words) -> str:
    return words(f"web.lab_follow_{grade}", name=name)


def _record(entry: ListedStrategy, words: Words) -> list[Widget]:
    return [Notice(_warning(entry.name, entry.grade, words)), strategy_card(entry, words)]


def _about_following(context: RequestContext, values: Mapping[str, str]) -> list[Widget]:
    """Returns the record of the strategy that is about to be followed, or of each if none has been chosen."""
    words = context.words
    listed = [entry for entry in list_strategies(context.desk, words) if not entry.error]
    entry = next((entry for entry in listed if entry.name == values.get("strategy")), None)
    if entry is None:
        return [block for one in listed for block in _record(one, words)]
    blocks = _record(entry, words)
    present = followed(context.desk).get(entry.kind or "picks")
    if present and present.strategy != entry.name:
        blocks.append(Paragraph(words("web.lab_follow_replaces", name=present.strategy)))
    return [*blocks, Buttons([action_link(words, "start_paper", words("web.lab_paper_first"), strategy=entry.name)])]


def _about_unfollowing(context: RequestContext, values: Mapping[str, str]) -> list[Widget]:
    found = [one for one in list_followed(context.desk) if values.get("strategy", one.strategy) == one.strategy]
    return list(following_blocks(found, context.words))


@action("lab", "follow", about=_about_following)
def follow(context: RequestContext, strategy: str, capital: str | None = None) -> Done:
    """Follows a strategy, in place of any other of its kind: its picks, or its rebalancing, then become tickets."""
    desk = context.desk
    words = context.words
    intents.follow(strategy, optional_number(capital, "--capital"), orders.today(desk), desk)
    found = list_followed(desk)
    warnings = [_warning(strategy, one.grade, words) for one in found if one.strategy == strategy]
    return Done(" ".join([words("web.lab_followed", name=strategy), *warnings]), address("backtests"), found)


@action("lab", "unfollow", about=_about_unfollowing)
def unfollow(context: RequestContext, strategy: str) -> Done:
    """Stops following a strategy. Nothing is sold."""
    desk = context.desk
    intents.unfollow(strategy, orders.today(desk), desk)
    return Done(context.words("web.lab_unfollowed", name=strategy), address("backtests"), list_followed(desk))


def _plan(context: RequestContext, strategy: str | None, date: str | None, capital: str | None) -> PortfolioPlan:
    won = optional_number(capital or None, "--capital")
    return plan_portfolio(context.desk, strategy or DEFAULT_PORTFOLIO, optional_date(date or None), won, REAL)


@get("/lab/portfolio", sync_to_thread=True)
def targets_page(context: Context, strategy: Text = None, date: Text = None, capital: Text = None) -> Page:
    words = context.words
    names = [(entry.name, entry.name) for entry in list_strategies(context.desk, words) if entry.kind == "portfolio"]
    fields = [
        Field("strategy", words("label.strategy"), value=strategy or DEFAULT_PORTFOLIO, options=names),
        Field("capital", words("label.capital"), value=capital or "", folded=True),
        Field("date", words("label.date"), "date", date or "", folded=True),
    ]
    details: list[Panel] = []

    def answer() -> list[Widget]:
        report = portfolio_page(_plan(context, strategy, date, capital), words)
        opening, *rest = report.sections
        details.extend(Panel(section.title, section.blocks) for section in rest)
        return [Paragraph(report.title), *opening.blocks]

    blocks = answered(Form(address("lab", "portfolio"), words("web.lab_show"), fields, "get"), words, answer)
    return context.page("lab", words("web.lab_portfolio"), [tabs(words, "strategies"), Panel("", blocks), *details])


@get("/following", sync_to_thread=True)
def following(context: Context) -> list[FollowedStrategy]:
    """The strategies that are followed, each with its record."""
    return list_followed(context.desk)


@get("/portfolio", sync_to_thread=True)
def portfolio(context: Context, strategy: Text = None, date: Text = None, capital: Text = None) -> PortfolioPlan | None:
    """A portfolio's target weights, and the trades to them. By default the followed one's, or null if none is."""
    present = followed(context.desk).get("portfolio")
    if strategy:
        return _plan(context, strategy, date, capital)
    if present is None:
        return None
    return _plan(context, present.strategy, date, capital or (f"{present.capital:f}" if present.capital else None))


PAGES = [targets_page]
OPERATIONS = [following, portfolio]
