"""The collector's routes: every run begins here, and leaves with a version of the lake to read."""

from bokgi.collector.plans.data_plan import may_fetch, plan_of
from bokgi.lib.bus.delivery import Route, lazily
from bokgi.lib.desk import Desk
from bokgi.lib.records.lake_users import note_journal
from bokgi_contracts.core.messages import RunEvent
from bokgi_contracts.discovery.events import HalfHoursRequested, RecordsMeasured
from bokgi_contracts.kinds import KINDS
from bokgi_contracts.schedule.events import SyncTrigger

DISCOVERY_PLAN = "bokgi.collector.plans.discover"


def check_data(event: RunEvent, desk: Desk) -> list[RunEvent]:
    """Asks for a download if the lake lacks something that the run needs, and otherwise lets the run go on."""
    note_journal(desk)
    run = desk.journal.run(event.run_id)
    plan = plan_of(run.kind)
    if may_fetch(run, desk) and not plan.is_covered(run, desk):
        return [KINDS[run.kind].download(run_id=run.id)]
    return [plan.next_event(run, None, desk)]


def download(event: RunEvent, desk: Desk) -> list[RunEvent]:
    """Fetches what the run's plan needs, and returns the event that lets the run go on."""
    run = desk.journal.run(event.run_id)
    plan = plan_of(run.kind)
    return [plan.next_event(run, plan.fetch(run, desk), desk)]


# Briefs and retrospectives share their first two messages.
_HANDLERS = {kind.started: check_data for kind in KINDS.values()} | {kind.download: download for kind in KINDS.values()}
ROUTES = [
    *(Route("collector", message, handler) for message, handler in _HANDLERS.items()),
    Route("collector", RecordsMeasured, lazily(DISCOVERY_PLAN, "pin_measured_data")),
    Route("collector", HalfHoursRequested, lazily(DISCOVERY_PLAN, "fetch_half_hours")),
    Route("collector", SyncTrigger, lazily("bokgi.collector.sync.scheduled", "sync")),
]
