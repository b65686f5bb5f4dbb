"""The handler of a sync that the schedule or the web desk asks for. It belongs to no run."""

import logging

from bokgi.domain.errors import BokgiError
from bokgi.lib.bus.delivery import describe_error
from bokgi.lib.desk import Desk
from bokgi.lib.records.sync_results import find_sync_result, store_sync_result
from bokgi.lib.store.outage import StoreUnavailable
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import Message
from bokgi_contracts.schedule.events import SyncEnded, SyncTrigger

log = logging.getLogger(__name__)


def sync(trigger: SyncTrigger, desk: Desk) -> list[Message]:
    """Runs the sync, unless it has ended before, and stores how it ended.

    The request is sent again and again until its ending is in the journal, so even a crash must leave one.
    """
    if find_sync_result(desk.journal, trigger):
        return []
    try:
        failures = _sync_and_list_failures(trigger, desk)
    except StoreUnavailable:
        raise
    except BokgiError as error:
        failures = str(error)
    except Exception as error:
        log.exception("a sync failed", extra={"request_id": trigger.request_id})
        failures = describe_error(error)
    problem = Reason("schedule.sync_incomplete", {"lacks": failures}) if failures else None
    store_sync_result(desk.journal, SyncEnded(id=trigger.id, at=desk.clock(), problem=problem))
    return []


def _sync_and_list_failures(trigger: SyncTrigger, desk: Desk) -> str:
    """Runs the sync, and returns what could not be fetched as one line, which is empty if nothing failed.

    That no vendor has a lesser kind today is left to the reports that lack it.
    """
    from bokgi.collector.sync.kinds import ESSENTIAL_KINDS
    from bokgi.collector.sync.outcome import EMPTY
    from bokgi.collector.sync.runner import kinds_named
    from bokgi.collector.sync.watched_stocks import sync_watched

    report = sync_watched(desk, kinds_named(trigger.kinds), None, ())
    return "; ".join(
        f"{kind.kind} ({', '.join(map(str, kind.failures[:2])) or kind.lacking})"
        for kind in report.kinds
        if kind.state in ("incomplete", "failed")
        if kind.kind in ESSENTIAL_KINDS or any(failure.problem != EMPTY for failure in kind.failures)
    )
