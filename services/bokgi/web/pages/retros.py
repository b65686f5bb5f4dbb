"""The weekly retrospectives, the lens cards, and the prescriptions that come of them."""

from dataclasses import replace

from litestar import get

from bokgi.app.dates import optional_date
from bokgi.app.learning import all_prescriptions, grade_lenses, reviewed_weeks
from bokgi.app.runs import find_run
from bokgi.lib.reports.render.document import Paragraph
from bokgi.lib.reports.retro.lenses import lens_blocks
from bokgi.lib.reports.retro.prescriptions import prescription_card
from bokgi.lib.text.words import Words
from bokgi.web import commands
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_button
from bokgi.web.pages.reports import preview
from bokgi.web.request_context import Context, Page, RequestContext, Text
from bokgi.web.widgets import Field, Form, Link, Links, Panel, Pending, Widget, address
from bokgi_contracts.retro.prescriptions import Prescription

WEEKS_PREVIEWED = 4


def _tabs(words: Words, current: str) -> Links:
    return Links([Link(words("web.weeks"), "retros"), Link(words("web.lenses"), "lenses")], current)


@get("/retros", sync_to_thread=True)
def retros_page(context: Context) -> Page:
    words = context.words
    weeks = list(reviewed_weeks(context.desk).items())
    latest = [Panel("", preview(find_run(context.desk, run_id).run, context)) for _, run_id in weeks[:WEEKS_PREVIEWED]]
    older = [Link(str(monday), "reports", run_id) for monday, run_id in weeks[WEEKS_PREVIEWED:]]
    panels = [
        Panel("", [_tabs(words, "/retros")]),
        *(latest or [Panel("", [Paragraph(words("web.no_retros"))])]),
        Panel(words("web.older"), [Links(older)] if older else []),
    ]
    return context.page("retros", words("web.retros"), panels)


@get("/lenses", sync_to_thread=True)
def lenses_page(context: Context, first: Text = None, last: Text = None) -> Page:
    words = context.words
    found = grade_lenses(context.desk, optional_date(first), optional_date(last))
    span = [Field(name, words(f"web.{name}"), "date", str(getattr(found, name))) for name in ("first", "last")]
    blocks: list[Widget] = [Form("/lenses", words("web.open"), span, "get"), *lens_blocks(found.cards, words)]
    title = words("card.title", first=found.first, last=found.last)
    return context.page("retros", title, [Panel("", [_tabs(words, "/lenses")]), Panel("", blocks)])


def _prescription_widget(item: Prescription, words: Words) -> Widget:
    """Returns a prescription's card, with buttons while it is only proposed."""
    card = prescription_card(item, words)
    if item.state != "PROPOSED":
        return card
    # The buttons take the place of the command.
    lines = [line for line in card.lines if line != words("prescription.approve", id=item.id)]
    return Pending(replace(card, lines=lines), [action_button(words, "approve_prescription", prescription=item.id)])


@get("/prescriptions", sync_to_thread=True)
def prescriptions_page(context: Context) -> Page:
    words = context.words
    items = all_prescriptions(context.desk)[::-1]
    groups: dict[str, list[Widget]] = {"web.proposed": [], "web.active": [], "web.ended": []}
    for item in items:
        group = {"PROPOSED": "web.proposed", "ACTIVE": "web.active"}.get(item.state, "web.ended")
        groups[group].append(_prescription_widget(item, words))
    note = Paragraph(words("web.prescriptions_note" if items else "web.no_prescriptions"))
    panels = [Panel("", [note]), *(Panel(words(key), cards) for key, cards in groups.items())]
    return context.page("retros", words("prescription.title"), panels)


@action("retros", "prescriptions approve", in_api=False)
def approve_prescription(context: RequestContext, prescription: str) -> Done:
    """Approves a prescription, which applies from the next morning brief."""
    decided = commands.decide_prescription(prescription, "approve", context.desk)
    return Done(context.words("web.prescription_approved"), address("prescriptions"), decided)


PAGES = [retros_page, lenses_page, prescriptions_page]
