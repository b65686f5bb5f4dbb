"""The sync that is under way or ended last, whether the user or the schedule asked for it."""

import datetime as dt
from dataclasses import dataclass

from bokgi.gateway.schedule.progress import is_schedule_on
from bokgi.lib.desk import Desk
from bokgi.lib.records.schedule import SCHEDULE
from bokgi.lib.records.sync_requests import latest_sync_request, store_sync_request
from bokgi.lib.records.sync_results import find_sync_result
from bokgi_contracts.core.common import Reason
from bokgi_contracts.schedule.events import Fired, SyncTrigger


@dataclass(frozen=True)
class SyncState:
    trigger: SyncTrigger
    began_at: dt.datetime
    is_running: bool
    problem: Reason | None = None


def requested_sync(desk: Desk) -> SyncState | None:
    """Returns the last sync that the user asked for."""
    request = latest_sync_request(desk.journal)
    return _state(request.trigger, request.at, desk) if request else None


def latest_sync(desk: Desk) -> SyncState | None:
    """Returns the sync that is under way, or else the one that began last."""
    states = filter(None, (requested_sync(desk), _scheduled_sync(desk)))
    return max(states, key=lambda state: (state.is_running, state.began_at), default=None)


def request_sync(desk: Desk) -> bool:
    """Asks for a sync, which the keeper sends at its next look. Returns False if one is under way already."""
    before = latest_sync_request(desk.journal)
    latest = latest_sync(desk)
    return not (latest and latest.is_running) and store_sync_request(desk.journal, before)


def _scheduled_sync(desk: Desk) -> SyncState | None:
    """Returns the schedule's last sync, unless it was cut off and the schedule is no longer kept."""
    tries = [entry for entry in SCHEDULE.read(desk.journal) if isinstance(entry, Fired)]
    fired = next((entry for entry in reversed(tries) if entry.slot.startswith("sync-")), None)
    if fired is None:
        return None
    state = _state(SyncTrigger(request_id=fired.id), fired.at, desk)
    return None if state.is_running and not is_schedule_on(desk) else state


def _state(trigger: SyncTrigger, began_at: dt.datetime, desk: Desk) -> SyncState:
    if ended := find_sync_result(desk.journal, trigger):
        return SyncState(trigger, began_at, is_running=False, problem=ended.problem)
    if desk.clock() >= began_at + dt.timedelta(seconds=desk.settings.sync_deadline_seconds):
        return SyncState(trigger, began_at, is_running=False, problem=Reason("schedule.no_collector"))
    return SyncState(trigger, began_at, is_running=True)
