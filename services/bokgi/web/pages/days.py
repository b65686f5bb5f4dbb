"""History by date, and running one."""

from litestar import get

from bokgi.app.dates import optional_date
from bokgi.app.history import Day, day_of, list_days
from bokgi.app.runs import find_runs
from bokgi.domain.calendar import parse_date
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.reports.flags import flag_lines, flagged_name
from bokgi.lib.reports.render.document import Notice, Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi.web.pages.reports import preview
from bokgi.web.pages.runs import linked_runs, status_word
from bokgi.web.pages.starting import date_form
from bokgi.web.request_context import PAGE_SIZE, Context, Page, Part, RequestContext, Text
from bokgi.web.widgets import Link, Links, Panel, Widget, address


def decision_blocks(day: Day, context: RequestContext) -> list[Widget]:
    """Returns the opening of the day's discovery report, with links to the rest and to its picks."""
    words = context.words
    if day.discovery is None:
        return [Paragraph(words("web.not_run"))]
    blocks = preview(day.discovery, context)
    if day.decision is None:
        return blocks
    strategy = day.decision.strategy
    if strategy != day.discovery.strategy:
        beside = words(
            "web.decided_beside", strategy=strategy, other=day.discovery.strategy, call=_outcome_text(day, words)
        )
        blocks[:0] = map(Notice, [beside, *flag_lines(day.decision.picks, words)])
    stocks = (Link(pick.name, "stocks", pick.code, date=day.date, strategy=strategy) for pick in day.decision.picks)
    return [*blocks, Links([Link(words("web.full_report"), "reports", day.discovery.run_id), *stocks])]


def _outcome_text(day: Day, words: Words) -> str:
    """Returns the day's picks, or else how its discovery ended."""
    if day.decision and day.decision.picks:
        names = ", ".join(flagged_name(pick, words) for pick in day.decision.picks)
        return words("watch.names", names=names) if day.watch_only else names
    outcome = day.decision or day.discovery
    return status_word(outcome.status, words) if outcome else words("web.no_run")


def _sealed_or_replayed(sealed: bool, words: Words) -> str:
    return words("car.sealed" if sealed else "car.replayed")


def _brief_cell(run: RunSummary | None, words: Words) -> str:
    """Returns a link to the brief that says whether it was sealed, or how it ended if it was not written."""
    if run is None:
        return ""
    text = _sealed_or_replayed(run.sealed, words) if run.status == "WRITTEN" else status_word(run.status, words)
    return Link(text, "reports", run.run_id)


def _history_row(day: Day, strategy: str | None, words: Words) -> list[str]:
    call = _outcome_text(day, words)
    briefs = [_brief_cell(day.briefs.get(edition), words) for edition in ("morning", "close", "evening")]
    return [
        Link(str(day.date), "days", day.date, strategy=strategy),
        Link(call, "reports", day.discovery.run_id) if day.discovery else call,
        _sealed_or_replayed(day.sealed, words) if day.decision else "",
        *briefs,
    ]


@get("/days", sync_to_thread=True)
def history_page(context: Context, strategy: Text = None, last: Text = None) -> Page:
    desk = context.desk
    words = context.words
    days = list_days(desk, strategy, optional_date(last), limit=PAGE_SIZE + 1)
    books = [Link(name, "days", strategy=name) for name in desk.strategies.names_with_picks()]
    blocks: list[Widget] = [Links(books, address("days", strategy=strategy or daily_strategy(desk)))]
    if days:
        headers = ["web.date", "web.discovery", "web.record", "web.morning", "web.close", "web.evening"]
        rows = [_history_row(day, strategy, words) for day in days[:PAGE_SIZE]]
        blocks += [Table([words(key) for key in headers], rows), Paragraph(words("web.replay_note"))]
        if len(days) > PAGE_SIZE:
            blocks.append(Links([Link(words("web.older"), "days", last=days[PAGE_SIZE].date, strategy=strategy)]))
    else:
        blocks.append(Paragraph(words("web.no_history")))
    panels = [Panel("", blocks), Panel(words("web.run_a_date"), [date_form(context)])]
    return context.page("history", words("web.history"), panels)


@get("/days/{date:str}", sync_to_thread=True)
def day_page(context: Context, date: Part, strategy: Text = None) -> Page:
    desk = context.desk
    words = context.words
    day = day_of(desk, strategy, parse_date(date))
    runs = find_runs(desk, first=day.date, last=day.date, limit=PAGE_SIZE).runs
    panels = [
        Panel(words("web.plan"), preview(day.plan, context) if day.plan else []),
        Panel(words("web.pick"), decision_blocks(day, context)),
        Panel(words("web.briefs"), [block for run in day.briefs.values() for block in preview(run, context)[:1]]),
        Panel(words("web.runs"), [linked_runs(runs, words)] if runs else []),
        Panel(words("web.run_a_date"), [date_form(context, day.date)]),
    ]
    return context.page("history", str(day.date), panels, date=day.date)


PAGES = [history_page, day_page]
