"""Admits queued runs, keeps them moving, and ends the overdue ones. Any number of copies may sweep at once."""

import datetime as dt
from collections.abc import Sequence

from bokgi.lib.bus.delivery import Route, patience_seconds, stop_waiting
from bokgi.lib.desk import Desk
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import RunEnded, RunEvent
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import KINDS


def sweep(desk: Desk, routes: Sequence[Route]) -> list[RunEvent]:
    """Returns the events to publish, after ending overdue runs and admitting others. `routes` is every route."""
    settled = desk.clock() - dt.timedelta(seconds=desk.settings.sweep_seconds)
    events: list[RunEvent] = []
    for run in desk.journal.runs_under_way():
        if run.trial != desk.is_trial:
            # Its work goes by another clock than this process's, so it is only closed here.
            end_if_overdue(run, desk, routes)
            events += [event for event in desk.journal.unhandled(run.id) if isinstance(event, RunEnded)]
            continue
        events += _fall_back_for_the_silent(run, desk, routes)
        events += end_if_overdue(run, desk, routes) or desk.journal.unhandled(run.id, settled)
    return events + admit_queued(desk)


def admit_queued(desk: Desk) -> list[RunEvent]:
    """Admits as many queued runs as there is room for, and returns their first events."""
    return desk.journal.admit(desk.settings.runs_at_once, trial=desk.is_trial)


def _fall_back_for_the_silent(run: Run, desk: Desk, routes: Sequence[Route]) -> list[RunEvent]:
    """Stores and returns the fallback of each route that has one and has been silent for too long."""
    with_fallback = {route.takes: route for route in routes if route.fallback}
    seconds = patience_seconds(run, desk)
    outputs: list[RunEvent] = []
    for event in desk.journal.unhandled(run.id, desk.clock() - dt.timedelta(seconds=seconds)):
        if route := with_fallback.get(type(event)):
            outputs += stop_waiting(route, event, seconds, desk)
    return outputs


def is_overdue(run: Run, desk: Desk) -> bool:
    """Returns whether the run has passed its deadline, which a download extends by the time for a sync.

    The time in the queue does not count.
    """
    late = desk.real_time() - run.deadline - desk.journal.time_queued(run.id)
    if late < dt.timedelta():
        return False
    kind = KINDS[run.kind]
    downloads = any(desk.journal.event(run.id, event) for event in (kind.download, *kind.slow))
    return not downloads or late >= dt.timedelta(seconds=desk.settings.sync_deadline_seconds)


def end_if_overdue(run: Run, desk: Desk, routes: Sequence[Route]) -> list[RunEvent]:
    """Ends an overdue run as FAILED, naming the services that it waited for. Returns the ending, if it made one."""
    if not is_overdue(run, desk):
        return []
    waiting = {type(event) for event in desk.journal.unhandled(run.id)}
    silent = [route for route in routes if route.takes in waiting]
    missing = Reason(
        "problem.deadline",
        {
            "service": ", ".join(dict.fromkeys(route.service for route in silent)),
            "subject": ", ".join(route.takes.subject() for route in silent),
        },
    )
    ending = RunEnded(run_id=run.id, status="FAILED", problem=missing)
    return [ending] if desk.journal.end(ending) else []
