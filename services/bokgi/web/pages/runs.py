"""Runs with their live progress, what they cost, and dead letters."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

from litestar import get
from litestar.handlers import HTTPRouteHandler

from bokgi.app.runs import all_dead_letters, find_run, find_runs
from bokgi.lib.records.run_history import OPEN, RunSummary
from bokgi.lib.reports.costs import costs_page, costs_since
from bokgi.lib.reports.render.document import Paragraph, Table
from bokgi.lib.reports.runs import letter_card, runs_table, stage_blocks
from bokgi.lib.text.words import Words
from bokgi.web.pages.reports import preview
from bokgi.web.request_context import PAGE_SIZE, Context, Offset, Page, Part, Text
from bokgi.web.widgets import Link, Links, Panel, Widget, Working, address


def status_word(status: str, words: Words) -> str:
    return words(f"web.status_{status}")


def linked_runs(runs: Sequence[RunSummary], words: Words) -> Table:
    """Returns the table of runs, with each id linked to the run's page."""
    table = runs_table(runs, words)
    # The status comes first, because on a phone an id fills the width.
    rows = [(status_word(status, words), Link(name, "runs", name), *rest) for name, status, *rest in table.rows]
    return replace(table, headers=[table.headers[1], table.headers[0], *table.headers[2:]], rows=rows)


def _tabs(words: Words, current: str) -> Panel:
    links = [
        Link(words("web.all_runs"), "runs"),
        *(Link(status_word(status, words), "runs", status=status) for status in (OPEN, "FAILED")),
        Link(words("web.costs"), "costs"),
        Link(words("web.dead_letters"), "deadletters"),
    ]
    return Panel("", [Links(links, current)])


@get("/runs", sync_to_thread=True)
def runs_page(context: Context, status: Text = None, offset: Offset = 0) -> Page:
    words = context.words
    found = find_runs(context.desk, status=status, limit=PAGE_SIZE, offset=offset)
    runs = found.runs
    running = sum(run.status == OPEN for run in runs)
    blocks: list[Widget] = [Working(words("web.running", count=running))] if running else []
    blocks.append(linked_runs(runs, words) if runs else Paragraph(words("web.no_runs")))
    if found.more:
        blocks.append(Links([Link(words("web.older"), "runs", status=status, offset=offset + PAGE_SIZE)]))
    return context.page("runs", words("web.runs"), [_tabs(words, address("runs", status=status)), Panel("", blocks)])


@get("/runs/{run_id:str}", sync_to_thread=True)
def run_page(context: Context, run_id: Part) -> Page:
    words = context.words
    detail = find_run(context.desk, run_id)
    run = detail.run
    if not detail.stages:
        queued = Panel("", [Working(words("operations.queued"))])
        return context.page("runs", words("operations.queued_title"), [queued], kicker=run_id)
    waiting = [stage.name for stage in detail.stages if stage.unhandled]
    outcome: list[Widget]
    if run.status == OPEN:
        outcome = [Working(words("web.progress", done=len(detail.stages) - len(waiting), stages=", ".join(waiting)))]
    else:
        outcome = [*preview(run, context), Links([Link(words("web.full_report"), "reports", run_id)])]
    stages = Panel(words("web.stages"), [linked_runs([run], words), *stage_blocks(detail, words)])
    return context.page("runs", status_word(run.status, words), [Panel("", outcome), stages], kicker=run_id)


@get("/costs", sync_to_thread=True)
def model_costs_page(context: Context) -> Page:
    return context.show(
        "runs", costs_page(costs_since(dt.date.min, context.desk), context.words), _tabs(context.words, "/costs")
    )


@get("/deadletters", sync_to_thread=True)
def dead_letters_page(context: Context) -> Page:
    words = context.words
    letters = all_dead_letters(context.desk)[::-1]
    note = words("web.letters_note", count=len(letters), shown=PAGE_SIZE) if letters else words("web.no_letters")
    blocks: list[Widget] = [Paragraph(note)]
    for letter in letters[:PAGE_SIZE]:
        card = letter_card(letter)
        blocks.append(replace(card, title=Link(card.title, "runs", letter.run_id)) if letter.run_id else card)
    return context.page("runs", words("web.dead_letters"), [_tabs(words, "/deadletters"), Panel("", blocks)])


PAGES = [runs_page, run_page, model_costs_page, dead_letters_page]
OPERATIONS: list[HTTPRouteHandler] = []
