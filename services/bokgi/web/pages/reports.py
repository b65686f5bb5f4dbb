"""Any finished run's report, in the words and blocks of its files: the answer first, and the detail folded."""

from collections.abc import Iterator, Sequence
from typing import Any

from litestar import Response, get
from litestar.response import Redirect

from bokgi.app.history import EDITIONS, Day, RunResult, day_of, document_of, result_of
from bokgi.app.late_inputs import late_inputs
from bokgi.app.learning import with_present_prescriptions
from bokgi.app.runs import find_run
from bokgi.app.studies import stock_query
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.reports.render.document import Notice, Paragraph, Section
from bokgi.lib.reports.retro.prescriptions import CASES_SHOWN, untreated_defect_cards
from bokgi.lib.reports.retro.summary import worst_defect_lines
from bokgi.lib.text.words import Words
from bokgi.web.pages.prescriptions import prescription_widget
from bokgi.web.pages.run_names import run_name, status_word
from bokgi.web.pages.starting import again_link
from bokgi.web.request_context import Context, Part, RequestContext
from bokgi.web.widgets import Buttons, Headline, Link, Links, Panel, Widget, address
from bokgi_contracts.brief.results import Brief
from bokgi_contracts.discovery.kind import DISCOVERY
from bokgi_contracts.discovery.results import Result
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.results import Retro
from bokgi_contracts.study.results import Research

# A brief has no opening: its first sections are the user's stocks, the market, and the signals or the flows.
OPEN_IN_A_BRIEF = 3


def preview(run: RunSummary, context: RequestContext) -> list[Widget]:
    """Returns a report's title and its opening, which holds the decision; for an open run, a link to its progress."""
    words = context.words
    report = result_of(context.desk, run)
    if report is None:
        return [Notice(words("web.still_running", run=run_name(run, context))), Links([_progress_link(run, words)])]
    document = document_of(context.desk, report, words)
    opening = [block for section in document.sections[:1] if not section.title for block in section.blocks]
    return [Headline(Link(document.title, "reports", run.run_id), document.kicker), *opening]


def pick_link(text: str, day: Day) -> Link:
    """Returns a link to the day's own pick: its report, or the day's page if it was made beside another strategy's."""
    if day.report:
        return Link(text, "reports", day.report.run_id)
    return Link(text, "days", day.date, strategy=day.decision.strategy if day.decision else None)


def day_links(day: Day, words: Words) -> list[Link]:
    """Returns links to a day's reports, in the order in which they are written."""
    runs = {**day.briefs, "discovery": day.discovery, "plan": day.plan}
    links = []
    for name in (*EDITIONS[:-1], "discovery", "plan", EDITIONS[-1]):
        if run := runs.get(name):
            label = words("web.run_plan" if name == "plan" else f"web.{name}")
            links.append(pick_link(label, day) if name == "discovery" else Link(label, "reports", run.run_id))
    return links


def _progress_link(run: RunSummary, words: Words) -> Link:
    return Link(words("web.to_run"), "runs", run.run_id)


def _late_blocks(run: RunSummary, context: RequestContext) -> Iterator[Widget]:
    """Yields a notice of what was written too late for this report, and the way to a report that has it."""
    words = context.words
    late = late_inputs(context.desk, run)
    if not late.run_ids:
        return
    names = (run_name(find_run(context.desk, run_id).run, context) for run_id in late.run_ids)
    yield Notice(words("web.written_since", runs="; ".join(names)))
    if late.newer_run_id:
        yield Buttons([Link(words("web.to_newer"), "reports", late.newer_run_id)])
    elif late.can_be_rewritten:
        yield Buttons([again_link(run, words, "web.write_again")])


def _retro_panels(retro: Retro, sections: Sequence[Section], words: Words) -> list[Panel]:
    """Returns the week's conclusions, its prescriptions with their buttons, and then the contents."""
    opening, *rest = sections
    conclusions = [*opening.blocks, *map(Paragraph, worst_defect_lines(retro, words))]
    waiting = [item for item in retro.prescriptions if item.state == "PROPOSED"]
    decided = [
        prescription_widget(item, words, CASES_SHOWN if item.week == retro.monday else 0)
        for item in retro.prescriptions
        if item not in waiting
    ]
    others: list[Widget] = [*decided, *untreated_defect_cards(retro, words)]
    if not waiting and not others:
        others = [Paragraph(words("prescription.none"))]
    title = words("week.prescriptions")
    return [
        Panel("", conclusions),
        Panel(
            words("web.waiting_prescriptions", count=len(waiting)),
            [prescription_widget(item, words) for item in waiting],
            folded=True,
        ),
        *(Panel(one.title, others if one.title == title else one.blocks, folded=True) for one in rest),
    ]


def _panels(report: RunResult, sections: Sequence[Section], words: Words) -> list[Panel]:
    """Returns the report's sections, of which only the answer and what bears on the user's money are unfolded."""
    if isinstance(report, Retro) and report.status == "WRITTEN":
        return _retro_panels(report, sections, words)
    shown = 1
    if isinstance(report, Plan):
        shown = len(sections)
    elif isinstance(report, Brief):
        shown = OPEN_IN_A_BRIEF
    always = ("", words("account.own"), words("report.charts"))
    answer = [one for index, one in enumerate(sections) if index < shown or one.title in always]
    detail = [Panel(one.title, one.blocks, folded=True) for one in sections if not any(one is seen for seen in answer)]
    contents = Panel(words("web.full_report"), [Paragraph(words("web.contents"))] if detail else [])
    return [*(Panel(one.title, one.blocks) for one in answer), contents, *detail]


@get("/reports/{run_id:str}", sync_to_thread=True)
def report_page(context: Context, run_id: Part) -> Response[Any]:
    desk = context.desk
    words = context.words
    run = find_run(desk, run_id).run
    report = result_of(desk, run)
    if report is None:
        return Redirect(address("runs", run_id, wait=1), status_code=303)
    place = "history"
    links = []
    if isinstance(report, Research):
        place = "stocks"
        links = [Link(report.instrument.display_name, "stocks", stock_query(report.instrument))]
    elif isinstance(report, Retro):
        place = "retros"
        report = with_present_prescriptions(desk, report)
    else:
        use_followed_strategy = run.kind != DISCOVERY.name or run.strategy not in desk.strategies.names()
        links = day_links(day_of(desk, None if use_followed_strategy else run.strategy, run.date), words)
    document = document_of(desk, report, words, charts=True)
    making = Link(words("web.making", status=status_word(run.status, words)), "runs", run_id)
    panels = [
        Panel("", [Links(links, address("reports", run_id))] if links else []),
        Panel("", list(_late_blocks(run, context))),
        *_panels(report, document.sections, words),
        Panel("", [Links([making])]),
    ]
    date = run.date if isinstance(report, Result) else None
    return context.page(place, document.title, panels, kicker=document.kicker, footer=document.footer, date=date)


PAGES = [report_page]
