import datetime as dt
from decimal import Decimal
from types import SimpleNamespace

import polars as pl
import pytest
from polars import col

from bokgi.briefing.watch import watch
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.brief.intraday import holding_line
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.results import Watched
from tests.briefing.support import DAY, EVE, at, brief, lacks, text, world
from tests.lib.llm.helpers import bokgi
from tests.support.markets import desk_at

# The invented market has half-hour bars for three stocks in four.
WATCHED, BLIND = "DM0002", "DM0001"


def so_far(code, time):
    return world()["intraday"].filter(col("ts").is_between(at(DAY, "09:00"), at(DAY, time), "left"), code=code)


def held(code, stop, opened=EVE, stop_hit_on=None):
    terms = {"stop": stop and Decimal(stop), "opened": opened, "stop_hit_on": stop_hit_on}
    return SimpleNamespace(code=code, name=code, currency="KRW", stop_hit_level=terms["stop"], **terms)


def test_a_stop_that_the_mornings_fill_passed_is_hit_though_the_price_has_recovered(desk):
    found = watch(desk.lake.snapshot(at(DAY, "11:20")), DAY, EVE, (), [held(WATCHED, 1, DAY, stop_hit_on=DAY)])
    assert found.holdings[0].state == "STOP_HIT"


def test_a_holding_is_checked_against_its_stop_by_the_bars_that_have_ended(desk):
    bars = so_far(WATCHED, "11:00")
    low, last = bars["low"].min(), bars["close"][-1]
    holdings = [held(WATCHED, stop) for stop in (low, low - 1, low // 2)] + [held(WATCHED, low, DAY), held(BLIND, 1)]

    found = watch(desk.lake.snapshot(at(DAY, "11:20")), DAY, EVE, (), holdings)

    assert low < last < low * 1.02
    assert found.through == at(DAY, "11:00")
    assert [item.state for item in found.holdings] == ["STOP_HIT", "NEAR_STOP", "CALM", "NEAR_STOP", "NOT_WATCHED"]
    assert found.holdings[0].price == last


def test_a_large_move_is_a_state_of_its_own_and_an_old_stop_is_still_named(desk_on):
    close = world()["bars"].filter(date=EVE, code=WATCHED)["close"].item()
    fallen = pl.when(col("code") == WATCHED).then(round(close * 0.917))
    bars = world()["intraday"].with_columns(close=fallen.otherwise("close"), low=fallen.otherwise("low"))
    snapshot = desk_on({"bars": world()["bars"].filter(date=EVE), "intraday": bars}).lake.snapshot(at(DAY, "14:00"))
    holdings = [held(WATCHED, None), held(WATCHED, 100, stop_hit_on=EVE), held(WATCHED, close)]

    found = watch(snapshot, DAY, EVE, (), holdings, watchlist={WATCHED: "Held too", BLIND: "Blind", "NVDA": "NVDA"})

    assert [item.state for item in found.holdings] == ["LARGE_MOVE", "LARGE_MOVE", "STOP_HIT"]
    assert [holding_line(item, Words("en")).partition("(-8.3%). ")[2] for item in found.holdings] == [
        "A large fall.",
        "A large fall. It already reached its stop of 100 won on 03-25.",
        f"A large fall. It reached its stop of {close:,.0f} won today.",
    ]
    assert [(item.name, item.state) for item in found.watchlist] == [("Blind", "NOT_WATCHED")]


def test_the_low_does_not_count_against_a_stop_that_was_set_today(desk):
    holding = held(WATCHED, so_far(WATCHED, "11:00")["low"].min())
    found = watch(desk.lake.snapshot(at(DAY, "11:20")), DAY, EVE, (), [holding], new_stops={WATCHED})
    assert found.holdings[0].state == "NEAR_STOP"


def test_a_stock_whose_bars_have_stopped_is_not_calm(desk_on):
    bars = world()["intraday"].remove(col("ts") >= at(DAY, "09:30"), code=WATCHED)
    snapshot = desk_on({"bars": world()["bars"].filter(date=EVE), "intraday": bars}).lake.snapshot(at(DAY, "14:00"))

    found = watch(snapshot, DAY, EVE, (), [held(WATCHED, 1), held(WATCHED, 10**9), held("DM0003", 1)])

    assert [item.state for item in found.holdings] == ["NOT_WATCHED", "STOP_HIT", "CALM"]


def test_holdings_lead_the_morning_and_todays_purchase_is_watched_but_not_foreseen(desk):
    closes = dict(world()["bars"].filter(date=EVE).select("code", "close").iter_rows())
    bokgi("account", "buy", BLIND, 10, closes[BLIND], "--date", EVE, "--force")
    bokgi("account", "buy", WATCHED, 10, closes[WATCHED], "--date", DAY, "--stop", closes[WATCHED] // 2, "--force")

    morning, noon = brief(desk, "morning"), brief(desk, "intraday", at=dt.time(12))

    assert [(item.code, item.close) for item in morning.holdings] == [(BLIND, closes[BLIND])]
    assert morning.holdings[0].name in text(morning).partition("## The market")[0]
    assert [item.state for item in noon.watch.holdings] == ["NOT_WATCHED", "CALM"]
    assert "no large move in the holdings with prices, 1 holding not watched" in text(noon)

    [signal, *_], [watched, *_] = morning.signals[1:], noon.watch.signals[1:]
    moves = {
        code: bars["close"][-1] / close - 1 for code, close in closes.items() if (bars := so_far(code, "12:00")).height
    }
    own, others = ([move for code, move in moves.items() if (code in signal.members) == side] for side in (True, False))
    assert watched.move == pytest.approx(sum(own) / len(own) - sum(others) / len(others), abs=1e-6)


def test_without_bars_it_says_that_it_is_not_watching(desk):
    written = brief(desk, "intraday", dt.date(2026, 2, 5))

    assert (written.watch.through, lacks(written)) == (None, {"morning"})
    assert "bokgi is not watching" in text(written)


def test_a_time_that_has_not_come_is_refused(desk):
    with pytest.raises(BadInput, match="in the future"):
        brief(desk_at(desk.settings.home, clock=lambda: at(DAY, "10:00")), "intraday", at=dt.time(11))


@pytest.mark.parametrize(
    ("price", "line"),
    [
        (90, "It is under its stop of 100 won, which it reached on 03-25."),
        (101, "It touched its stop of 100 won again"),
    ],
)
def test_a_stop_that_was_reached_before_is_touched_again_only_by_a_price_that_is_back_above_it(price, line):
    item = Watched(name="Kites", state="STOP_HIT", move=0.01, price=price, stop=100, stop_hit_on=EVE)
    assert line in holding_line(item, Words("en"))
