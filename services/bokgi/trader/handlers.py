"""The trader's routes, which take fills and reports from programs, and its background jobs."""

from bokgi.lib.bus.delivery import Route, lazily
from bokgi.lib.desk import Desk
from bokgi.lib.records.following import daily_strategy
from bokgi_contracts.account.events import FillReported, OrderReported
from bokgi_contracts.core.messages import Message

# The trader's modules are imported where they are used, so that a discovery run does not load them with these routes.


def take_fill(event: FillReported, desk: Desk) -> list[Message]:
    """Records a fill that a program reports, and answers it."""
    from bokgi.trader.answers import record_and_answer

    return [record_and_answer(event, FILLS, desk)]


def take_report(event: OrderReported, desk: Desk) -> list[Message]:
    """Records a program's report of an order's state, and answers it."""
    from bokgi.trader.answers import record_and_answer

    return [record_and_answer(event, REPORTS, desk)]


def run_background_jobs(desk: Desk) -> None:
    """Proposes tickets for the day's sealed picks, and works the paper sessions that are due."""
    from bokgi.lib.records.account.entries import entries_of
    from bokgi.lib.records.model_book import model_book
    from bokgi.trader import order_requests, orders, paper
    from bokgi_contracts.account.book import Ticket, Transfer

    real = entries_of(desk.journal, "real")
    session = desk.session(None)
    is_funded = any(isinstance(entry, Transfer) and entry.currency == "KRW" for entry in real)
    # Under the kill switch no ticket is written, so that the pick still gets its one after `resume`.
    if is_funded and not orders.is_kill_switch_on(desk):
        sources = {entry.source for entry in real if isinstance(entry, Ticket)}
        for day in model_book(desk.journal, daily_strategy(desk), since=session):
            if day.sealed and day.decision.picks and day.run_id not in sources:
                orders.propose(
                    order_requests.requests_from_decision(day.decision, day.run_id), "real", desk, again=False
                )
    paper.advance_unattended(desk)


# A sender repeats its message until it is answered, so even an unreadable one is.
_refuse = lazily("bokgi.trader.answers", "refuse_unreadable")
FILLS = Route("trader", FillReported, take_fill, unreadable=_refuse)
REPORTS = Route("trader", OrderReported, take_report, unreadable=_refuse)
ROUTES = [FILLS, REPORTS]
