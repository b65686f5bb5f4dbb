"""A week with gaps is told as far as it can be known, and names them."""

import re
from pathlib import Path

import msgspec
from polars import col

from bokgi.app.submit import submit
from bokgi.domain.calendar import DAY
from bokgi.domain.cycle import cutoff
from bokgi.lib.desk import Desk
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi_contracts.brief.events import BriefTrigger
from tests.lib.llm.helpers import answer_of, bokgi, printed
from tests.retro.support import CALENDAR, FIRST, SECOND, WEEK, planted_market, review_week, saturday_desk
from tests.support.markets import desk_at, load


def notes(retro):
    return [note.key for note in retro.notes if note.key.startswith("week.")]


def test_any_day_names_its_week_and_a_second_run_proposes_nothing(desk):
    first = answer_of("retro", "week", "2026.3.11")
    assert (first["monday"], len(first["prescriptions"])) == ("2026-03-09", 2)
    assert answer_of("retro", "week", "20260315") == first
    assert review_week(desk, None).run_id == first["run_id"]
    assert "가장 잦았던 실수: 간밤 미국장 과신(5건)" in printed("retro", "week", FIRST, "--lang", "ko")
    assert len(REGISTRY.read(desk.journal)) == 2


def test_a_short_week_without_briefs_tells_the_market_and_offers_a_replay(desk):
    retro = review_week(desk, FIRST - WEEK)
    assert notes(retro) == ["week.short", "week.no_briefs"]
    assert [(day.what_we_saw.signals, day.gaps["signals"].key) for day in retro.days] == [(None, "gap.no_morning")] * 4
    assert retro.agents["flow_tracker"].claims
    assert {axis.grade for axis in retro.agents["diagnoser"].axes} == {None}
    assert "bokgi replay --from 2026-03-03 --to 2026-03-06" in Path(retro.reports[0]).read_text("utf-8")


def test_an_unfinished_week_has_no_lens_and_proposes_nothing_until_it_ends(desk):
    friday_evening = desk_at(desk.settings.home, lambda: cutoff("evening", FIRST + 4 * DAY, CALENDAR))
    retro = review_week(friday_evening, FIRST)
    assert (retro.finished, notes(retro), len(retro.defects)) == (False, ["week.unfinished"], 2)
    assert (retro.prescriptions, retro.agents["forward_lens"].tendencies) == ((), ())
    assert len(review_week(desk, FIRST).prescriptions) == 2


def test_a_trial_in_the_middle_of_a_week_sees_none_of_its_later_days(desk):
    def reviewed_on(day):
        settings = desk.settings.model_copy(update={"clock": cutoff("evening", day, CALENDAR)})
        return review_week(Desk(settings), FIRST)

    for days in (2, 3, 5):
        today = FIRST + (days - 1) * DAY
        retro = reviewed_on(today)
        assert (len(retro.days), retro.finished) == (days, False)
        marked = msgspec.json.encode([retro.defects, retro.lenses]).decode()
        assert max(re.findall(r"2026-03-\d\d", marked)) <= str(today)
    assert reviewed_on(FIRST + WEEK).finished


def test_a_morning_written_again_after_its_close_is_a_gap_and_not_a_case(desk):
    load(desk, {"macro": planted_market(SECOND)["macro"]})
    submit(BriefTrigger(edition="morning", date=FIRST), desk)
    retro = review_week(desk, FIRST)
    assert (notes(retro), retro.days[0].gaps["signals"].key) == (["week.no_briefs"], "gap.no_close")
    assert len(retro.defects[0].cases) == 4


def test_missing_us_prices_are_null_with_their_reason(tmp_path):
    tables = planted_market(FIRST + 4 * DAY)
    tables["us_bars"] = tables["us_bars"].filter(col("date") <= FIRST + DAY)
    retro = review_week(load(saturday_desk(tmp_path, FIRST), tables), FIRST)
    friday = retro.days[-1]
    assert (friday.global_flow, friday.must_cite.weakest_us_sector, retro.friday_us_close) == (None, None, None)
    assert (friday.gaps["global_flow"].key, "week.no_us" in notes(retro)) == ("gap.no_us_prices", True)
    assert [day.global_flow is None for day in retro.days] == [False] * 3 + [True] * 2
    assert {claim.market for claim in retro.agents["flow_tracker"].claims} == {"KR"}


def test_a_week_beyond_the_data_or_the_clock_is_no_answer(desk):
    assert "2026-03-13" in printed("retro", "week", SECOND, exits=1)
    assert "no finished session" in printed("retro", "week", "2099-01-05", exits=2)
    bokgi("retro", "week", "last-week", exits=2)
    assert "There are none yet" in printed("prescriptions", "list")
