"""The forms that start a run."""

from typing import Any

from litestar.response import Redirect

from bokgi.app.submit import judge_for
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.teams import team_files
from bokgi.web.commands import start_run
from bokgi.web.request_context import RequestContext
from bokgi.web.widgets import Field, Form, address
from bokgi_contracts.core.kind import RunTrigger


def _cost_note(context: RequestContext) -> str:
    """Returns who would judge a run started now, and what the model may cost."""
    if judge_for(context.desk) == "rules":
        return context.words("web.by_rules")
    return context.words("web.by_model", usd=context.desk.settings.budget_run_usd)


def strategy_field(context: RequestContext, chosen: str | None = None) -> Field:
    names = [(name, name) for name in context.desk.strategies.names_with_picks()]
    return Field("strategy", context.words("web.strategy"), value=chosen or daily_strategy(context.desk), options=names)


def date_form(context: RequestContext, date: object = None) -> Form:
    """Returns the form that runs a discovery, a brief or a retrospective for a date."""
    words = context.words
    jobs = [(name, words(f"web.{name}")) for name in ("discovery", "morning", "close", "plan", "evening", "week")]
    fields = [
        Field("date", words("web.date"), "date", str(date or context.desk.session(None))),
        Field("job", words("web.job"), options=jobs),
        strategy_field(context),
    ]
    return Form("/days", words("web.run"), fields, note=_cost_note(context))


def research_form(context: RequestContext, stock: str, date: object = None) -> Form:
    teams = [(name, name) for name in team_files(context.desk.settings)]
    fields = [
        Field("stock", "", "hidden", stock),
        Field("date", "", "hidden", str(date or "")),
        Field("team", context.words("web.team"), value="quick", options=teams),
    ]
    return Form("/stocks", context.words("web.start_research"), fields, note=_cost_note(context))


def start_and_redirect(trigger: RunTrigger[Any], context: RequestContext) -> Redirect:
    """Starts the run, and redirects to the page that shows its progress."""
    run_id, work = start_run(trigger, context)
    return Redirect(address("runs", run_id), status_code=303, background=work)
