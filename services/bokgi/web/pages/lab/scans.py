"""Scanning the market with formulas, and what a formula can name."""

from collections.abc import Iterator
from contextlib import suppress

from litestar import get
from msgspec.structs import asdict, replace

from bokgi.app import scans
from bokgi.app.parsing import optional_date
from bokgi.app.views.formulas import scan_blocks, vocabulary_blocks
from bokgi.domain.errors import BadInput
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.parser import parse_formula
from bokgi.lab.scan import Scan, Screen, Vocabulary, scan, vocabulary
from bokgi.lib.reports.render.document import Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_link, answered
from bokgi.web.pages.lab.shared import LongText, glossary_panels, tabs, whole_number
from bokgi.web.request_context import Context, Page, RequestContext, Text
from bokgi.web.widgets import Buttons, Field, Form, Link, Links, Panel, Widget, address

MOST_ROWS = 200


def _screen(context: RequestContext, name: str | None, where: str | None, rank: str | None, top: str | None) -> Screen:
    """Returns the saved scan or the default one, changed by the fields that are not blank."""
    count = whole_number(top, "--top") if top else None
    if count is not None and not 1 <= count <= MOST_ROWS:
        raise BadInput("error.lab_top", most=MOST_ROWS)
    return scans.screen_of(name, (where or "").strip() or None, (rank or "").strip() or None, count, context.desk)


def _form(words: Words, where: object, rank: object, top: object, date: object) -> Form:
    fields = [
        Field("where", words("label.where"), "formula", str(where or "")),
        Field("rank", words("label.rank"), "formula", str(rank or "")),
        Field("top", words("label.top"), value=str(top or ""), folded=True),
        Field("date", words("label.date"), "date", str(date or ""), folded=True),
    ]
    return Form(address("lab", "scan"), words("web.lab_run_scan"), fields, "get")


def _found_blocks(found: Scan, screen: Screen, words: Words) -> Iterator[Widget]:
    """Yields the scan with each stock linked, and what can be done with it."""
    yield Paragraph(words("scan.title", date=found.date))
    for block in scan_blocks(found, words):
        if isinstance(block, Table):
            pairs = zip(block.rows, found.rows, strict=True)
            rows = [(Link(row[1], "stocks", stock.code, date=found.date), *row[2:]) for row, stock in pairs]
            headers = [words(f"field_heading.{name}") if name in FIELDS else name for name in block.headers[1:]]
            yield replace(block, headers=headers, rows=rows, numeric=[one - 1 for one in block.numeric])
        else:
            yield block
    buttons = [action_link(words, "save_scan", **asdict(screen))]
    if screen.rank != Screen().rank:
        buttons.append(Link(words("web.lab_test_rank"), "lab", "factors", formula=screen.rank, where=screen.where))
    yield Buttons(buttons)


@get("/lab/scan", sync_to_thread=True)
def scan_page(
    context: Context,
    name: Text = None,
    where: LongText = None,
    rank: LongText = None,
    top: Text = None,
    date: Text = None,
) -> Page:
    words = context.words
    examples = [Link(saved, "lab", "scan", name=saved) for saved in scans.saved_names(context.desk)]
    examples += [
        Link(words(f"web.lab_example_{key}"), "lab", "scan", where=screen.where, rank=screen.rank)
        for key, screen in scans.EXAMPLES.items()
    ]
    form = _form(words, where, rank, top, date)
    if name and not (where or rank or top):
        # A saved scan that cannot be read is reported below, when it is run.
        with suppress(BadInput):
            form = _form(words, date=date, **asdict(_screen(context, name, None, None, None)))

    def answer() -> list[Widget]:
        if all(given is None for given in (name, where, rank, top, date)):
            return [Paragraph(words("web.lab_scan_help"))]
        screen = _screen(context, name, where, rank, top)
        return list(_found_blocks(scan(screen, optional_date(date or None), context.desk), screen, words))

    blocks = [Links(examples, context.here()), *answered(form, words, answer)]
    day = None
    with suppress(BadInput):
        day = optional_date(date or None)
    panels = [tabs(words, "scan"), Panel("", blocks), *glossary_panels(words)]
    return context.page("lab", words("web.lab_scan_title"), panels, date=day)


@get("/lab/fields", sync_to_thread=True)
def fields_page(context: Context) -> Page:
    words = context.words
    blocks = vocabulary_blocks(vocabulary(None, context.desk, words), words)
    return context.page("lab", words("scan.fields"), [tabs(words, "scan"), Panel("", blocks)])


@action("lab")
def save_scan(
    context: RequestContext,
    name: str,
    where: str | None = None,
    rank: str | None = None,
    *,
    top: str | None = None,
    overwrite: bool = False,
) -> Done:
    """Keeps a scan's formulas under a name."""
    screen = _screen(context, None, where, rank, top)
    parse_formula(screen.rank)
    if screen.where:
        parse_formula(screen.where, "condition")
    if name in scans.saved_names(context.desk) and not overwrite:
        raise BadInput("error.lab_scan_exists", name=name, label=context.words("label.save_scan_overwrite"))
    scans.save_screen(name, screen, context.desk, overwrite=overwrite)
    return Done(context.words("web.lab_scan_saved", name=name), address("lab", "scan", name=name), screen)


@get("/scan", sync_to_thread=True)
def market_scan(
    context: Context,
    name: Text = None,
    where: LongText = None,
    rank: LongText = None,
    top: Text = None,
    date: Text = None,
) -> Scan:
    """The `top` stocks by the formula `rank`, of those that meet `where`. `name` starts from a saved scan."""
    return scan(_screen(context, name, where, rank, top), optional_date(date), context.desk)


@get("/scans", sync_to_thread=True)
def saved_scans(context: Context) -> list[str]:
    """The names of the saved scans."""
    return scans.saved_names(context.desk)


@get("/fields", sync_to_thread=True)
def formula_fields(context: Context, date: Text = None) -> Vocabulary:
    """The fields and functions of formulas, with how much of the market has each field."""
    return vocabulary(optional_date(date), context.desk, context.words)


PAGES = [scan_page, fields_page]
OPERATIONS = [market_scan, saved_scans, formula_fields]
