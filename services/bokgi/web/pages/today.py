"""The front page, which is the plan: the account's day, each holding's action, what waits, and then the pick."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from litestar import Response, get
from litestar.response import Redirect
from msgspec import structs

from bokgi.app.accounts import Overview, list_orders, needs_attention, whole_overview
from bokgi.app.history import Day, answered_runs, list_days, result_of
from bokgi.app.learning import all_prescriptions
from bokgi.app.status import freshness, needs_first_fetch
from bokgi.domain.books import book_of
from bokgi.lib.records.following import followed
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.reports.account.blocks import statement_notices
from bokgi.lib.reports.account.holdings import action_reason, action_size, format_money
from bokgi.lib.reports.account.performance import growth_chart
from bokgi.lib.reports.plan import idea_blocks, market_blocks, opening_blocks
from bokgi.lib.reports.render.document import Bullets, Card, Notice, Paragraph, Tone
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_button
from bokgi.web.pages.days import decision_blocks
from bokgi.web.pages.orders import order_widget, sending_note
from bokgi.web.pages.reports import day_links, preview
from bokgi.web.pages.run_names import status_word
from bokgi.web.request_context import Context, RequestContext
from bokgi.web.widgets import Buttons, Form, Link, Links, Panel, Pending, Widget, address
from bokgi_contracts.account.book import ALL, PAPER, Held, HeldReview, Order, Statement
from bokgi_contracts.plan.results import Plan

# Over a long holiday only briefs are written, and the last decision is still the current one.
DAYS_SEARCHED = 10
KEPT_SHOWN = 3
TONES: dict[str, Tone] = {"exit": "bad", "trim": "caution", "add": "good"}


@get("/", sync_to_thread=True)
def today_page(context: Context) -> Response[Any]:
    desk = context.desk
    words = context.words
    if needs_first_fetch(desk):
        return Redirect(address("setup", lang=context.request.query_params.get("lang")), status_code=303)
    data = freshness(desk)
    days = list_days(desk, None, limit=DAYS_SEARCHED)
    decided = next((day for day in days if day.decision), None)
    plan = _latest_plan(days, context)
    if plan and "portfolio" not in followed(desk):
        # The user may have stopped following since it was written.
        plan = structs.replace(plan, due=tuple(item for item in plan.due if item.kind != "rebalancing"))
    overview = whole_overview(desk)
    waiting = _waiting(overview.statement, overview.orders, plan, context)
    notices: list[Widget] = []
    if stale := [table_name(table.table, words) for table in data.tables if table.stale]:
        notices.append(Notice(words("web.stale", tables=", ".join(stale))))
    opening: list[Widget] = list(_opening(plan, overview.statement, data.latest_session, context))
    if overview.performance:
        opening += growth_chart(overview.performance, words, height=170)
    panels = [
        Panel("", notices),
        Panel("", opening),
        *(_holdings(plan, overview, words) if plan else ()),
        Panel(words("web.waiting"), list(waiting)),
        Panel(words("web.pick"), list(_pick(decided, days, plan, data.latest_session, context))),
        Panel(words("web.brief"), list(_brief(days, context))),
    ]
    kicker = words("web.latest_session", date=data.latest_session)
    return context.page("today", words("web.today"), panels, kicker=kicker)


def table_name(table: str, words: Words) -> str:
    return words.text(f"web.table_{table}") or words.word(table)


def _latest_plan(days: Sequence[Day], context: RequestContext) -> Plan | None:
    results = (result_of(context.desk, run) for run in answered_runs(day.plan for day in days))
    return next((result for result in results if isinstance(result, Plan)), None)


def _terms(holdings: Sequence[Held]) -> dict[str, tuple[object, ...]]:
    """Returns, by code, what the user can change of each holding that its action depends on."""
    return {held.code: (held.shares, held.stop, held.exit_date, held.target) for held in holdings}


def _opening(plan: Plan | None, statement: Statement, latest: dt.date, context: RequestContext) -> Iterator[Widget]:
    """Yields the account's day and the market's, and a way to write the plan if it is missing or out of date."""
    words = context.words
    if plan is None or plan.date < latest:
        yield Notice(words("web.old_plan", date=plan.date, latest=latest) if plan else words("web.no_plan"))
        yield Buttons([action_button(words, "write_plan")])
    elif _terms(statement.holdings) != _terms(plan.holdings):
        yield Notice(words("web.book_changed"))
        yield Buttons([action_button(words, "write_plan", quiet=True)])
    if plan:
        yield from opening_blocks(plan, words) if plan.account else market_blocks(plan.market, words)
    if not statement.holdings and not statement.cash:
        yield Paragraph(words("web.no_real"))
        yield Buttons([Link(words("web.setup"), "setup")])


def _holding_card(held: HeldReview, words: Words) -> Card:
    figures = words(
        "web.holding_figures",
        profit=format_money(held.unrealised, held.currency, words, signed=True),
        change=held.unrealised_return,
        stop=format_money(held.stop, held.currency, words) if held.stop else words("account.no_stop"),
    )
    name = Link(held.name, "stocks", held.code)
    badge = words(f"web.action_{held.action}", size=action_size(held))
    return Card(name, badge, TONES.get(held.action or "", "plain"), [action_reason(held, words), figures])


def _ticket_buttons(held: HeldReview, orders: Sequence[Order], words: Words) -> list[Form | Link]:
    """Returns links to the open tickets for this action, and a button unless they cover all its shares."""
    wanted = (held.code, "buy" if held.action == "add" else "sell")
    tickets = [order for order in orders if order.is_open and (order.ticket.code, order.ticket.side) == wanted]
    buttons: list[Form | Link] = [
        Link(words("web.to_ticket", id=order.id), "account", "orders", book=book_of(order.id), first=order.id)
        for order in tickets
    ]
    if sum(order.ticket.shares for order in tickets) < held.size:
        buttons.append(action_button(words, "act_on_plan", stock=held.code, advice=held.action))
    return buttons


def _holdings(plan: Plan, overview: Overview, words: Words) -> Iterator[Panel]:
    """Yields the holdings to act on, each with the way to its ticket, and then those to keep."""
    planned = _terms(plan.holdings)
    present = _terms(overview.statement.holdings)
    to_trade = [held for held in plan.holdings if held.action != "keep" and held.code in present]
    blocks: list[Widget] = []
    for held in to_trade:
        if present[held.code] == planned[held.code]:
            blocks.append(Pending(_holding_card(held, words), _ticket_buttons(held, overview.orders, words)))
        else:
            blocks.append(Card(Link(held.name, "stocks", held.code), "", "plain", [words("web.holding_changed")]))
    if len(to_trade) > 1 or plan.rebalances or any(idea.size for idea in plan.ideas):
        blocks.append(Buttons([action_button(words, "plan_tickets", quiet=True)]))
    yield Panel(words("web.to_do"), blocks)
    kept = [_holding_card(held, words) for held in plan.holdings if held.action == "keep" and held.code in present]
    yield Panel(words("web.to_keep", count=len(kept)), kept, folded=len(kept) > KEPT_SHOWN)


def _waiting(
    statement: Statement, orders: Sequence[Order], plan: Plan | None, context: RequestContext
) -> Iterator[Widget]:
    """Yields the account's alerts as they are now, the orders that need the user, and what is coming."""
    words = context.words
    yield from statement_notices(statement, words)
    if open_orders := [order for order in orders if needs_attention(order)]:
        yield from (order_widget(order, words) for order in open_orders)
        yield Paragraph(sending_note(ALL, open_orders, context))
    if count := sum(order.state == "proposed" for order in list_orders(context.desk, PAPER)):
        yield Links([Link(words("web.waiting_paper", count=count), "account", "orders", book=PAPER)])
    if count := sum(item.state == "PROPOSED" for item in all_prescriptions(context.desk)):
        yield Links([Link(words("web.waiting_prescriptions", count=count), "prescriptions")])
    # The plan's orders and questions are those above, as they stood that evening.
    coming = [item for item in plan.due if item.kind not in ("order", "question")] if plan else []
    notes = [note for note in plan.notes if note.key != "gate.kill_switch"] if plan else []
    if lines := [*(words.phrase(item.text) for item in coming), *map(words.reason, notes)]:
        yield Bullets(lines)


def _unanswered(run: RunSummary | None, what: str, words: Words) -> Iterator[Widget]:
    """Yields a notice if this, the latest run of its kind, has no answer."""
    if run and not answered_runs([run]):
        yield Notice(words("web.no_answer", what=words(what), date=run.date, status=status_word(run.status, words)))
        yield Links([Link(words("web.see_why"), "runs", run.run_id)])


def _pick(
    decided: Day | None, days: Sequence[Day], plan: Plan | None, latest: dt.date, context: RequestContext
) -> Iterator[Widget]:
    """Yields the last real pick with its grade, after a notice of any later run that gave none."""
    words = context.words
    tried = next((day for day in days if day.discovery), None)
    if tried and tried is not decided:
        yield from _unanswered(tried.discovery, "web.discovery", words)
    if decided is None or decided.date < latest:
        yield Paragraph(words("web.old_pick", date=decided.date, latest=latest) if decided else words("web.no_pick"))
        yield Buttons([action_button(words, "discover", quiet=True)])
    if decided and plan and plan.date == decided.date and plan.ideas:
        yield from idea_blocks(plan, words)
        stocks = [Link(idea.name, "stocks", idea.code, date=plan.date) for idea in plan.ideas]
        yield Links([Link(words("web.full_report"), "days", decided.date), *stocks])
    elif decided:
        yield from decision_blocks(decided, context)


def _brief(days: Sequence[Day], context: RequestContext) -> Iterator[Widget]:
    """Yields the opening of the last brief that was written, after a notice of any later one that was not."""
    words = context.words
    runs = [run for day in days for run in reversed(day.briefs.values())]
    yield from _unanswered(runs[0] if runs else None, "web.briefs", words)
    for run in answered_runs(runs)[:1]:
        day = next(day for day in days if day.date == run.date)
        yield from preview(run, context)[:1]
        yield Links(day_links(replace(day, discovery=None, plan=None), words))


PAGES = [today_page]
