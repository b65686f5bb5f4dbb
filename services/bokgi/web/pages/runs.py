"""Runs with their live progress, what they cost, and dead letters."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from litestar import Response, get
from litestar.response import Redirect
from msgspec.structs import replace

from bokgi.app.history import answered_runs
from bokgi.app.late_inputs import LateInputs, late_inputs
from bokgi.app.retry import begin_retry
from bokgi.app.runs import NotFound, all_dead_letters, find_run, find_runs
from bokgi.domain.calendar import SEOUL
from bokgi.lib.records.run_history import NO_ANSWER, OPEN, RunDetail, RunSummary
from bokgi.lib.reports.costs import costs_page, costs_since
from bokgi.lib.reports.render.document import Block, Card, Facts, Paragraph, Table
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.reports.runs import COST, TIMING
from bokgi.lib.text.words import Words
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_button
from bokgi.web.pages.reports import preview
from bokgi.web.pages.run_names import agent_name, run_name, stage_name, status_word
from bokgi.web.pages.starting import again_link, started
from bokgi.web.request_context import PAGE_SIZE, Context, Offset, Page, Part, RequestContext, Text
from bokgi.web.widgets import Buttons, Link, Links, Panel, Pending, Widget, Working, address
from bokgi_contracts.plan.kind import PLAN

BODY_SHOWN = 200


def _when(instant: dt.datetime) -> str:
    return f"{instant.astimezone(SEOUL):%m-%d %H:%M}"


def linked_runs(runs: Sequence[RunSummary], context: RequestContext) -> Table:
    """Returns the table of runs, with each name linked to the run's page."""
    words = context.words
    rows = [
        (Link(run_name(run, context), "runs", run.run_id), status_word(run.status, words), _when(run.started_at))
        for run in runs
    ]
    return Table([words(key) for key in ("web.run", "column.status", "column.started")], rows)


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
    found = find_runs(context.desk, status=NO_ANSWER if status == "FAILED" else status, limit=PAGE_SIZE, offset=offset)
    runs = found.runs
    running = sum(run.status == OPEN for run in runs)
    blocks: list[Widget] = [Working(words("web.running", count=running))] if running else []
    blocks.append(linked_runs(runs, context) if runs else Paragraph(words("web.no_runs")))
    if found.more:
        blocks.append(Links([Link(words("web.older"), "runs", status=status, offset=offset + PAGE_SIZE)]))
    return context.page("runs", words("web.runs"), [_tabs(words, address("runs", status=status)), Panel("", blocks)])


def _answer_page(run: RunSummary, context: RequestContext) -> str:
    """Returns the address of what the run was started for. Today shows only the latest session's plan."""
    is_todays_plan = run.kind == PLAN.name and run.date >= context.desk.session(None)
    return address() if is_todays_plan else address("reports", run.run_id)


def _outcome(detail: RunDetail, context: RequestContext) -> Iterator[Widget]:
    """Yields how far the run has come, or its report's opening, with a way to try again if it has no answer."""
    words = context.words
    run = detail.run
    if run.status == OPEN:
        waiting = [stage_name(stage.name, words) for stage in detail.stages if stage.unhandled]
        yield Working(words("web.progress", done=len(detail.stages) - len(waiting), stages=", ".join(waiting)))
        return
    yield from preview(run, context)
    if answered_runs([run]):
        yield Buttons([Link(words("web.full_report"), "reports", run.run_id)])
    elif not detail.dead_letters:
        yield Buttons([again_link(run, words)])


def _stage_blocks(detail: RunDetail, words: Words) -> Iterator[Widget]:
    """Yields the run's time and cost, each stage's time, and what each agent spent."""
    run = detail.run
    figures = {
        "column.started": _when(run.started_at),
        "column.seconds": words.format_field(run.seconds, TIMING["seconds"]),
        "column.calls": f"{run.spend.calls:,}",
        "web.costs": words.format_field(run.spend.usd, "usd"),
    }
    yield Facts([(words(key), value) for key, value in figures.items()])
    names = [stage_name(stage.name, words) for stage in detail.stages]
    yield table_of(detail.stages, {"stage": "", **TIMING}, words, stage=names)
    if spends := detail.spend_by_agent:
        columns = {"agent": "", "input_tokens": ",", "output_tokens": ",", **COST}
        yield table_of(list(spends.values()), columns, words, agent=[agent_name(name, words) for name in spends])


@get("/runs/{run_id:str}", sync_to_thread=True)
def run_page(context: Context, run_id: Part, wait: Text = None) -> Response[Any]:
    """With `wait`, the page gives way to the run's answer as soon as there is one."""
    words = context.words
    detail = find_run(context.desk, run_id)
    run = detail.run
    if wait and answered_runs([run]):
        return Redirect(_answer_page(run, context), status_code=303)
    name = run_name(run, context)
    if not detail.stages:
        queued = Panel("", [Working(words("operations.queued"))])
        return context.page("runs", name, [queued], kicker=words("operations.queued_title"))
    panels = [
        Panel("", list(_outcome(detail, context))),
        Panel(words("web.dead_letters"), _letter_widgets(context, detail)),
        Panel(words("web.to_run"), list(_stage_blocks(detail, words)), folded=run.status != OPEN),
    ]
    return context.page("runs", name, panels, kicker=status_word(run.status, words))


@get("/costs", sync_to_thread=True)
def model_costs_page(context: Context) -> Page:
    words = context.words
    document = costs_page(costs_since(dt.date.min, context.desk), words)

    def worded(header: str, cell: str) -> str:
        if header == words("column.agent"):
            return agent_name(cell, words)
        if header == words("column.run"):
            # A call that no run made, such as an evaluation's, has a label in place of an id.
            with suppress(NotFound):
                return Link(run_name(find_run(context.desk, cell).run, context), "runs", cell)
        return cell

    def with_names(block: Block) -> Block:
        if not isinstance(block, Table):
            return block
        return replace(block, rows=[list(map(worded, block.headers, row)) for row in block.rows])

    sections = [replace(section, blocks=list(map(with_names, section.blocks))) for section in document.sections]
    return context.show("runs", replace(document, sections=sections), _tabs(words, "/costs"))


def _letter_widgets(context: RequestContext, detail: RunDetail | None = None) -> list[Widget]:
    """Returns a card with a retry button for each dead letter of this run, or without one for the latest of all."""
    words = context.words
    shown = detail.dead_letters if detail else all_dead_letters(context.desk)[::-1][:PAGE_SIZE]
    widgets: list[Widget] = []
    for letter in shown:
        lines = [words("web.letter_cause", cause=letter.error.partition("\n")[0])]
        if letter.run_id:
            title: str = Link(run_name(find_run(context.desk, letter.run_id).run, context), "runs", letter.run_id)
        else:
            title = words("web.letter", seq=letter.seq)
            lines.append(words("web.letter_body", body=letter.body[:BODY_SHOWN]))
        retry = action_button(words, "retry_letter", letter=letter.seq)
        widgets.append(Pending(Card(title, _when(letter.parked_at), "bad", lines), [retry]))
    return widgets


@get("/deadletters", sync_to_thread=True)
def dead_letters_page(context: Context) -> Page:
    words = context.words
    count = len(all_dead_letters(context.desk))
    note = words("web.letters_note", count=count, shown=PAGE_SIZE) if count else words("web.no_letters")
    blocks: list[Widget] = [Paragraph(note), *_letter_widgets(context)]
    return context.page("runs", words("web.dead_letters"), [_tabs(words, "/deadletters"), Panel("", blocks)])


@action("runs", "deadletters retry")
def retry_letter(context: RequestContext, letter: int) -> Done:
    """Handles a dead letter again. If it has a run, that starts its next attempt, whose id is the result."""
    if trigger := begin_retry(letter, context.desk):
        return started(trigger, context)
    return Done(context.words("operations.handled", seq=letter), address("deadletters"))


@get("/runs/{run_id:str}/late", sync_to_thread=True)
def written_since(context: Context, run_id: Part) -> LateInputs:
    """What a brief, a plan or a retrospective was written without, and the desk has since got."""
    return late_inputs(context.desk, find_run(context.desk, run_id).run)


PAGES = [runs_page, run_page, model_costs_page, dead_letters_page]
OPERATIONS = [written_since]
