"""Any finished run's report, in the words and blocks of its files."""

from typing import Any

from litestar import Response, get
from litestar.response import Redirect

from bokgi.app.history import EDITIONS, Day, day_of, document_of, result_of
from bokgi.app.runs import find_run
from bokgi.app.studies import stock_query
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.reports.render.document import Notice
from bokgi.lib.text.words import Words
from bokgi.web.request_context import Context, Part, RequestContext
from bokgi.web.widgets import Headline, Link, Links, Panel, Widget, address
from bokgi_contracts.discovery.kind import DISCOVERY
from bokgi_contracts.discovery.results import Result
from bokgi_contracts.retro.results import Retro
from bokgi_contracts.study.results import Research


def preview(run: RunSummary, context: RequestContext) -> list[Widget]:
    """Returns a report's title and its opening, which holds the decision; for an open run, a link to its progress."""
    words = context.words
    report = result_of(context.desk, run)
    if report is None:
        return [Notice(words("web.still_running", run_id=run.run_id)), Links([_progress_link(run, words)])]
    document = document_of(context.desk, report, words)
    opening = [block for section in document.sections[:1] if not section.title for block in section.blocks]
    return [Headline(Link(document.title, "reports", run.run_id), document.kicker), *opening]


def day_links(day: Day, words: Words) -> list[Link]:
    """Returns links to a day's reports, in the order in which they are written."""
    runs = {**day.briefs, "discovery": day.discovery, "plan": day.plan}
    order = (*EDITIONS[:-1], "discovery", "plan", EDITIONS[-1])
    links = []
    for name in order:
        if run := runs.get(name):
            links.append(Link(words(f"web.{name}"), "reports", run.run_id))
    return links


def _progress_link(run: RunSummary, words: Words) -> Link:
    return Link(words("web.to_run"), "runs", run.run_id)


@get("/reports/{run_id:str}", sync_to_thread=True)
def report_page(context: Context, run_id: Part) -> Response[Any]:
    desk = context.desk
    words = context.words
    run = find_run(desk, run_id).run
    report = result_of(desk, run)
    if report is None:
        return Redirect(address("runs", run_id), status_code=303)
    place = "history"
    links = []
    if isinstance(report, Research):
        place = "stocks"
        links = [Link(report.instrument.display_name, "stocks", stock_query(report.instrument))]
    elif isinstance(report, Retro):
        place = "retros"
    else:
        use_followed_strategy = run.kind != DISCOVERY.name or run.strategy not in desk.strategies.names()
        links = day_links(day_of(desk, None if use_followed_strategy else run.strategy, run.date), words)
    related = Panel("", [Links([*links, _progress_link(run, words)], address("reports", run_id))])
    date = run.date if isinstance(report, Result) else None
    return context.show(place, document_of(desk, report, words, charts=True), related, date=date)


PAGES = [report_page]
