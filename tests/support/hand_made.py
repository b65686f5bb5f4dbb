"""Markets written out by hand, so that a test can work its figures on paper."""

import datetime as dt

import polars as pl

from bokgi.app.inspection import Inspection
from bokgi.domain.actions.resets import find_resets
from bokgi.domain.calendar import Calendar, in_seoul
from bokgi.domain.features import prices
from bokgi.domain.packages import flatten
from bokgi.lib.market.features import Market
from bokgi.lib.store.lake.tables import TABLES
from tests.support.markets import LAST_DAY

T0 = LAST_DAY
CALENDAR = Calendar()
SHARES = 1_000_000


def day(offset):
    return CALENDAR.shift(T0, offset)


def sessions(count, last=T0):
    return CALENDAR.sessions(CALENDAR.shift(last, 1 - count), last)


def table(name, rows):
    """From tuples or dicts. A column that a dict leaves out is null."""
    return pl.DataFrame(list(rows), schema=TABLES[name].columns, orient="row")


def halt(close):
    return {"open": 0, "high": 0, "low": 0, "close": close, "volume": 0}


def stock(code, bars, last=T0, **usual):
    """Each bar is a close, or a dict of the cells that matter. By default it has no range."""
    rows, previous = [], None
    for date, bar in zip(sessions(len(bars), last), bars, strict=True):
        row = {"volume": 1000, "shares": SHARES, "market": "KOSPI", **usual}
        row |= bar if isinstance(bar, dict) else {"close": bar}
        close = row["close"]
        opening = row.get("open", close)
        defaults = {
            "open": opening,
            "high": max(opening, close),
            "low": min(opening, close),
            "value": row["volume"] * close,
            "change_pct": round((close / (previous or close) - 1) * 100, 2),
            "market_cap": close * row["shares"],
        }
        rows.append({"date": date, "code": code, **defaults, **row})
        previous = close
    return table("bars", rows)


def published_steps(bars):
    """The exchange's own steps by row, as for resets that nothing explains."""
    return {reset.row: reset.price_step for reset in find_resets(bars)}


def adjusted_as_published(bars):
    steps = published_steps(bars)
    return prices.adjust(bars, pl.Series([steps.get(row, 1.0) for row in range(bars.height)], dtype=pl.Float64))


def kospi(levels, last=T0):
    """Each level is a close, or (open, close)."""
    pairs = [level if isinstance(level, tuple) else (level, level) for level in levels]
    rows = (
        {"date": date, "index": "KOSPI", "open": pair[0], "high": max(pair), "low": min(pair), "close": pair[1]}
        for date, pair in zip(sessions(len(pairs), last), pairs, strict=True)
    )
    return table("indices", rows)


def half_hours(code, bars, last=T0):
    """Thirteen (open, close, volume) bars a session, the last of them at 15:00 on `last`."""
    starts = [
        in_seoul(date, dt.time(9)) + dt.timedelta(minutes=30 * step)
        for date in sessions(len(bars) // 13 + 1, last)
        for step in range(13)
    ]
    rows = (
        {"ts": ts, "code": code, "open": o, "high": max(o, c), "low": min(o, c), "close": c, "volume": volume}
        for ts, (o, c, volume) in zip(starts[-len(bars) :], bars, strict=True)
    )
    return table("intraday", rows)


def themes(members, as_of=None):
    """`members` maps each theme to its codes."""
    rows = ({"as_of": as_of or day(-5), "theme": theme, "code": code} for theme in members for code in members[theme])
    return table("themes", rows)


def series(name, values, last=T0, unit=None):
    dates = sessions(len(values), last)
    return table(
        "macro", ({"series": name, "date": d, "value": v, "unit": unit} for d, v in zip(dates, values, strict=True))
    )


def backdrop(liquidity=1, fear=-1, last=T0, count=130):
    """Net liquidity and the VIX, each moving steadily in the direction of its sign."""
    return pl.concat(
        [
            series("WALCL", [7e6 + 1000 * liquidity * step for step in range(count)], last, "USD mn"),
            series("WTREGEN", [8e5] * count, last, "USD mn"),
            series("RRPONTSYD", [100.0] * count, last, "USD bn"),
            series("VIX", [20 + 0.05 * fear * step for step in range(count)], last),
        ]
    )


def bear_signal(last=T0, count=130):
    """A Korean ten-year yield that drops on its last day."""
    return series("KR_10Y", [3 + 0.01 * (step % 3) for step in range(count - 1)] + [2.0], last)


def market_tables(*stocks, listings=None, **tables):
    """These stocks as common shares, against a flat KOSPI. `listings` has other cells by code."""
    bars = pl.concat(stocks)
    listed = (
        {"code": code, "name": f"Stock {code}", "kind": "common", **(listings or {}).get(code, {})}
        for code in bars["code"].unique(maintain_order=True)
    )
    index = kospi([2000] * max(bars["date"].n_unique(), 61), bars["date"].max())
    return {"bars": bars, "instruments": table("instruments", listed), "indices": index, **tables}


def climber(code, gain=40, last=T0, count=70, **usual):
    """Flat, then up by `gain` on each of its last three bars: a run of 3, which passes D2 and D3."""
    return stock(code, [1000] * (count - 3) + [1000 + gain * step for step in (1, 2, 3)], last, **usual)


def one_leader(**tables):
    """A theme of three in which 000010 passes every gate, and the others never move."""
    stocks = [climber("000010"), stock("000020", [1000] * 70), stock("000030", [1000] * 70)]
    usual = {"themes": themes({"Kites": ["000010", "000020", "000030"]}), "macro": backdrop()}
    return market_tables(*stocks, **usual | tables)


def one_of_each():
    """A stock for each way of falling out, named for it, and two that get through."""
    flat = [1000] * 70
    stocks = {
        "Winner": climber("000010", 60),
        "Second": climber("000020", 50),
        "Sold": climber("000030", 55),
        "Follower": climber("000040", 10),
        "Laggard": stock("000050", [1200] * 30 + [1000] * 37 + [1010, 1020, 1030]),
        "Flat": stock("000060", flat),
        "Preferred": stock("000075", flat),
        "Halted": stock("000080", [*flat[1:], halt(1000)]),
        "Suspect": stock("000090", [*flat[1:], 2000]),
        "New": stock("000100", flat[:5]),
        "Absent": stock("000110", flat[1:], day(-1)),
    }
    listings = {bars["code"][0]: {"name": name} for name, bars in stocks.items()}
    listings["000075"]["kind"] = "preferred"
    selling = half_hours("000030", [(1000, 1010, 100)] * 35 + [(1010, 1000, 100)] * 5)
    return market_tables(
        *stocks.values(), listings=listings, themes=themes({"Kites": listings}), macro=backdrop(), intraday=selling
    )


def market_on(desk, first=T0, last=None, universe_size=200):
    last = last or first
    return Market(desk.snapshot(last), desk.calendar(), first, last, universe_size)


def row_of(frame, code):
    return frame.row(by_predicate=pl.col("code") == code, named=True)


def judged(desk, agent, code=None, date=T0):
    """One agent's figures, by name whatever their block, and its verdict."""
    study = Inspection(desk, date)
    package = study.package(agent, code)
    return flatten(package.blocks), study.verdict(agent, package)
