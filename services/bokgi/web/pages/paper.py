"""The paper account: what it follows, and opening it, approving its tickets and bringing it up to date."""

from collections.abc import Iterator, Sequence

from bokgi.app.accounts import list_orders
from bokgi.app.parsing import optional_date, parse_number
from bokgi.app.trading import open_paper_account
from bokgi.lib.reports.render.document import Notice, Paragraph
from bokgi.lib.text.words import Words
from bokgi.trader import paper
from bokgi.web import commands
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_button
from bokgi.web.request_context import RequestContext
from bokgi.web.widgets import Buttons, Widget, address
from bokgi_contracts.account.book import PAPER, Entry, PaperPlan
from bokgi_contracts.account.performance import Performance


def paper_blocks(
    entries: Sequence[Entry], performance: Performance | None, context: RequestContext
) -> Iterator[Widget]:
    """Yields the account's summary and, if sessions are due, a button that works them."""
    words = context.words
    plan = next(entry for entry in entries if isinstance(entry, PaperPlan))
    yield Paragraph(_summary(plan, performance, words))
    if due := paper.sessions_due(entries, context.desk):
        yield Notice(words("web.paper_due", date=due[0], strategy=plan.strategy))
        yield Buttons([action_button(words, "run_paper", quiet=True)])


def _summary(plan: PaperPlan, performance: Performance | None, words: Words) -> str:
    """Returns what the paper account follows, since when, and how it has done."""
    terms = words("web.paper_auto" if plan.auto else "web.paper_asks", strategy=plan.strategy, date=plan.date)
    own = performance.returns_without_dividends.time_weighted if performance else None
    if performance is None or own is None:
        return terms
    kospi = performance.kospi.time_weighted if performance.kospi else None
    return f"{terms} {words('web.paper_result', own=own, kospi=kospi, date=performance.date)}"


@action("account", "paper start")
def start_paper(
    context: RequestContext,
    strategy: str,
    capital: str = "100,000,000",
    first: str | None = None,
    auto: bool = False,
) -> Done:
    """Opens the paper account, which follows the strategy from the session `first`."""
    open_paper_account(
        context.desk, strategy, parse_number(capital, "--capital"), optional_date(first), auto=auto, caps=True
    )
    return Done(context.words("web.paper_opened", strategy=strategy), address("account", book=PAPER))


@action("account", "paper run")
def run_paper(context: RequestContext) -> Done:
    """Fills the paper account's approved tickets and writes new ones, for each session that is due."""
    days = paper.advance(context.desk)
    message = context.words("web.paper_advanced", date=days[-1]) if days else context.words("web.nothing_changed")
    return Done(message, address("account", book=PAPER), days)


@action("account")
def approve_paper(context: RequestContext) -> Done:
    """Approves each proposed ticket of the paper account that the gate still lets through."""
    desk = context.desk
    proposed = [order for order in list_orders(desk, PAPER) if order.state == "proposed"]
    decided = [commands.decide_order(order.id, "approve", desk, by_person=context.is_person) for order in proposed]
    approved = sum(order.state == "approved" for order in decided)
    message = context.words("web.paper_approved", approved=approved, count=len(decided))
    return Done(message, address("account", "orders", book=PAPER), decided)
