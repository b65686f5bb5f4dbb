"""The morning's signals and the user's holdings, against the session so far.

Intraday bars cover few stocks and no index, so a signal's move is an estimate from the stocks that have them.
"""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence

import polars as pl
from msgspec.structs import replace
from polars import col

from bokgi.domain.market_rules import suspect_return
from bokgi.domain.marking import mark
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import Held
from bokgi_contracts.brief.results import Signal, Watch, Watched, WatchState

FEWEST_MEMBERS = 3
FEWEST_OTHERS = 10
INDEX_COVER = 0.5
NEAR_STOP = 0.02
LARGE_MOVE = 0.05
# A stock whose bars end this long before the others' has no current price.
FALLEN_SILENT = dt.timedelta(hours=1)
STATES: dict[str, WatchState] = {"HIT": "ON_TRACK", "REVERSE": "AGAINST", "UNSCORED": "NOT_WATCHED"}


def watch(
    snapshot: Snapshot,
    day: dt.date,
    previous: dt.date,
    signals: Sequence[Signal],
    holdings: Sequence[Held],
    *,
    watchlist: Mapping[str, str] | None = None,
    new_stops: Collection[str] = (),
) -> Watch:
    """Returns how the signals and the user's Korean stocks stand, from the previous close to the latest intraday bar.

    `watchlist` has names by code, and `new_stops` the codes of the holdings whose stop was set on this day.
    """
    bars = snapshot.scan("intraday", day, day).sort("ts").collect()
    so_far = bars.group_by("code").agg(last=col("close").last(), low=col("low").min(), at=col("ts").max())
    move = col("last") / col("close") - 1
    stocks = (
        snapshot.scan("bars", previous, previous)
        .select("code", "market", "close", "market_cap")
        .collect()
        .join(so_far, on="code", how="left")
        # Beyond the price limit it is a split, which the previous close does not show.
        .with_columns(move=pl.when(move.abs() <= suspect_return(day)).then(move))
        .with_columns(current=col("at") >= col("at").max() - FALLEN_SILENT)
        .sort("code")
    )
    current = stocks.with_columns(pl.when("current").then("move"))
    moves = dict(current.select("code", "move").iter_rows())
    held_codes = {held.code for held in holdings}
    return Watch(
        through=min(bars["known_at"].max(), snapshot.as_of) if bars.height else None,  # type: ignore[arg-type,type-var]
        signals=tuple(_watch_signal(signal, current) for signal in signals),
        holdings=tuple(
            _watch_holding(held, stocks, day, is_stop_new=held.opened == day or held.code in new_stops)
            for held in holdings
            if held.currency == "KRW"
        ),
        watchlist=tuple(
            _watch_move(name, moves[code])
            for code, name in (watchlist or {}).items()
            if code in moves and code not in held_codes
        ),
        kospi=_index_move(current.filter(col("market").str.starts_with("KOSPI"))),
    )


def _index_move(members: pl.DataFrame) -> float | None:
    """Returns the members' move by weight, or None unless those with bars make up half of their value."""
    covered = members.drop_nulls("move")
    if covered["market_cap"].sum() <= INDEX_COVER * float(members["market_cap"].sum()):
        return None
    return round(float(covered.select(col("move").dot("market_cap") / col("market_cap").sum()).item()), 6)


def _watch_signal(signal: Signal, stocks: pl.DataFrame) -> Watched:
    """Returns whether the signal is on track. It is not watched if too little of its target has intraday bars."""
    is_member = (
        col("market").str.starts_with(signal.target) if signal.kind == "index" else col("code").is_in(signal.members)
    )
    members = stocks.filter(is_member)
    others = stocks.filter(~is_member).drop_nulls("move")
    covered = members.drop_nulls("move")
    move = None
    if signal.kind == "theme" and covered.height >= FEWEST_MEMBERS and others.height >= FEWEST_OTHERS:
        move = covered.select(col("move").mean()).item() - others.select(col("move").mean()).item()
    if signal.kind == "index":
        move = _index_move(members)
    return Watched(
        name=signal.target,
        state=STATES.get(mark(signal.direction, signal.threshold, move), "UNDECIDED"),
        move=None if move is None else round(move, 6),
        direction=signal.direction,
        threshold=signal.threshold,
        covered=covered.height,
        members=members.height,
    )


def _watch_move(name: str, move: float | None) -> Watched:
    """Returns a stock's state by its move alone."""
    if move is None:
        return Watched(name=name, state="NOT_WATCHED")
    is_large = abs(move) >= LARGE_MOVE
    state: WatchState = "LARGE_MOVE" if is_large else "CALM"
    return Watched(name=name, state=state, move=round(move, 6), is_large=is_large, covered=1)


def _watch_holding(held: Held, stocks: pl.DataFrame, day: dt.date, *, is_stop_new: bool) -> Watched:
    """Returns whether the holding has hit its stop, is near it or has moved a lot, if it has a current price."""
    stop = float(held.stop) if held.stop else None
    is_hit_before = held.stop_hit_on is not None and held.stop_hit_on < day and held.stop_hit_level == held.stop
    stop_hit_on = held.stop_hit_on if is_hit_before else None
    unwatched = Watched(name=held.name, state="NOT_WATCHED", stop=stop, stop_hit_on=stop_hit_on)
    row = next(stocks.filter(code=held.code).drop_nulls("move").iter_rows(named=True), None)
    if row is None:
        return unwatched
    floor = stop or 0
    # On the day that a stop is set, the low may have come before it.
    lowest = row["last" if is_stop_new else "low"]
    # The holder's own fill may show what the bars do not.
    is_hit = lowest <= floor or held.stop_hit_on == day
    if not is_hit and not row["current"]:
        return unwatched
    found = replace(_watch_move(held.name, row["move"]), price=row["last"], stop=stop, stop_hit_on=stop_hit_on)
    if is_hit:
        return replace(found, state="STOP_HIT")
    # A stop that was reached before is no longer one to come near.
    if row["last"] <= floor * (1 + NEAR_STOP) and not stop_hit_on:
        return replace(found, state="NEAR_STOP")
    return found
