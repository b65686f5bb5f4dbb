"""The actions that start a run. The API has an operation of its own for each, which takes the whole trigger."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from bokgi.app.dates import optional_date
from bokgi.app.submit import judge_for
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.reports.render.document import Paragraph
from bokgi.lib.text.words import Words
from bokgi.web.actions import Done, action
from bokgi.web.commands import start_run, trigger_from
from bokgi.web.forms import action_form, action_link
from bokgi.web.request_context import RequestContext
from bokgi.web.widgets import Field, Form, Link, address
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.brief.results import Edition
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanTrigger
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.study.events import ResearchTrigger


def _cost_note(context: RequestContext) -> str:
    if judge_for(context.desk) == "rules":
        return context.words("web.by_rules")
    return context.words("web.by_model", usd=context.desk.settings.budget_run_usd)


def _about_cost(context: RequestContext, _values: Mapping[str, str]) -> list[Paragraph]:
    return [Paragraph(_cost_note(context))]


def started(trigger: RunTrigger[Any], context: RequestContext) -> Done:
    """Starts the run, and leads to the page that shows its progress and then its answer."""
    run_id, work = start_run(trigger, context)
    return Done(context.words("web.started"), address("runs", run_id, wait=1), run_id, work)


@action("history", "discover", about=_about_cost, in_api=False)
def discover(context: RequestContext, date: str | None = None, strategy: str | None = None) -> Done:
    """Starts a date's discovery, by default for the followed strategy."""
    fields = {"date": optional_date(date), "strategy": strategy or daily_strategy(context.desk)}
    return started(trigger_from(fields, Trigger), context)


@action("today", "plan", in_api=False)
def write_plan(context: RequestContext, date: str | None = None) -> Done:
    """Starts an evening's plan."""
    return started(PlanTrigger(date=optional_date(date), judge="rules"), context)


@action("retros", "retro week", about=_about_cost, in_api=False)
def review_week(context: RequestContext, date: str | None = None) -> Done:
    """Starts the retrospective of the week that the date is in."""
    return started(RetroTrigger(date=optional_date(date)), context)


@action("history", "brief", about=_about_cost, in_api=False)
def write_brief(context: RequestContext, edition: Edition = "morning", date: str | None = None) -> Done:
    """Starts a brief."""
    return started(BriefTrigger(date=optional_date(date), edition=edition), context)


@action("stocks", "research", about=_about_cost, in_api=False)
def research(context: RequestContext, stock: str, team: str = "quick", date: str | None = None) -> Done:
    """Starts a study of one stock."""
    return started(trigger_from({"stock": stock, "team": team, "date": optional_date(date)}, ResearchTrigger), context)


def with_cost(form: Form, context: RequestContext) -> Form:
    """Returns the form with a note of who would judge its run, and what the model may cost."""
    return replace(form, note=_cost_note(context))


def again_link(run: RunSummary, words: Words, label: str = "web.try_again") -> Link:
    """Returns a link to the form that would start the same run again."""
    forms: dict[str, tuple[str, dict[str, object]]] = {
        "discover": ("discover", {"strategy": run.strategy}),
        "brief": ("write_brief", {"edition": run.strategy}),
        "plan": ("write_plan", {}),
        "retro": ("review_week", {}),
        "research": ("research", {"stock": run.stock, "team": run.strategy}),
    }
    name, values = forms[run.kind]
    return action_link(words, name, words(label), date=run.date, **values)


def strategy_field(context: RequestContext, chosen: str | None = None) -> Field:
    names = [(name, name) for name in context.desk.strategies.names_with_picks()]
    return Field(
        "strategy", context.words("label.strategy"), value=chosen or daily_strategy(context.desk), options=names
    )


def date_forms(context: RequestContext, date: object, strategy: str | None) -> list[Form]:
    """Returns the form of each run that can be started for a date. A plan is always by the rules, and costs nothing."""
    fixed = ("date",)
    discovery = action_form(context, "discover", fixed, date=date, strategy=strategy or daily_strategy(context.desk))
    forms = [
        with_cost(discovery, context),
        with_cost(action_form(context, "write_brief", fixed, date=date), context),
        action_form(context, "write_plan", fixed, date=date),
        with_cost(action_form(context, "review_week", fixed, date=date), context),
    ]
    return [replace(form, quiet=True) for form in forms]
