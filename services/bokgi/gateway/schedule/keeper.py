"""Keeps the schedule, one look at a time. Any number of gateways may look at once: the journal decides.

Slots take turns, oldest first, because each run builds on those before it. Syncs go ahead, so that a backlog finds its
data. A slot that is resting between tries holds up nobody, and one that is about to miss its deadline waits for nobody.
"""

import datetime as dt
import logging

from bokgi.domain.calendar import DAY
from bokgi.gateway.schedule.progress import SlotProgress, due_slots, is_schedule_on
from bokgi.gateway.schedule.syncs import requested_sync
from bokgi.gateway.schedule.timetable import MINUTE, Slot
from bokgi.gateway.schedule.tries import Ending, advance, skip_reason
from bokgi.lib.desk import Desk
from bokgi.lib.records.schedule import record
from bokgi_contracts.core.common import Reason
from bokgi_contracts.schedule.events import TROUBLES, Fired, Outcome, Postponed, Settled, SyncTrigger

WAITS = tuple(minutes * MINUTE for minutes in (15, 30, 30, 60, 60, 120, 120))
# Before an open at 09:00 this is 08:10, and KRX's own API has the last session from 08:00.
LAST_CALL = 50 * MINUTE
URGENT = 20 * MINUTE
log = logging.getLogger(__name__)


def keep_schedule(desk: Desk) -> list[SyncTrigger]:
    """Keeps the schedule if it is on, and returns the syncs to send to the collector.

    While a sync that the user asked for is under way, it is the only one.
    """
    syncs = _advance_slots(desk) if is_schedule_on(desk) else []
    requested = requested_sync(desk)
    return [requested.trigger] if requested and requested.is_running else syncs


def _advance_slots(desk: Desk) -> list[SyncTrigger]:
    """Starts, advances and settles the slots that are due. Returns the syncs that they wait for."""
    syncs = []
    is_turn = True
    for state in sorted(due_slots(desk), key=lambda state: state.slot.job != "sync"):
        if state.settled:
            continue
        fired = state.running or _start_try(state, desk, is_turn=is_turn)
        if fired is None:
            continue
        step = advance(state.slot, fired, desk)
        if isinstance(step, Ending):
            _end_try(state, fired, step, desk)
        else:
            is_turn = False
            if step:
                syncs.append(step)
    return syncs


def _start_try(state: SlotProgress, desk: Desk, *, is_turn: bool) -> Fired | None:
    """Records and returns the slot's next try, which another gateway may have recorded first.

    Returns None if the slot must wait, or is settled here as skipped or missed.
    """
    slot = state.slot
    now = desk.clock()
    late = now >= slot.deadline
    # A retrospective has no seal to lose, and needs the whole week.
    urgent = slot.job != "retro" and slot.deadline - URGENT <= now < slot.deadline
    if (state.resting_until and now < state.resting_until) or not (is_turn or urgent):
        return None
    if why := skip_reason(slot, desk):
        _settle(slot, "SKIPPED", desk, problem=why)
    elif late and not (slot.catches_up and now - slot.due <= desk.settings.catch_up_days * DAY):
        _settle(slot, "MISSED", desk, problem=state.postponed.problem if state.postponed else None)
    else:
        number = state.fired.number + 1 if state.fired else 1
        fired = Fired(id=f"schedule-{slot.id}-{number}", at=now, slot=slot.id, number=number, late=late)
        stored = record(desk.journal, fired)
        if stored is fired:
            log.info("fired", extra={"slot": slot.id, "try": number, "late": late})
        return stored
    return None


def _end_try(state: SlotProgress, fired: Fired, ending: Ending, desk: Desk) -> None:
    """Settles the slot after a try has ended, or postpones it if it failed and can be tried again."""
    slot = state.slot
    now = desk.clock()
    if ending.problem is None:
        _settle(slot, "LATE" if ending.replayed else "DONE", desk, ending.run_id)
    elif until := next_try(slot, fired, ending.lacked_data, state.postponed, now):
        wait = Postponed(
            id=f"{fired.id}/postponed",
            at=now,
            slot=slot.id,
            number=fired.number,
            until=until,
            lacked_data=ending.lacked_data,
            problem=ending.problem,
        )
        record(desk.journal, wait)
    else:
        _settle(slot, "FAILED", desk, ending.run_id, ending.problem)


def next_try(
    slot: Slot, fired: Fired, lacked_data: bool, before: Postponed | None, now: dt.datetime
) -> dt.datetime | None:
    """Returns when to try a slot again after a failed try, or None to give up.

    Missing data is waited for until the deadline. Anything else gets one more try.
    """
    if now >= slot.deadline:
        if slot.catches_up and not fired.late:
            # It was cut off by downtime.
            return now
        return now + WAITS[0] if slot.catches_up and fired.number == 1 else None
    last_call = slot.deadline - LAST_CALL
    if not lacked_data:
        until = now + WAITS[0] if before is None or before.lacked_data else slot.deadline
    elif now < last_call:
        until = min(now + WAITS[fired.number - 1], last_call) if fired.number <= len(WAITS) else last_call
    else:
        until = now + WAITS[0]
    return until if until < slot.deadline else None


def _settle(slot: Slot, outcome: Outcome, desk: Desk, run_id: str | None = None, problem: Reason | None = None) -> None:
    """Records the slot's final outcome, unless another gateway has done so."""
    entry = Settled(id=slot.id, at=desk.clock(), slot=slot.id, outcome=outcome, run_id=run_id, problem=problem)
    if record(desk.journal, entry) is entry:
        level = logging.WARNING if outcome in TROUBLES else logging.INFO
        log.log(level, "settled", extra={"slot": slot.id, "outcome": outcome, "run_id": run_id})
