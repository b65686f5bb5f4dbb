"""What the pages and the API both do. Each change is one that the command line makes too."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

import msgspec
from litestar.background_tasks import BackgroundTask

from bokgi.app.submit import open_run
from bokgi.domain.errors import BadInput
from bokgi.lib.desk import Desk
from bokgi.retro.decisions import Decisions
from bokgi.trader import orders
from bokgi.web.request_context import RequestContext
from bokgi_contracts.account.book import Order
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.retro.prescriptions import Prescription

Choice = Literal["approve", "reject"]
T = TypeVar("T", bound=RunTrigger[Any])


def trigger_from(fields: Mapping[str, object], kind: type[T]) -> T:
    """Returns the trigger that a form's fields make. An empty field takes its default."""
    try:
        trigger: T = msgspec.convert({name: value for name, value in fields.items() if value}, kind)
        return trigger
    except msgspec.ValidationError as error:
        raise BadInput("error.web_wrong_form", cause=error) from None


def start_run(trigger: RunTrigger[Any], context: RequestContext) -> tuple[str, BackgroundTask]:
    """Journals the trigger. Returns the run's id, and the task that sets it going after the reply."""
    run_id = open_run(trigger, context.desk)
    return run_id, BackgroundTask(context.start)


def decide_order(order_id: str, choice: Choice, desk: Desk, *, by_person: bool) -> Order:
    """Approves or rejects an order, and returns it.

    An approval that the gate refuses leaves the order rejected, with the reasons. One that is not `by_person` never
    lets the desk send or cancel it: an assistant may hold the API's token.
    """
    if choice == "approve":
        return orders.approve(order_id, desk, by_person=by_person)
    if not by_person and orders.load_order(order_id, desk).was_sent_by_desk:
        raise BadInput("error.broker_order_is_desks", order=order_id)
    return orders.report_order(order_id, "rejected", desk, by_person=True)


def decide_prescription(name: str, choice: Choice, desk: Desk) -> Prescription:
    return Decisions(desk).approve(name) if choice == "approve" else Decisions(desk).reject(name)
