"""History by date, and running one."""

from collections.abc import Iterator
from typing import Any

from litestar import Response, get
from litestar.response import Redirect
from msgspec.structs import replace

from bokgi.app.dates import optional_date
from bokgi.app.history import EDITIONS, Day, day_of, list_days, standing_beside
from bokgi.app.runs import find_runs
from bokgi.domain.calendar import parse_date
from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.reports.discovery.records import record_sentences
from bokgi.lib.reports.flags import flag_lines, flagged_name
from bokgi.lib.reports.render.document import Notice, Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_link, answered, cause_of, status_of
from bokgi.web.pages.reports import pick_link, preview
from bokgi.web.pages.run_names import status_word
from bokgi.web.pages.runs import linked_runs
from bokgi.web.pages.starting import date_forms
from bokgi.web.request_context import PAGE_SIZE, Context, Page, Part, RequestContext, Text
from bokgi.web.widgets import Field, Form, Headline, Link, Links, Panel, Widget, address
from bokgi_contracts.discovery.results import Decision


def decision_blocks(day: Day, context: RequestContext) -> list[Widget]:
    """Returns the day's own decision with its strategy's record, and links to the full report and to the picks."""
    words = context.words
    decision = day.decision
    if decision is None:
        return preview(day.discovery, context) if day.discovery else [Paragraph(words("web.not_run"))]
    strategy = decision.strategy
    if day.report:
        blocks = preview(day.report, context)
        more = pick_link(words("web.full_report"), day)
    else:
        blocks = list(_beside_blocks(day, decision, context))
        more = action_link(words, "discover", words("web.write_own_report"), date=day.date, strategy=strategy)
    stocks = (Link(pick.name, "stocks", pick.code, date=day.date, strategy=strategy) for pick in decision.picks)
    return [*blocks, Links([more, *stocks])]


def _beside_blocks(day: Day, decision: Decision, context: RequestContext) -> Iterator[Widget]:
    """Yields a decision that was made beside another strategy's run, and so has no report of its own."""
    words = context.words
    strategy = decision.strategy
    kicker = words("web.beside_kicker", strategy=strategy, record=_sealed_or_replayed(day.sealed, words))
    yield Headline(pick_link(f"{day.date}: {_outcome_text(day, words)}", day), kicker)
    yield from map(Notice, flag_lines(decision.picks, words))
    if own := standing_beside(context.desk, day):
        yield Notice(" ".join(record_sentences(strategy, own.backtest, own.sealed, own.caveat, words, own.outdated)))
    if decision.picks:
        yield Paragraph(words("web.held_for", count=decision.hold_sessions))
    yield Paragraph(words("web.decided_beside"))


def _outcome_text(day: Day, words: Words) -> str:
    """Returns the day's picks, or else how its discovery ended."""
    if day.decision and day.decision.picks:
        names = ", ".join(flagged_name(pick, words) for pick in day.decision.picks)
        return words("watch.names", names=names) if day.watch_only else names
    outcome = day.decision or day.discovery
    return status_word(outcome.status, words) if outcome else words("web.no_run")


def _sealed_or_replayed(sealed: bool, words: Words) -> str:
    return words("car.sealed" if sealed else "car.replayed")


def _report_cell(run: RunSummary | None, words: Words) -> str:
    """Returns a link to a brief or a plan that says whether it was sealed, or how it ended if it was not written."""
    if run is None:
        return ""
    text = _sealed_or_replayed(run.sealed, words) if run.status == "WRITTEN" else status_word(run.status, words)
    return Link(text, "reports", run.run_id)


def _history_table(days: list[Day], strategy: str | None, words: Words) -> Table:
    """Returns a row for each day. An edition that none of the days has gets no column."""
    editions = [edition for edition in EDITIONS if any(edition in day.briefs for day in days)]

    def row(day: Day) -> list[str]:
        call = _outcome_text(day, words)
        return [
            Link(str(day.date), "days", day.date, strategy=strategy),
            pick_link(call, day) if day.discovery else call,
            _sealed_or_replayed(day.sealed, words) if day.decision else "",
            _report_cell(day.plan, words),
            *(_report_cell(day.briefs.get(edition), words) for edition in editions),
        ]

    headers = [words(f"web.{name}") for name in ("date", "discovery", "record", "run_plan", *editions)]
    return Table(headers, list(map(row, days)))


def _date_picker(words: Words, date: str, strategy: str | None) -> Form:
    """Returns the form that opens a day's page."""
    fields = [Field("date", words("web.date"), "date", date, required=True)]
    if strategy:
        fields.append(Field("strategy", "", "hidden", strategy))
    return Form("/days", words("web.open_day"), fields, "get", quiet=True)


@get("/days", sync_to_thread=True)
def history_page(context: Context, strategy: Text = None, last: Text = None, date: Text = None) -> Response[Any]:
    if date:
        return Redirect(address("days", date, strategy=strategy), status_code=303)
    desk = context.desk
    words = context.words

    def history() -> list[Widget]:
        days = list_days(desk, strategy, optional_date(last), limit=PAGE_SIZE + 1)
        if not days:
            return [Paragraph(words("web.no_history"))]
        blocks: list[Widget] = [_history_table(days[:PAGE_SIZE], strategy, words), Paragraph(words("web.replay_note"))]
        if len(days) > PAGE_SIZE:
            blocks.append(Links([Link(words("web.older"), "days", last=days[PAGE_SIZE].date, strategy=strategy)]))
        return blocks

    books = [Link(name, "days", strategy=name) for name in desk.strategies.names_with_picks()]
    blocks = answered(_date_picker(words, str(desk.session(None)), strategy), words, history)
    panels = [
        Panel("", [Links(books, address("days", strategy=strategy or daily_strategy(desk)))]),
        Panel("", blocks),
    ]
    return context.page("history", words("web.history"), panels, status=status_of(blocks))


@get("/days/{date:str}", sync_to_thread=True)
def day_page(context: Context, date: Part, strategy: Text = None) -> Page:
    desk = context.desk
    words = context.words
    picker = _date_picker(words, date, strategy)
    try:
        day = day_of(desk, strategy, parse_date(date))
        runs = find_runs(desk, first=day.date, last=day.date, limit=PAGE_SIZE).runs
        calendar = desk.calendar()
        if not runs and not calendar.is_session(day.date):
            raise BadInput("web.market_closed", date=day.date, before=calendar.shift(day.date, -1))
    except (BokgiError, RunStop) as error:
        kept = replace(picker, problem=cause_of(error, words))
        return context.page("history", words("web.history"), [Panel("", [kept])], status=400)
    panels = [
        Panel(words("web.pick"), decision_blocks(day, context)),
        Panel(words("web.run_plan"), preview(day.plan, context) if day.plan else []),
        Panel(words("web.briefs"), [block for run in day.briefs.values() for block in preview(run, context)[:1]]),
        Panel(words("web.run_a_date"), date_forms(context, day.date, strategy), folded=bool(runs)),
        Panel(words("web.runs"), [linked_runs(runs, context)] if runs else [], folded=True),
        Panel("", [picker]),
    ]
    return context.page("history", str(day.date), panels, date=day.date)


PAGES = [history_page, day_page]
