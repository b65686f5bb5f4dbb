"""A market with a stock for each corporate action. Each takes effect at the open of EX, from a close of 10,000."""

import datetime as dt

import polars as pl

from bokgi.domain.sessions import UsCalendar
from tests.support.hand_made import T0, day, halt, kospi, market_tables, series, stock, table

BARS = 70
AFTER = 20
EX = day(1 - AFTER)
BOUGHT = day(-30)
LISTED = day(-5)
PAID = day(-3)
MILLION = 1_000_000


def course(close, shares=MILLION, *, halts=0, base=None, later=None, close_before=10_000, **first):
    """Bars that reset from `close_before` to `base`, by default `close`. From LISTED there are `later` shares."""
    before = [close_before] * (BARS - AFTER - halts) + [halt(close_before)] * halts
    change = round((close / (base or close) - 1) * 100, 2)
    reset = {"close": close, "shares": shares, "change_pct": change, **first}
    after = [{"close": close, "shares": later if later and index >= 14 else shares} for index in range(1, AFTER)]
    return [*before, reset, *after]


STOCKS = {
    "Plain": [10_000] * (BARS - 1) + [{"open": 10_000, "close": 9_000}],
    # The base price is rounded to a tick, so the prices alone say 4.975.
    "Splitter": course(2_010, 5 * MILLION, halts=3, open=2_100),
    "Tenth": course(110_000, MILLION // 10, halts=10),
    # A clean 2 in the price, and shares issued to others during the halt.
    "Reopener": [
        *[10_000] * 42,
        *[halt(10_000) | {"shares": 3 * MILLION}] * 8,
        *course(20_000, 3 * MILLION)[-AFTER:],
    ],
    "Sinker": course(7_000, halts=8),
    "Diluted": [*[10_000] * 45, *[halt(10_000)] * 5, *[halt(7_800) | {"shares": 1_290_000, "change_pct": 0.0}] * AFTER],
    "Parent": course(5_000, 800_000, halts=8),
    "Child": [{"close": 30_000, "shares": 200_000}] * AFTER,
    # The same prices, with no new listing to account for the lost shares.
    "Shedder": course(5_000, 777_777, halts=8),
    # One new share for each, but none for the 3.6% in treasury.
    "Bonus": course(5_100, base=5_090, later=1_964_000),
    "Halver": course(5_000),
    "Rights": course(8_000, later=2 * MILLION),
    "Offer": course(8_000),
    "Fund": course(100),
    "Payer": course(200),
    "Riser": course(50_000, 450_000, halts=8, open=49_000),
    # Before a delisting no base price is set, so the reduction shows as a rise of 900%.
    "Doomed": course(100_000, MILLION // 50, halts=8, base=10_000),
    "Target": [10_000] * (BARS - AFTER),
    "Absorbed": [10_000] * (BARS - AFTER),
    "Buyer": [22_000] * BARS,
    "Told": course(5_000),
    # A split into five with a spin-off, of which a schedule tells only the split.
    "Mixed": course(1_700, 3_040_000, halts=8),
    "Double": course(4_000),
    "Mingler": course(9_500),
    "Ancient": [10_000] * 5,
}
CODES = {name: f"{10 * number:06}" for number, name in enumerate([*STOCKS, "Unpriced"], 1)}
GONE = ("Target", "Absorbed")


def tables():
    ends = {"Ancient": day(-200), **dict.fromkeys(GONE, day(-AFTER))}
    stocks = [stock(CODES[name], bars, ends.get(name, T0)) for name, bars in STOCKS.items()]
    listings = {CODES[name]: {"name": name, "industry": "Chips" if name == "Plain" else "Ships"} for name in STOCKS}
    listings[CODES["Child"]]["listing_date"] = EX
    for name in GONE:
        listings[CODES[name]]["delisting_date"] = EX
    listings[CODES["Ancient"]]["delisting_date"] = day(-199)
    reported = [
        {"code": CODES["Mixed"], "date": EX, "kind": "split", "ratio": 5.0},
        {"code": CODES["Double"], "date": EX, "kind": "bonus", "ratio": 2.0},
        {"code": CODES["Double"], "date": EX, "kind": "rights"},
        {"code": CODES["Absorbed"], "date": EX, "kind": "merger", "new_code": CODES["Buyer"], "new_ratio": 0.449},
        {"code": CODES["Offer"], "date": EX, "kind": "rights", "new_ratio": 0.5, "amount": 4_000.0},
        {"code": CODES["Told"], "date": day(-AFTER - 2), "kind": "bonus", "ratio": 2.0, "listed": day(3)},
    ]
    dividends = [
        {"code": CODES["Mingler"], "ex_date": EX, "pay_date": PAID, "amount": 50.0, "filed": BOUGHT},
        {"code": CODES["Plain"], "ex_date": EX, "pay_date": PAID, "amount": 361.0, "filed": day(-10)},
        {"code": CODES["Payer"], "ex_date": EX, "pay_date": PAID, "amount": 9_900.0, "filed": BOUGHT},
    ]
    new_york = UsCalendar().sessions(T0 - dt.timedelta(days=100), T0)
    quoted = {"symbol": "ACME", "volume": MILLION} | dict.fromkeys(("open", "high", "low", "close", "adj_close"), 100.0)
    found = market_tables(
        *stocks,
        listings=listings,
        indices=kospi([2_000] * (BARS - 1) + [(2_100, 1_890)]),
        macro=series("USDKRW", [1_300.0] * (BARS - 1) + [1_400.0], unit="KRW"),
        actions=table("actions", reported),
        dividends=table("dividends", dividends),
        us_bars=table("us_bars", ({"date": date, **quoted} for date in new_york)),
    )
    unpriced = table("instruments", [{"code": CODES["Unpriced"], "name": "Unpriced", "kind": "etf"}])
    return found | {"instruments": pl.concat([found["instruments"], unpriced])}
