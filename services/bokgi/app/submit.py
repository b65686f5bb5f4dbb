"""Asking for a run of any kind. The commands, the web desk, Python, replays and retries all come this way."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bokgi.app.wiring import ROUTES
from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.gateway.handlers import finished_result
from bokgi.gateway.intake import accept, first_attempt, mode_of
from bokgi.gateway.runs.policy import is_sealed
from bokgi.lib.bus import local
from bokgi.lib.bus.delivery import Route
from bokgi.lib.desk import Desk
from bokgi.lib.llm.access import has_model
from bokgi.lib.records.model_answers import has_answers
from bokgi_contracts.core.kind import R, RunAnswered, RunTrigger
from bokgi_contracts.core.runs import Judge, Run
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.study.events import ResearchTrigger


def submit(trigger: RunTrigger[R], desk: Desk, routes: Sequence[Route] = ROUTES) -> R:
    """Returns the run's result: from the services if BOKGI_NATS_URL is set, and otherwise from this process."""
    if desk.settings.nats_url is None:
        return run_here(trigger, desk, routes)
    result = send(trigger, desk, wait=True).result
    assert result is not None, "waiting ends with a result or an error"
    return result


def submit_without_model_calls(trigger: RunTrigger[R], desk: Desk) -> R:
    """Returns the last result that the desk's model gave for the trigger, and else that of a run by the rules.

    A run by the rules must not take the model's place. So it raises BokgiError if the day's pick is still to be sealed.
    """
    wanted = None
    # A stock that the lake does not know yet is no mistake. Whatever is one, the run by the rules will say.
    with suppress(BadInput, RunStop):
        wanted = first_attempt(trigger, desk)
    if wanted and wanted.judge != "rules":
        if run_id := _last_answered(wanted, desk):
            result: R = finished_result(run_id, desk)
            return result
        calendar = desk.calendar()
        if isinstance(trigger, Trigger) and is_sealed(wanted, calendar.opens_at(calendar.shift(wanted.date, 1)), desk):
            raise BokgiError("error.model_decides_first", date=wanted.date, judge=wanted.judge)
    return submit(replace(trigger, judge="rules"), desk)


def _last_answered(wanted: Run, desk: Desk) -> str | None:
    """Returns the id of the latest attempt at this run that ended with an answer, if any did."""
    latest = desk.journal.latest_attempt(wanted.key)
    for attempt in range(latest.attempt if latest else 0, 0, -1):
        run_id = replace(wanted, attempt=attempt).id
        published = desk.journal.published(run_id)
        if published and published.result.status not in ("FAILED", "DATA_UNAVAILABLE"):
            return run_id
    return None


def send(trigger: RunTrigger[R], desk: Desk, *, wait: bool) -> RunAnswered[R]:
    """Hands the trigger to the services on NATS, and returns their answer: with `wait`, once it has a result."""
    import asyncio

    from bokgi.lib.bus.nats_client import send_trigger

    # So that the services go by what the user has just edited here.
    desk.share_files()
    request = replace(trigger, offline=trigger.offline or desk.settings.offline)
    return asyncio.run(send_trigger(request, desk.settings, wait=wait))


def run_here(trigger: RunTrigger[R], desk: Desk, routes: Sequence[Route] = ROUTES) -> R:
    """Does the whole run in this process, and returns its result."""
    _prepare(trigger, desk)
    local.close_overdue_runs(desk, routes)
    run_id = accept(trigger, desk)
    local.finish(run_id, desk, routes)
    result: R = finished_result(run_id, desk, report=trigger.wants_report)
    return result


def open_run(trigger: RunTrigger[Any], desk: Desk) -> str:
    """Queues the trigger for a serving process, and returns the id of its run."""
    if desk.settings.nats_url is None:
        _prepare(trigger, desk)
    return accept(trigger, desk, queued=True)


def judge_for(desk: Desk, judge: Judge | None = None, *, offline: bool = False) -> Judge:
    """Returns who judges a request with these options."""
    return mode_of(Trigger(judge=judge, offline=offline), desk).judge


def require_model(judge: Judge, desk: Desk) -> None:
    """Raises BadInput if this judge asks a model, and there is neither one to ask nor a stored answer."""
    if judge != "rules" and not has_model(desk.settings) and not has_answers(desk.journal):
        raise BadInput("error.needs_key", judge=judge)


def _prepare(trigger: RunTrigger[Any], desk: Desk) -> None:
    """Does what only a process with every service can do in advance: finds a mistake, or a stock that is new."""
    mode = mode_of(trigger, desk)
    if isinstance(trigger, Trigger) and mode.judge != "rules":
        from bokgi.judge.definitions import check_setup

        check_setup(desk.settings)
    require_model(mode.judge, desk)
    if isinstance(trigger, ResearchTrigger) and trigger.fetch and mode.online:
        from bokgi.app.stock_lookup import look_up

        look_up(trigger.stock, desk)
