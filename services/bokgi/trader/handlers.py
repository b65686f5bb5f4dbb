"""The trader's routes, which write the plan and take fills and reports from programs, and its background jobs."""

from bokgi.lib.bus.delivery import Route, lazily
from bokgi.lib.desk import Desk
from bokgi_contracts.account.events import FillReported, OrderReported
from bokgi_contracts.core.messages import Message
from bokgi_contracts.plan.events import PlanDataReady, PlanWritten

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
    """Proposes tickets for what the user follows, and works the paper sessions that are due."""
    from bokgi.trader import paper, proposals

    proposals.propose_unattended(desk)
    paper.advance_unattended(desk)


# A sender repeats its message until it is answered, so even an unreadable one is.
_refuse = lazily("bokgi.trader.answers", "refuse_unreadable")
FILLS = Route("trader", FillReported, take_fill, unreadable=_refuse)
REPORTS = Route("trader", OrderReported, take_report, unreadable=_refuse)
ROUTES = [
    FILLS,
    REPORTS,
    Route("trader", PlanDataReady, lazily("bokgi.trader.plan", "write_plan")),
    Route("trader", PlanWritten, lazily("bokgi.trader.plan", "end_run")),
]
