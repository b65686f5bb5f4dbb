"""A prescription in its present state, with the actions that decide on it."""

from collections.abc import Mapping

from msgspec.structs import replace

from bokgi.app.learning import all_prescriptions
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.render.document import Card
from bokgi.lib.reports.retro.prescriptions import CASES_SHOWN, prescription_card
from bokgi.lib.text.words import Words
from bokgi.retro.decisions import Decisions, find_prescription
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_button, action_link
from bokgi.web.request_context import RequestContext
from bokgi.web.widgets import Pending, Widget, address
from bokgi_contracts.retro.prescriptions import Prescription, State


def _card(item: Prescription, words: Words, cases: int | None) -> Card:
    card = prescription_card(item, words, cases=cases, commands=False)
    return replace(card, badge=words(f"web.state_{item.state}"))


def prescription_widget(item: Prescription, words: Words, cases: int | None = CASES_SHOWN) -> Widget:
    """Returns a prescription's card, with the buttons that its state allows."""
    card = _card(item, words, cases)
    values = {"prescription": item.id}
    if item.state == "PROPOSED":
        approve = action_button(words, "approve_prescription", quiet=False, **values)
        return Pending(card, [approve, action_link(words, "reject_prescription", words("web.reject"), **values)])
    if item.state == "ACTIVE":
        return Pending(card, [action_link(words, "roll_back_prescription", words("web.roll_back"), **values)])
    return card


def _about(context: RequestContext, values: Mapping[str, str]) -> list[Widget]:
    named = (item for item in all_prescriptions(context.desk) if item.id == values.get("prescription"))
    return [_card(item, context.words, CASES_SHOWN) for item in named]


def _require_state(context: RequestContext, name: str, *states: State) -> None:
    """Raises BadInput if the prescription has been decided otherwise since the page was shown."""
    item = find_prescription(name, all_prescriptions(context.desk))
    if item.state not in states:
        raise BadInput("web.prescription_moved", state=context.words(f"web.state_{item.state}"))


def _done(context: RequestContext, key: str, item: Prescription) -> Done:
    return Done(context.words(key, since=item.since, until=item.until), address("prescriptions"), item)


@action("retros", "prescriptions approve", in_api=False)
def approve_prescription(context: RequestContext, prescription: str) -> Done:
    """Approves a prescription, which applies from the next morning brief."""
    _require_state(context, prescription, "PROPOSED", "ACTIVE")
    return _done(context, "web.prescription_approved", Decisions(context.desk).approve(prescription))


@action("retros", "prescriptions reject", about=_about, in_api=False)
def reject_prescription(context: RequestContext, prescription: str) -> Done:
    """Turns a proposed prescription down, for good."""
    _require_state(context, prescription, "PROPOSED", "REJECTED")
    return _done(context, "web.prescription_rejected", Decisions(context.desk).reject(prescription))


@action("retros", "prescriptions rollback", about=_about)
def roll_back_prescription(context: RequestContext, prescription: str) -> Done:
    """Takes a prescription out of force from the next morning brief."""
    _require_state(context, prescription, "ACTIVE", "ROLLED_BACK")
    return _done(context, "web.prescription_rolled_back", Decisions(context.desk).roll_back(prescription))
