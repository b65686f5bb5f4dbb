import numpy as np

from bokgi.lib.market.guards import market_stress, overheated
from bokgi.lib.records.account.quotes import Quotes
from tests.support.hand_made import T0, day, kospi, market_tables, stock, themes

FLAT = [1000] * 30
HEAT = {
    "000010": (stock("000010", [*FLAT, 1300, 1000, 1299]), ("limit_ups", 2)),
    "000020": (stock("000020", [*FLAT, 1300, *[1000] * 9, 1300]), None),
    "000030": (stock("000030", [*FLAT, 1200, 1400, 1600]), ("week_surge", 0.6)),
    "000040": (stock("000040", [*FLAT, 1200, 1400, 1599]), None),
    "000050": (stock("000050", [*FLAT, *range(1100, 2001, 100)]), ("long_surge", 1.0)),
    "000060": (stock("000060", FLAT, volume=100, shares=1000), ("turnover", 0.1)),
    "000070": (stock("000070", FLAT, volume=99, shares=1000), None),
    # A reverse split doubles the price, and is no gain.
    "000080": (stock("000080", [*FLAT, {"close": 2000, "change_pct": 0.0}]), None),
}


def test_each_rule_of_overheating_begins_at_its_threshold_and_sees_no_later_bar(desk_with):
    snapshot = desk_with(market_tables(*(bars for bars, _ in HEAT.values()))).snapshot(T0)
    found = overheated(snapshot, T0, HEAT)
    rules = {code: (why.key.removeprefix("overheated."), why.values["figure"]) for code, why in found.items()}
    assert rules == {code: rule for code, (_, rule) in HEAT.items() if rule}
    assert overheated(snapshot, day(-1), HEAT).keys() == {"000060"}


def test_stress_lasts_five_sessions_from_a_crash_and_while_ten_percent_off_the_high(desk_with):
    closes = [2000] * 30 + [1900] * 6 + [1850, 1800, 1801]
    snapshot = desk_with(market_tables(stock("000010", FLAT), indices=kospi(closes))).snapshot(T0)
    found = [market_stress(snapshot, day(offset)) for offset in range(-9, 1)]
    assert [why and why.key for why in found] == [None, *["stress.crash"] * 5, None, None, "stress.drawdown", None]


def test_a_stock_counts_with_what_it_moves_with_and_a_preferred_share_with_its_common(desk_with):
    random = np.random.default_rng(1)
    trades = {name: random.normal(0, 0.02, 90) for name in ("Banks", "Chips", "Forests", "Ships")}
    codes = {name: [f"000{trade}{n}0" for n in range(1, 5)] for trade, name in enumerate(trades)}
    bank, chip, owner, loner = codes["Banks"][0], codes["Chips"][0], "000900", "000910"
    moves = {code: trades[name] for name in trades for code in codes[name]}
    moves |= {owner: trades["Chips"], loner: 0, "000015": 0}
    stocks = (
        stock(
            code, [round(close) for close in 10_000 * np.cumprod(1 + move + random.normal(0, 0.005, 90))], shares=size
        )
        for size, (code, move) in zip(range(10**7, 0, -500_000), moves.items(), strict=False)
    )
    finance = {code: {"industry": "기타 금융업"} for code in (bank, owner, loner)}
    listed = codes | {"Forests": [*codes["Forests"][:2], bank], "Ships": [*codes["Ships"], loner]}
    desk = desk_with(
        market_tables(*stocks, listings=finance | {"000015": {"kind": "preferred"}}, themes=themes(listed))
    )
    quotes = Quotes(desk.snapshot(T0), desk.calendar(), desk.settings, T0)

    found = [quotes.theme(code, T0) for code in (bank, codes["Banks"][1], "000015", chip, owner, loner, "NVDA")]

    assert found == ["Banks", "Banks", "Banks", "Chips", "Chips", "기타 금융업", None]
    assert quotes.theme(bank, day(-6)) == "기타 금융업"
