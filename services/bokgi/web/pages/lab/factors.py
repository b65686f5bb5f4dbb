"""Testing whether a formula predicts returns, and the studies that have been saved."""

from litestar import get

from bokgi.app.backtests import saved_name
from bokgi.app.factors import latest_factor_studies, read_factor_study, run_factor_study
from bokgi.app.heavy_jobs import heavy_job
from bokgi.app.parsing import optional_span
from bokgi.lab.factor import FactorRequest
from bokgi.lab.factor_report import factor_report
from bokgi.lab.factor_results import FactorStudy
from bokgi.lib.reports.render.document import Bullets
from bokgi.web.actions import Done, action
from bokgi.web.forms import action_form
from bokgi.web.pages.lab.shared import LongText, conclusion_first, glossary_panels, tabs, whole_number
from bokgi.web.request_context import PAGE_SIZE, Context, Page, Part, RequestContext, Text
from bokgi.web.widgets import Buttons, Link, Links, Panel, address

EXAMPLES = {
    "value": "-pbr",
    "momentum": "lag(close, 20) / lag(close, 120) - 1",
    "reversal": "-(close / lag(close, 20))",
}


@get("/lab/factors", sync_to_thread=True)
def factors_page(
    context: Context, formula: LongText = None, where: LongText = None, size: Text = None, hold: Text = None
) -> Page:
    words = context.words
    examples = [Link(words(f"web.lab_factor_{key}"), "lab", "factors", formula=text) for key, text in EXAMPLES.items()]
    form = action_form(context, "factor", formula=formula, where=where, size=size, hold=hold)
    earlier = [
        Link(words("factor.title", formula=study.formula, first=study.first, last=study.last), "lab", "factors", name)
        for name, study in latest_factor_studies(context.desk, PAGE_SIZE).items()
    ]
    panels = [
        tabs(words, "factor"),
        Panel("", [Links(examples, context.here()), form]),
        Panel(words("web.lab_earlier_factors"), [Bullets(earlier)] if earlier else []),
        *glossary_panels(words),
    ]
    return context.page("lab", words("form.factor"), panels)


@get("/lab/factors/{name:str}", sync_to_thread=True)
def factor_page(context: Context, name: Part) -> Page:
    words = context.words
    study = read_factor_study(context.desk, name)
    report = factor_report(study, words)
    terms = {"formula": study.formula, "where": study.where, "size": study.size, "hold": study.hold}
    again = Buttons([Link(words("web.lab_change_factor"), "lab", "factors", **terms)])
    panels = [tabs(words, "factor"), *conclusion_first(report, words, again)]
    return context.page("lab", report.title, panels, kicker=report.kicker, footer=report.footer)


@action("lab", "factor")
def factor(
    context: RequestContext,
    formula: str,
    where: str | None = None,
    *,
    hold: str = "20",
    size: str | None = None,
    first: str | None = None,
    last: str | None = None,
    reveal: bool = False,
) -> Done:
    """Measures whether a formula predicts returns, which counts as a trial, and saves the study.

    It stops short of the history's latest fifth, unless `reveal` or a date asks for it.
    """
    stocks = whole_number(size, "--size") if size else None
    request = FactorRequest(formula, where, stocks, whole_number(hold, "--hold"), *optional_span(first, last), reveal)
    with heavy_job():
        study = run_factor_study(request, context.desk, context.words.language)
    return Done(context.words("web.lab_factor_tested"), address("lab", "factors", saved_name(study.reports)), study)


@get("/factors", sync_to_thread=True)
def factor_studies(context: Context) -> dict[str, FactorStudy]:
    """The latest 30 studies of factors that this host has saved, by name."""
    return latest_factor_studies(context.desk, PAGE_SIZE)


PAGES = [factors_page, factor_page]
OPERATIONS = [factor_studies]
