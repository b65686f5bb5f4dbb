"""The event calendar and the issue log."""

import datetime as dt

import pytest

from bokgi.app.own_events import OwnCalendar
from bokgi.briefing.issue_log import issue_log
from bokgi.domain.cycle import cutoff, session_for
from bokgi.domain.errors import BadInput
from bokgi.lib.records.calendar_events import events_between, own_events, staleness_notes
from tests.briefing.support import CALENDAR, DAY, EVE, at, brief, text
from tests.lib.llm.helpers import answer_of, bokgi, printed
from tests.support.markets import LATER, desk_at

RULES = {
    "expiry": "01-08 02-12 04-09 05-14",
    "quarterly_expiry": "03-12 06-11",
    # 19 June is a holiday in New York.
    "us_expiry": "01-16 02-20 03-20 04-17 05-15 06-18",
    "us_closed": "01-01 01-19 02-16 04-03 05-25 06-19",
    "late_open": "01-02",
    "annual_reports": "03-31",
    "quarterly_reports": "05-15",
}


def dates_of(key, first, last):
    events = events_between((), CALENDAR, first, last)
    return " ".join(f"{event.date:%m-%d}" for event in events if event.title.reasons[0].key == f"calendar.{key}")


def test_expiries_deadlines_and_closures_follow_from_rules():
    assert {key: dates_of(key, dt.date(2026, 1, 1), dt.date(2026, 6, 30)) for key in RULES} == RULES


def test_an_expiry_on_a_holiday_comes_earlier_and_a_deadline_later():
    assert dates_of("expiry", dt.date(2025, 10, 1), dt.date(2025, 10, 31)) == "10-02"
    assert dates_of("quarterly_reports", dt.date(2024, 5, 1), dt.date(2024, 5, 31)) == "05-16"


def test_each_edition_has_its_hour_and_its_default_day():
    hours = [cutoff(edition, DAY, CALENDAR) for edition in ("morning", "close", "evening")]
    days = [session_for(edition, None, CALENDAR, at(DAY, "10:00")) for edition in ("morning", "intraday", "close")]

    assert hours == [at(DAY, time) for time in ("08:30", "16:00", "21:00")]
    assert f"{cutoff('close', dt.date(2025, 11, 13), CALENDAR):%H:%M}" == "17:00", "the exam day closes an hour late"
    assert days == [DAY, DAY, EVE]


def test_an_own_event_counts_from_when_it_was_known_and_can_oppose_a_signal(cycle, desk):
    call = next(signal for signal in cycle.morning.signals if signal.source == "sector")
    calendar, against = OwnCalendar(desk), "up" if call.direction == "DOWN" else "down"
    known = calendar.make_event(DAY, "<b>설명회</b>", call.target, against, EVE)
    calendar.add([known, calendar.make_event(DAY, "Told later", None, None, DAY)])

    morning = brief(desk, "morning")
    calendar.remove(known.id)

    assert [event.id for event in morning.calendar if event.id] == [known.id]
    assert [fork.viewpoints[1].focus for fork in morning.forks if fork.lead.id == call.id] == ["catalyst"]
    assert "&lt;b&gt;설명회" in (desk.reports / str(DAY) / f"{morning.run_id}.ko.html").read_text("utf-8")
    assert "Told later" not in text(morning)
    assert (own_events(desk.journal, morning.as_of), len(own_events(desk.journal, LATER))) == ([known], 1)
    assert [note.values for note in staleness_notes([known], LATER)] == [{"days": 35}]
    assert list(staleness_notes([known], morning.as_of)) == []


def test_a_file_as_excel_saves_it_is_imported_once(desk, tmp_path):
    file = tmp_path / "일정.csv"
    file.write_bytes('내 일정\r\n날짜,제목,테마,방향\r\n2026.4.9,"수주, 발표",구름 선박,호재\r\n'.encode("cp949"))

    [event] = answer_of("events", "import", file)["events"]

    assert [event[name] for name in ("date", "title", "direction")] == ["2026-04-09", "수주, 발표", "UP"]
    assert "Added 0 events; 1 already there" in printed("events", "import", file)
    assert f"2026-04-09: 수주, 발표 (구름 선박 up) [{event['id']}]" in printed("events", "list", "--from", "20260401")
    bokgi("events", "remove", event["id"])
    assert "no event" in printed("events", "remove", event["id"], exits=2)


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("2026-02-30,Talk,,", "row 3"),
        ("2026-04-09,Talk,구름 선반,", "row 3.*구름 선박"),
        ("2026-04-09,Talk,,up", "row 3.*needs a theme"),
        ("2206-04-09,Talk,,", "row 3"),
    ],
)
def test_a_file_with_a_bad_row_is_refused_whole(row, complaint, cycle, tmp_path):
    (file := tmp_path / "events.csv").write_text(f"date,title,theme,direction\n2026-04-08,Fine,,\n{row}\n", "utf-8")
    with pytest.raises(BadInput, match=complaint):
        OwnCalendar(desk_at(cycle.home)).read(file, None)


def test_the_most_events_that_a_file_may_hold_all_get_their_own_id(cycle):
    calendar = OwnCalendar(desk_at(cycle.home))
    assert len({calendar.make_event(DAY, f"Event {n}", None, None, None).id for n in range(10_000)}) == 10_000


def test_the_issue_log_follows_a_material_through_each_brief(cycle, monkeypatch):
    log = issue_log(desk_at(cycle.home).journal, EVE, DAY)
    trails = {issue.material.id: {step.edition: step.fate for step in issue.trail} for issue in log.issues}
    kept = {item.id for item in cycle.evening.agents["material_observer"].kept}
    monkeypatch.setenv("BOKGI_HOME", str(cycle.home))

    assert {name for name, trail in trails.items() if trail.get("morning") == "signal"} == {
        signal.driver for signal in cycle.morning.signals if signal.source == "material"
    }
    assert {item.id: trails[item.id]["evening"] for item in cycle.evening.materials} == {
        item.id: "used" if item.id in kept else "dropped" for item in cycle.evening.materials
    }
    assert {name for name, trail in trails.items() if "close" in trail} == {item.id for item in cycle.close.materials}
    assert "03-25 evening: used → 03-26 morning:" in (fresh := printed("brief", "issues", DAY))
    assert "stale" not in fresh
    assert "its last brief is from 2026-03-26, 5 days old" in printed("brief", "issues", "2026-03-31")
