import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bokgi.domain.calendar import DAY, Calendar, SpecialHours
from bokgi.gateway.schedule.keeper import next_try
from bokgi.gateway.schedule.timetable import MINUTE, slots_between, slots_on
from bokgi_contracts.schedule.events import Fired, Postponed
from tests.support.vendor_server import seoul

CALENDAR = Calendar()
day = dt.date.fromisoformat


def hours(date, calendar=CALENDAR):
    return ", ".join(f"{slot.due:%H:%M} {slot.job}" for slot in slots_on(day(date), calendar))


def slot_of(job, date):
    return next(slot for slot in slots_on(day(date), CALENDAR) if slot.job == job)


def tries(slot, lacked_data, takes=dt.timedelta()):
    """When it is tried, if no try gives an answer."""
    times, before = [slot.due], None
    while len(times) < 50:
        fired = Fired(id="", at=times[-1], slot="", number=len(times), late=times[-1] >= slot.deadline)
        if (until := next_try(slot, fired, lacked_data, before, fired.at + takes)) is None:
            break
        times.append(until)
        before = Postponed(id="", at=until, slot="", number=0, until=until, lacked_data=lacked_data, problem=None)
    return times


@pytest.mark.parametrize(
    ("date", "session"),
    [
        ("2026-05-26", "09:30 paper, 10:55 intraday, 12:55 intraday, 14:55 intraday, 16:00 close"),
        ("2026-01-02", "10:30 paper, 10:55 intraday, 12:55 intraday, 14:55 intraday, 16:00 close"),
        ("2026-11-19", "10:30 paper, 11:55 intraday, 13:55 intraday, 15:55 intraday, 17:00 close"),
    ],
    ids=["usual", "late open", "exam day"],
)
def test_a_session_follows_its_own_hours(date, session):
    evening = "19:00 sync, 20:00 discover, 20:00 plan, 21:00 evening"
    assert hours(date) == f"07:30 sync, 08:30 morning, {session}, {evening}"


def test_special_hours_move_the_jobs_and_no_look_comes_before_the_open():
    short = Calendar(hours=frozenset({SpecialHours(day("2026-05-26"), dt.time(10, 30), dt.time(14))}))
    assert "morning, 11:00 paper, 11:25 intraday, 13:25 intraday, 14:30 close, 19:00" in hours("2026-05-26", short)


def test_closed_days_have_nothing_but_saturdays_retrospective():
    assert [hours(f"2026-05-{date}") for date in (23, 24, 25)] == ["09:00 retro", "", ""]
    week_off = Calendar(closed=frozenset(day("2026-05-18") + n * DAY for n in range(5)))
    assert (hours("2026-05-20", week_off), hours("2026-05-23", week_off)) == ("", "")
    assert hours("2026-05-25", Calendar(opened=frozenset({day("2026-05-25")}))) == hours("2026-05-26")


def test_a_deadline_is_when_the_market_begins_to_answer():
    deadlines = {slot.job: slot.deadline for slot in slots_on(day("2026-05-22"), CALENDAR)}
    assert deadlines["morning"] == seoul("2026-05-22 09:00")
    assert deadlines["evening"] == seoul("2026-05-22 22:30")
    assert deadlines["discover"] == slot_of("retro", "2026-05-23").deadline == seoul("2026-05-26 09:00")
    assert slot_of("morning", "2026-11-19").deadline == seoul("2026-11-19 10:00")


def test_late_data_is_waited_for_until_krx_has_published_and_a_failure_is_tried_once_more():
    slot = slot_of("discover", "2026-05-26")
    waits = ["20:00", "20:15", "20:45", "21:15", "22:15", "23:15", "01:15", "03:15", "08:10", "08:25", "08:40", "08:55"]
    assert [f"{time:%H:%M}" for time in tries(slot, lacked_data=True)] == waits
    assert [f"{time:%H:%M}" for time in tries(slot, lacked_data=False)] == waits[:2]


@settings(max_examples=10)
@given(st.datetimes(dt.datetime(2026, 9, 15), dt.datetime(2027, 1, 5), timezones=st.just(dt.UTC)), st.integers(0, 900))  # noqa: DTZ001
def test_no_slot_is_lost_or_doubled_between_two_looks_and_none_is_tried_without_end(moment, minutes):
    first, last = moment - 3 * DAY, moment + 3 * DAY
    slots = slots_between(first, last, CALENDAR)
    assert slots == slots_between(first, moment, CALENDAR) + slots_between(moment, last, CALENDAR)
    assert len({slot.id for slot in slots}) == len(slots)
    for slot in slots:
        assert slot.due < slot.deadline
        assert len(tries(slot, slot.job not in ("sync", "paper"), minutes * MINUTE)) <= 12
