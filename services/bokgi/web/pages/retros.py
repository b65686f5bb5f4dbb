"""The weekly retrospectives, the lens cards, and the prescriptions that come of them."""

from litestar import get

from bokgi.app.dates import optional_date
from bokgi.app.learning import all_prescriptions, grade_lenses, reviewed_weeks
from bokgi.app.runs import find_run
from bokgi.lib.reports.render.document import Paragraph
from bokgi.lib.reports.retro.lenses import lens_blocks
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_form, answered, status_of
from bokgi.web.pages.prescriptions import prescription_widget
from bokgi.web.pages.reports import preview
from bokgi.web.pages.starting import with_cost
from bokgi.web.request_context import Context, Page, Text
from bokgi.web.widgets import Field, Form, Link, Links, Panel, Widget

WEEKS_PREVIEWED = 4


def _tabs(words: Words, current: str) -> Panel:
    tabs = {"web.weeks": "retros", "web.prescriptions": "prescriptions", "web.lenses": "lenses"}
    return Panel("", [Links([Link(words(key), path) for key, path in tabs.items()], current)])


@get("/retros", sync_to_thread=True)
def retros_page(context: Context) -> Page:
    words = context.words
    weeks = list(reviewed_weeks(context.desk).items())
    latest = [Panel("", preview(find_run(context.desk, run_id).run, context)) for _, run_id in weeks[:WEEKS_PREVIEWED]]
    older = [Link(str(monday), "reports", run_id) for monday, run_id in weeks[WEEKS_PREVIEWED:]]
    form = with_cost(action_form(context, "review_week"), context)
    panels = [
        _tabs(words, "/retros"),
        *(latest[:1] or [Panel("", [Paragraph(words("web.no_retros"))])]),
        Panel(words("web.review_a_week"), [form]),
        *latest[1:],
        Panel(words("web.older"), [Links(older)] if older else []),
    ]
    return context.page("retros", words("web.retros"), panels)


@get("/lenses", sync_to_thread=True)
def lenses_page(context: Context, first: Text = None, last: Text = None) -> Page:
    words = context.words

    def cards() -> list[Widget]:
        found = grade_lenses(context.desk, optional_date(first), optional_date(last))
        span = Paragraph(words("card.title", first=found.first, last=found.last))
        return [span, *lens_blocks(found.cards, words)]

    fields = [Field(name, words(f"web.{name}"), "date", day or "") for name, day in (("first", first), ("last", last))]
    blocks = answered(Form("/lenses", words("web.open"), fields, "get"), words, cards)
    return context.page(
        "retros", words("web.lenses"), [_tabs(words, "/lenses"), Panel("", blocks)], status=status_of(blocks)
    )


@get("/prescriptions", sync_to_thread=True)
def prescriptions_page(context: Context) -> Page:
    words = context.words
    items = all_prescriptions(context.desk)[::-1]
    groups: dict[str, list[Widget]] = {"web.proposed": [], "web.active": [], "web.ended": []}
    for item in items:
        group = {"PROPOSED": "web.proposed", "ACTIVE": "web.active"}.get(item.state, "web.ended")
        groups[group].append(prescription_widget(item, words, cases=None))
    panels = [
        _tabs(words, "/prescriptions"),
        Panel("", [Paragraph(words("web.prescriptions_note" if items else "web.no_prescriptions"))]),
        *(Panel(words(key), cards, folded=key == "web.ended") for key, cards in groups.items()),
    ]
    return context.page("retros", words("prescription.title"), panels)


PAGES = [retros_page, lenses_page, prescriptions_page]
