"""What the briefs read beside the invented market: US funds and their holdings, KOSDAQ, investors and headlines.

A few US sectors are drawn to move partly as an invented theme does on the next Korean session, so that there are
links to measure. The prices are invented, and only the symbols are real.
"""

import datetime as dt
from collections.abc import Iterator, Mapping
from itertools import accumulate
from random import Random
from typing import Any

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, Calendar, in_seoul
from bokgi.domain.cycle import US
from bokgi.domain.panels.america import GAUGES
from bokgi.domain.us_market import SECTOR_MEMBERS
from bokgi.lib.store.lake.tables import TABLES

HEADLINES = ("{}, 대규모 공급계약 체결", "{} 업계 영업이익 급감", "{} 신규 공장 증설 검토")
NEWS_SESSIONS = 40
QUARTERLY_YIELD = 0.006


def with_world(market: Mapping[str, pl.DataFrame], seed: int = 1) -> dict[str, pl.DataFrame]:
    """Returns the market with the tables that the briefs read beside it."""
    random = Random(seed)
    bars = market["bars"].join(market["themes"].select("code", "theme"), on="code")
    excess = bars.with_columns(move=(col("change_pct") - col("change_pct").mean().over("date")) / 100)
    themes = excess.group_by("theme", "date").agg(col("move").mean().round(6)).sort("theme", "date")
    moves = {
        str(theme): dict(rows.drop("theme").iter_rows())
        for (theme,), rows in themes.partition_by("theme", as_dict=True).items()
    }
    kosdaq = bars.filter(market="KOSDAQ").group_by("date").agg(col("change_pct").mean().round(4) / 100).sort("date")
    days = kosdaq["date"].to_list()
    levels = _levels(kosdaq["change_pct"].to_list(), 800)
    added: dict[str, list[tuple[Any, ...]]] = {
        "us_bars": list(_us_bars(random, market["us_bars"], moves)),
        "indices": [
            (day, "KOSDAQ", level, level, level, level, None, None) for day, level in zip(days, levels, strict=True)
        ],
        "market_flows": [row for day in days[-NEWS_SESSIONS:] for row in _investors(random, day)],
    }
    tables = {name: pl.DataFrame(rows, schema=TABLES[name].columns, orient="row") for name, rows in added.items()}
    news = [_headline(random, day, list(moves)) for day in days[-NEWS_SESSIONS:]]
    tables["news"] = pl.DataFrame(news, schema=TABLES["news"].columns)
    return {**market, **{name: pl.concat([market.get(name, rows.clear()), rows]) for name, rows in tables.items()}}


def with_dividends(market: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Returns the market with a dividend from every other company for each quarter, decided a month after it."""
    is_ex_date = col("date") == col("date").top_k(2).min().over("code", col("date").dt.truncate("1q"))
    bars = market["bars"].with_columns(amount=(col("close").first().over("code") * QUARTERLY_YIELD).round())
    dividends = bars.filter(is_ex_date, col("code").str.contains("[13579]$")).select(
        "code",
        ex_date="date",
        record_date=col("date").dt.month_end(),
        pay_date=col("date") + 50 * DAY,
        amount="amount",
        filed=col("date") + 30 * DAY,
    )
    return {**market, "dividends": dividends.filter(col("filed") <= bars["date"].max())}


def _levels(moves: list[float], start: float = 100) -> list[float]:
    """Returns the price levels that these daily returns lead to."""
    return list(accumulate(moves, lambda level, move: round(level * (1 + move), 3), initial=start))[1:]


def _us_bars(
    random: Random, spy: pl.DataFrame, themes: Mapping[str, Mapping[dt.date, float]]
) -> Iterator[tuple[Any, ...]]:
    """Yields the bars of US funds and their holdings. Some funds lead a theme by one session."""
    nights = spy.filter(col("date").is_in(US.sessions(spy["date"][0], spy["date"][-1])))
    calendar = Calendar()
    days = nights["date"].to_list()
    market = nights["adj_close"].pct_change().fill_null(0).to_list()
    following = [calendar.shift(day, 1) for day in days]
    led = dict(zip(SECTOR_MEMBERS, list(themes.values())[: len(SECTOR_MEMBERS) // 3], strict=False))
    moves: dict[str, list[float]] = {}
    for fund in dict.fromkeys((*SECTOR_MEMBERS, *(gauge for gauge in GAUGES if gauge not in ("SPY", "VIX")))):
        leads = [led.get(fund, {}).get(day, 0) for day in following]
        moves[fund] = [move + lead + random.gauss(0, 0.009) for move, lead in zip(market, leads, strict=True)]
        for member in SECTOR_MEMBERS.get(fund, ()):
            moves.setdefault(member, [move + random.gauss(0, 0.012) for move in moves[fund]])
    for symbol, own in moves.items():
        for day, level in zip(days, _levels(own), strict=True):
            yield day, symbol, None, None, None, level, round(1e6 * random.lognormvariate(0, 0.3)), level


def _investors(random: Random, day: dt.date) -> Iterator[tuple[Any, ...]]:
    """Yields the day's made-up net buying, as (date, board, investor, won) rows that add up to zero on each board."""
    for board in ("KOSPI", "KOSDAQ"):
        foreign, institution = (round(random.gauss(0, 2e11)) for _ in range(2))
        nets = {"foreign": foreign, "institution": institution, "individual": -foreign - institution}
        yield from ((day, board, investor, net) for investor, net in nets.items())


def _headline(random: Random, day: dt.date, themes: list[str]) -> dict[str, Any]:
    """Returns a made-up news row about one of the themes, at a random hour of the day."""
    title = f"{random.choice(HEADLINES).format(random.choice(themes))} ({day:%m/%d})"
    return {"ts": in_seoul(day, dt.time()) + random.randrange(24) * DAY / 24, "title": title, "publisher": "데모 통신"}
