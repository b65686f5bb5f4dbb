"""Whatever is missing, the brief comes and says so, or refuses by name."""

import datetime as dt
import shutil

import polars as pl
import pytest
from polars import col

from tests.briefing.support import DAY, EVE, at, brief, lacks, moved, rows_of, text, world
from tests.support.markets import desk_at, load


def without(tables, name, *conditions):
    return {**tables, name: tables[name].remove(*conditions)}


def test_after_a_us_holiday_no_old_night_passes_for_last_night(desk):
    evening, morning = brief(desk, "evening", dt.date(2026, 1, 19)), brief(desk, "morning", dt.date(2026, 1, 20))

    assert ("us_closed_tonight" in lacks(evening), evening.premises) == (True, ())
    assert "us_closed" in lacks(morning)
    assert {gauge.change for gauge in morning.gauges} == {None}
    assert not [signal for signal in morning.signals if signal.source in ("global", "sector")]
    assert "the US was closed" in text(morning)


def test_after_a_korean_holiday_the_night_covers_every_us_session_and_a_late_open_is_named(desk):
    morning = brief(desk, "morning", dt.date(2026, 1, 2))
    spy = dict(world()["us_bars"].filter(symbol="SPY").select("date", "adj_close").iter_rows())

    assert morning.us_sessions == (dt.date(2025, 12, 30), dt.date(2025, 12, 31))
    assert morning.gauges[0].change == pytest.approx(
        spy[dt.date(2025, 12, 31)] / spy[dt.date(2025, 12, 29)] - 1, abs=1e-6
    )
    assert lacks(morning) == {"several", "us_holiday", "late_open", "news", "disclosures", "evening"}
    assert "opens late today, at 10:00" in text(morning)
    assert min(event.date for event in morning.calendar) == morning.date


def test_a_close_without_a_morning_says_so_and_is_written_again_once_there_is_one(desk):
    alone = brief(desk, "close")
    brief(desk, "morning")

    assert ("morning" in lacks(alone), alone.scorecard) == (True, ())
    assert "signals hit" not in text(alone)
    assert brief(desk, "close").scorecard


def test_with_korean_prices_alone_each_edition_says_what_it_lacks(desk_on):
    desk = desk_on({name: world()[name] for name in ("bars", "indices", "instruments")})
    evening, morning, close = (brief(desk, edition) for edition in ("evening", "morning", "close"))

    assert lacks(evening) == {"us_prices", "news", "disclosures"}
    assert lacks(morning) >= {"us_prices", "history"}
    assert "flows" in lacks(close)
    assert "no US night to read" in text(evening)
    assert "So no signal comes from the US night" in text(morning)
    assert "foreign flow opposes" not in text(close)
    assert close.session.strongest, "industries stand in for themes"


def test_a_signal_whose_target_has_no_data_is_unscored_and_not_a_miss(cycle, desk_on):
    theme = next(signal for signal in cycle.morning.signals if signal.kind == "theme")
    halted = (col("date") == DAY) & col("code").is_in(theme.members)
    tables = without(world(), "indices", col("date") == DAY)
    desk = desk_on(tables | {"bars": tables["bars"].with_columns(volume=pl.when(halted).then(0).otherwise("volume"))})
    brief(desk, "morning")

    close = brief(desk, "close")

    unscored = [(item.target, item.actual, item.root_cause) for item in close.scorecard if item.verdict == "UNSCORED"]
    assert unscored == [("KOSDAQ", None, None), (theme.target, None, None)]
    assert f"of this morning's {len(close.scorecard) - 2} signals went the way called" in text(close)
    assert "KOSPI's move is not known" in text(close)


def test_a_close_needs_its_whole_day_and_a_morning_can_do_with_older_bars(desk_on):
    tables = without(world(), "bars", (col("date") > EVE) | ((col("date") == EVE) & (col("market") == "KOSDAQ")))
    desk = desk_on(tables)

    partial, missing = brief(desk, "close", EVE), brief(desk, "close")
    stale = brief(desk, "morning", DAY + dt.timedelta(days=1))

    assert (partial.status, missing.status, partial.session) == ("DATA_UNAVAILABLE", "DATA_UNAVAILABLE", None)
    assert "are incomplete: 0 KOSDAQ stocks" in text(partial)
    assert f"no Korean bars for {DAY}" in text(missing)
    assert lacks(stale) >= {"bars", "problem.partial_bars"}
    assert f"Korean bars end on {EVE}" in text(stale)


def test_an_empty_home_has_no_brief(desk_on):
    written = brief(desk_on({"instruments": world()["instruments"]}), "morning")

    assert (written.status, written.signals, written.reports) == ("DATA_UNAVAILABLE", (), ())
    assert "bokgi sync" in text(written)


def test_a_morning_sealed_before_the_open_stands_whatever_arrives_later(world_home, tmp_path):
    now = [at(DAY, "08:31")]
    desk = desk_at(shutil.copytree(world_home, tmp_path / "home"), clock=lambda: now[0])
    sealed = brief(desk, "morning", None)
    load(desk, {"news": rows_of("news", {"ts": at(DAY, "08:00"), "title": "구름 선박, 대규모 공급계약 체결"})})

    now[0] = at(DAY, "08:50")
    corrected = brief(desk, "morning", None)
    load(desk, {"us_bars": moved(world(), ["SMH"], EVE, 0.9)["us_bars"].filter(symbol="SMH")})
    now[0] = at(DAY, "09:00")

    assert (sealed.date, sealed.replayed, corrected.replayed) == (DAY, False, False)
    assert corrected.materials != sealed.materials
    assert brief(desk, "morning") == corrected
    assert "written on the day" in text(corrected)


def test_option_sentiment_is_read_where_there_is_data_and_a_missing_side_is_not_zero(cycle, desk):
    def chain(symbol, time, calls, puts):
        return {"ts": at(DAY, time), "symbol": symbol, "expiry": DAY, "call_volume": calls, "put_volume": puts}

    chains = chain("SMH", "07:00", 1, 9000), chain("SMH", "08:00", 9000, 900), chain("XLE", "08:00", 9000, None)
    evening = brief(load(desk, {"us_options": rows_of("us_options", *chains)}), "evening")

    assert [(mood.symbol, mood.date, mood.put_call_volume) for mood in evening.options] == [
        ("SMH", EVE, 0.1),
        ("XLE", EVE, None),
    ]
    assert "Semiconductors: calls dominate its options (0.10 puts a call)" in text(evening)
    assert "There is no option data" in text(cycle.evening)
