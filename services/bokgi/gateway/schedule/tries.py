"""One try at a slot. Each step can be repeated by any gateway, because its request's id derives from the slot."""

import datetime as dt
import logging
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BokgiError
from bokgi.gateway.intake import accept
from bokgi.gateway.schedule.timetable import Slot
from bokgi.lib.bus.delivery import describe_error
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.briefs import WEEK, official_runs
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.model_book import model_book
from bokgi.lib.records.plans import DAILY
from bokgi.lib.records.schedule import record
from bokgi.lib.records.sync_results import find_sync_result
from bokgi.lib.store.outage import StoreUnavailable
from bokgi_contracts.account.book import PaperPlan, SessionDone
from bokgi_contracts.brief.events import BriefPublished, BriefTrigger
from bokgi_contracts.brief.results import Edition
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.core.runs import ANSWERS
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanPublished, PlanTrigger
from bokgi_contracts.retro.events import RetroPublished, RetroTrigger
from bokgi_contracts.schedule.events import Fired, SyncTrigger

DECISIVE_KINDS = ("listing", "bars", "indices", "macro")
# What the runs of these jobs have in place of a strategy. A brief has its edition.
EDITIONS = {"retro": WEEK, "plan": DAILY}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    """How a try ended. Without a `problem`, it succeeded."""

    problem: Reason | None = None
    run_id: str | None = None
    lacked_data: bool = False
    replayed: bool = False


def skip_reason(slot: Slot, desk: Desk) -> Reason | None:
    """Returns why the slot has nothing to do, or None if it should be tried."""
    journal = desk.journal
    if slot.job == "sync":
        return Reason("schedule.offline") if desk.settings.offline else None
    if slot.job == "paper":
        plans = (entry for entry in entries_of(journal, "paper") if isinstance(entry, PaperPlan))
        return None if any(plan.date <= slot.date for plan in plans) else Reason("schedule.no_paper")
    if desk.clock() < slot.deadline or not slot.catches_up:
        return None
    # A replay by rules would take the place of one that the user has asked for.
    if slot.job == "discover":
        answered = bool(model_book(journal, daily_strategy(desk), before=slot.date + DAY, since=slot.date))
    else:
        answered = bool(official_runs(journal, EDITIONS.get(slot.job, slot.job), slot.date, slot.date))
    return Reason("schedule.answered") if answered else None


def advance(slot: Slot, fired: Fired, desk: Desk) -> Ending | SyncTrigger | None:
    """Takes the try's next step. Returns how it ended, or the sync that it waits for, or None while its run is open."""
    if slot.job == "paper":
        return _check_paper(slot, desk)
    if slot.job == "sync":
        return _await_sync(SyncTrigger(request_id=fired.id), fired, desk)
    if run_id := desk.journal.run_for(fired.id):
        return _run_ending(run_id, fired, desk)
    if slot.job == "discover" and fired.number > 1 and not desk.settings.offline:
        # A discovery does not ask again for what the vendors lacked after its cut-off. A sync does.
        waited_for = _await_sync(SyncTrigger(request_id=fired.id, kinds=DECISIVE_KINDS), fired, desk)
        if isinstance(waited_for, SyncTrigger):
            return waited_for
    try:
        # Slots take turns already, so it does not queue behind a backlog. The sweeper hands it to the services.
        run_id = accept(_trigger(slot, fired, desk), desk)
    except StoreUnavailable:
        raise
    except Exception as error:
        # One slot that cannot start must not hold up those behind it.
        log.exception("a scheduled run was refused", extra={"slot": slot.id})
        cause = str(error) if isinstance(error, BokgiError) else describe_error(error)
        return Ending(Reason("schedule.refused", {"error": cause}))
    return _run_ending(run_id, fired, desk)


def _trigger(slot: Slot, fired: Fired, desk: Desk) -> RunTrigger[Any]:
    """Returns the request for the slot's run."""
    judge: Literal["rules"] | None = "rules" if fired.late else None
    if slot.job == "discover":
        return Trigger(request_id=fired.id, date=slot.date, judge=judge, strategy=daily_strategy(desk))
    if slot.job == "plan":
        return PlanTrigger(request_id=fired.id, date=slot.date, judge="rules")
    if slot.job == "retro":
        return RetroTrigger(request_id=fired.id, date=slot.date, judge=judge)
    edition: Edition = msgspec.convert(slot.job, Edition)
    at = slot.due.time() if edition == "intraday" else None
    return BriefTrigger(request_id=fired.id, date=slot.date, judge=judge, edition=edition, at=at)


def _run_ending(run_id: str, fired: Fired, desk: Desk) -> Ending | None:
    """Returns how the try's run ended, or None while it is open."""
    run = desk.journal.run(run_id)
    if run.kind == "discover":
        if (found := discovery_result(desk.journal, run_id)) is None:
            return None
        problem = None if found.status in ANSWERS else found.problem or Reason("schedule.undecided")
        return Ending(problem, run_id, found.status == "DATA_UNAVAILABLE", not found.sealed)
    published = desk.journal.published(run_id)
    if not isinstance(published, BriefPublished | PlanPublished | RetroPublished):
        return None
    result = published.result
    problem = result.message.reasons[0] if result.message else None
    replayed = fired.late if isinstance(published, RetroPublished) else not published.is_sealed
    return Ending(problem, run_id, result.status == "DATA_UNAVAILABLE", replayed)


def _await_sync(trigger: SyncTrigger, fired: Fired, desk: Desk) -> Ending | SyncTrigger:
    """Returns how the sync ended, and copies that into the schedule. While it is under way, returns its request."""
    if ended := find_sync_result(desk.journal, trigger):
        return Ending(record(desk.journal, ended).problem)
    if desk.clock() >= fired.at + dt.timedelta(seconds=desk.settings.sync_deadline_seconds):
        return Ending(Reason("schedule.no_collector"))
    return trigger


def _check_paper(slot: Slot, desk: Desk) -> Ending:
    """Checks that the paper account has worked the slot's session.

    The trader finds this work for itself, and would fail at it unnoticed.
    """
    entries = entries_of(desk.journal, "paper")
    worked = any(isinstance(entry, SessionDone) and entry.date >= slot.date for entry in entries)
    return Ending(None if worked else Reason("schedule.paper_behind", {"date": str(slot.date)}))
