"""The first run: fetching the market, bringing in holdings, choosing what to follow, and a test notification."""

from collections.abc import Iterator
from typing import Any

from litestar import Response, get
from litestar.response import Redirect
from msgspec.structs import asdict

from bokgi.app import brokers
from bokgi.app.first_run import FirstRun, MarketFetch, first_run, is_run_open, start_fetch
from bokgi.app.notifications import ChannelOutcome, try_channels
from bokgi.domain.errors import BokgiError
from bokgi.lib.reports.account.blocks import describe_entry
from bokgi.lib.reports.render.document import Facts, Notice, Paragraph
from bokgi.lib.text.words import Words
from bokgi.trader.broker.sync import relink
from bokgi.web.actions import Done, action
from bokgi.web.commands import start_run
from bokgi.web.forms import action_button, action_link
from bokgi.web.pages.today import table_name
from bokgi.web.request_context import Context, Page, RequestContext, Text
from bokgi.web.widgets import Buttons, Form, Link, Links, Panel, Widget, Working, address
from bokgi_contracts.account.book import Reconciled
from bokgi_contracts.plan.events import PlanTrigger


@get("/setup", sync_to_thread=True)
def setup_page(context: Context) -> Page:
    words = context.words
    state = first_run(context.desk, words)
    market = state.market
    has_account = bool(state.holdings or state.has_cash)
    has_chosen = bool(state.followed or state.has_paper_account)

    def step(name: str, progress: str, blocks: Iterator[Widget]) -> Panel:
        return Panel(f"{words(f'web.step_{name}')} · {words(f'web.step_{progress}')}", list(blocks))

    fetching = "running" if market.is_running else "open"
    panels = [
        step("market", "done" if market.is_done else fetching, _market(market, words)),
        Panel(words("web.fetch_causes"), [Paragraph(market.problem)] if market.problem else [], folded=True),
        step("holdings", "done" if has_account else "open", _holdings(state, words)),
        step("follow", "done" if has_chosen else "optional", _following(state, words)),
        step("notify", "done" if state.channels and state.test_delivered else "optional", _notify(state, words)),
        Panel(words("web.step_today"), list(_finish(market, words))),
    ]
    return context.page("settings", words("web.setup"), panels)


def _market(market: MarketFetch, words: Words) -> Iterator[Widget]:
    if market.is_running:
        yield _progress(market, words)
        if market.rows:
            counts = market.rows.items()
            yield Facts([(table_name(table, words), words("web.fetch_rows", rows=rows)) for table, rows in counts])
        return
    if market.is_done:
        yield Paragraph(words("web.fetch_done", sessions=market.sessions_held, date=market.latest_prices))
    elif not market.can_fetch:
        yield Notice(words("web.fetch_offline"))
    elif not market.problem:
        yield Paragraph(words("form.fetch_market_note"))
    if market.problem:
        yield Notice(words("web.fetch_partly" if market.is_done else "web.fetch_failed"))
    if market.can_fetch or not market.is_done:
        label = words("web.fetch_again") if market.problem or market.is_done or not market.can_fetch else ""
        yield Buttons([action_button(words, "fetch_market", label, quiet=market.is_done)])


def _progress(market: MarketFetch, words: Words) -> Working:
    """Returns the share of the sessions that have prices. Once all have, what is left has no measure."""
    held = market.sessions_held
    wanted = market.sessions_wanted
    if held >= wanted:
        return Working(words("web.fetch_rest"))
    return Working(words("web.fetch_progress", held=held, wanted=wanted), held / wanted)


def _holdings(state: FirstRun, words: Words) -> Iterator[Widget]:
    if state.holdings or state.has_cash:
        yield Paragraph(words("web.setup_held", count=state.holdings))
    else:
        yield Paragraph(words("web.setup_holdings"))
    if "instruments" not in state.market.rows:
        yield Paragraph(words("web.setup_needs_listing"))
        return
    buttons: list[Form | Link] = [action_link(words, name) for name in ("import_file", "deposit", "buy")]
    if state.broker_connected:
        buttons.insert(0, action_button(words, "sync_broker"))
    yield Buttons(buttons)
    if not state.broker_connected:
        yield Paragraph(words("web.broker_to_set"))


def _following(state: FirstRun, words: Words) -> Iterator[Widget]:
    names = ", ".join(state.followed)
    yield Paragraph(words("web.setup_following", names=names) if names else words("web.setup_follow"))
    if state.has_paper_account:
        yield Paragraph(words("web.setup_has_paper"))
    if state.market.is_done:
        links = [Link(words("web.setup_compare"), "backtests"), Link(words("web.setup_choose"), "actions", "follow")]
        yield Buttons(links if state.has_paper_account else [*links, action_link(words, "start_paper")])


def _notify(state: FirstRun, words: Words) -> Iterator[Widget]:
    yield from notification_blocks(state.channels, words)
    if state.channels and state.test_delivered:
        yield Paragraph(words("web.notify_delivered"))


def notification_blocks(channels: list[str], words: Words) -> list[Widget]:
    """Returns where notifications go, with the button that tests them, or else what to set."""
    if not channels:
        return [Paragraph(words("web.notify_to_set"))]
    names = ", ".join(words(f"web.channel_{name}") for name in channels)
    button = action_button(words, "send_test", quiet=True)
    return [Paragraph(words("web.notify_on", channels=names)), Buttons([button])]


def _finish(market: MarketFetch, words: Words) -> Iterator[Widget]:
    yield Paragraph(words("form.finish_setup_note" if market.is_done else "web.setup_needs_market"))
    if market.is_done:
        yield Buttons([action_button(words, "finish_setup")])
    yield Links([Link(words("web.settings"), "settings")])


@get("/setup/plan", sync_to_thread=True)
def first_plan_page(context: Context, run: Text = None) -> Response[Any]:
    """Waits for the plan's run, and then leads to Today."""
    if not (run and is_run_open(run, context.desk)):
        return Redirect("/", status_code=303)
    words = context.words
    return context.page("today", words("web.today"), [Panel("", [Working(words("web.setup_planning"))])])


@action("settings", "sync")
def fetch_market(context: RequestContext) -> Done:
    """Starts fetching the market, unless a fetch is under way. `GET /api/setup` has its progress."""
    is_new = start_fetch(context.desk)
    return Done(context.words("web.fetch_started" if is_new else "web.fetch_under_way"), "/setup", is_new)


@action("account", "broker sync")
def sync_broker(context: RequestContext, account: str | None = None) -> Done:
    """Brings in the broker's fills, dividends and rights. The first sync takes its balance as opening holdings."""
    desk = context.desk
    words = context.words
    connected = brokers.connected_books(desk.settings)
    if not connected:
        raise BokgiError("web.broker_to_set")
    book = brokers.chosen_book(account, desk.settings)
    entries, status = brokers.sync_broker(book, desk)
    count = sum(bool(describe_entry(entry, words)) for entry in entries)
    lines = [words("web.broker_synced", count=count) if count else words("broker.nothing_new")]
    lines += [words.reason(entry.problem) for entry in entries if isinstance(entry, Reconciled) and entry.problem]
    lines += [words("broker.difference", **asdict(item)) for item in status.differences]
    if status.book_cash != status.broker_cash:
        lines.append(words("broker.cash_differs", book=status.book_cash, broker=status.broker_cash))
    return Done(" ".join(lines), address("account", book=book), status)


@action("settings", "broker unlink")
def unlink_broker(context: RequestContext, account: str | None = None) -> Done:
    """Ends a book's link to its broker, with its alerts and its leave to send. The book keeps its entries."""
    relink(brokers.chosen_book(account, context.desk.settings), context.desk, confirmed=False)
    return Done(context.words("broker.unlinked"), address("settings"), {"linked": False})


@action("settings", "notify test")
def send_test(context: RequestContext) -> Done:
    """Sends a test message to each channel that is set up. It fails if none took it."""
    words = context.words
    outcomes = try_channels(context.desk, Words(words.language))
    summary = " ".join(_describe(outcome, words) for outcome in outcomes)
    if not any(outcome.state == "sent" for outcome in outcomes):
        raise BokgiError("web.notify_failed", outcomes=summary)
    return Done(summary, "/setup", outcomes)


def _describe(outcome: ChannelOutcome, words: Words) -> str:
    return words(f"web.test_{outcome.state}", channel=words(f"web.channel_{outcome.channel}"), cause=outcome.cause)


@action("settings", in_api=False)
def finish_setup(context: RequestContext) -> Done:
    """Starts the latest session's plan, and leads to Today once it is written."""
    run_id, work = start_run(PlanTrigger(judge="rules"), context)
    return Done(context.words("web.started"), address("setup", "plan", run=run_id), run_id, work)


@get("/setup", sync_to_thread=True)
def get_setup(context: Context) -> FirstRun:
    """Returns how far each step of the first run is, with the progress of any fetch of the market."""
    return first_run(context.desk, context.words)
