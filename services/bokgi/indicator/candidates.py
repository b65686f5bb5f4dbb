"""The universe going into the gates, and the measures of the stocks that come out."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from msgspec import to_builtins
from polars import col

from bokgi.domain.features.prices import STRENGTH_BARS, suspect_returns
from bokgi.domain.features.windows import DAY_AND_STOCK, trailing_windows
from bokgi.domain.formulas.fields import TERMS
from bokgi.domain.packages import convert_or_stop, fields_for
from bokgi.domain.strategy import Strategy
from bokgi.lib.market.features import Market
from bokgi.lib.market.guards import flags_of
from bokgi_contracts.discovery.agents.selection import Measures
from bokgi_contracts.discovery.results import Suspect


def rows_of(figures: pl.DataFrame, market: Market, codes: Sequence[str]) -> list[dict[str, Any]]:
    """Returns each stock's row of the figures with its name, in the order of the codes."""
    by_code = {row["code"]: row for row in figures.filter(col("code").is_in(list(codes))).iter_rows(named=True)}
    return [{**by_code[code], "name": market.names.get(code, code)} for code in codes]


def in_won(price: str) -> pl.Expr:
    """Returns an adjusted price column as it was quoted that day."""
    return (col(price) / col("factor")).round(2)


def universe(market: Market) -> tuple[str, ...]:
    """Returns the codes of the stocks that go into the gates."""
    return tuple(market.stocks.filter("in_universe")["code"])


def suspects(market: Market) -> tuple[Suspect, ...]:
    """Returns each suspect common share, with its latest impossible return."""
    flagged = market.stocks.filter("common", "suspect")
    least_liquid = market.stocks.filter("in_universe")["value_20d"].min() or 0
    bars = market.screened_bars.filter(col("stock").is_in(flagged["stock"].implode()))
    jumps = (
        trailing_windows(bars, flagged, STRENGTH_BARS)
        .filter(col("ret").abs() > suspect_returns(col("day")))
        .unique("code", keep="last", maintain_order=True)
        .select("code", "day", "ret")
        .join(flagged.select("code", liquid=col("value_20d") >= least_liquid), on="code", maintain_order="left")
    )
    return tuple(
        Suspect(code=code, name=market.names[code], date=day, jump=round(jump, 4), liquid_enough=bool(liquid))
        for code, day, jump, liquid in jumps.iter_rows()
    )


def measures(market: Market, strategy: Strategy, codes: Sequence[str]) -> tuple[Measures, ...]:
    """Returns each stock's score terms, trade plan and warnings."""
    if not codes:
        return ()
    levels = market.chart_bars.select(*DAY_AND_STOCK, *map(in_won, ("close", "atr", "year_high")))
    boards = market.subjects.select(*DAY_AND_STOCK, board="market")
    figures = market.figures(strategy, TERMS).join(levels, on=DAY_AND_STOCK).join(boards, on=DAY_AND_STOCK)
    flags = flags_of(market.snapshot, market.last, codes, market.screened_bars)
    measured = []
    for row in rows_of(figures, market, codes):
        metrics = {term: row[term] for term in (*TERMS, *strategy.score.weights)}
        details = {"metrics": metrics, "plan": _plan(row, market, strategy), **to_builtins(flags[row["code"]])}
        fields = fields_for(Measures, row | details)
        measured.append(convert_or_stop(Measures, fields, f"measures_{market.last}_{row['code']}"))
    return tuple(measured)


def _plan(stock: dict[str, Any], market: Market, strategy: Strategy) -> dict[str, Any]:
    """Returns the fields of a `Plan`. The stop and target are the strategy's own, or else from the ATR and the high."""
    close = stock["close"]
    atr = stock["atr"]
    year_high = stock["year_high"]
    trade = strategy.trade
    risk = close * trade.stop_loss if trade.stop_loss else strategy.advice.stop_atr * (atr or 0)
    stop = round(close - risk, 2) if 0 < risk < close else None
    target = year_high if year_high and year_high > close else None
    if trade.target_gain:
        target = round(close * (1 + trade.target_gain), 2)
    entry_date = market.calendar.shift(market.last, 1)
    return {
        "entry_date": entry_date,
        "exit_date": market.calendar.shift(entry_date, strategy.trade.hold_sessions),
        "close": close,
        "atr_14": atr,
        "high_52w": year_high,
        "stop": stop,
        "target": target,
        "stop_loss": trade.stop_loss,
        "target_gain": trade.target_gain,
        "reward_to_risk": round((target - close) / risk, 4) if stop and target else None,
    }
