"""Finding a stock in the lake's listings, whose one writer is the collector."""

import datetime as dt
from collections.abc import Callable
from functools import lru_cache, partial

from bokgi.domain.calendar import Calendar
from bokgi.domain.errors import data_unavailable
from bokgi.domain.instrument import Instrument
from bokgi.domain.resolver import Resolver, UnknownStock
from bokgi.domain.sessions import UsCalendar
from bokgi.domain.stock_search import Match
from bokgi.lib.desk import Desk
from bokgi.lib.market.former_names import other_names
from bokgi.lib.store.lake.store import Lake, Snapshot


def resolver_of(snapshot: Snapshot) -> Resolver:
    """Returns a resolver over the snapshot's Korean and US listings, and the US symbols that have bars."""
    symbols = snapshot.scan("us_bars").select("symbol").unique().sort("symbol").collect().to_series()
    korean = snapshot.scan("instruments").collect()
    american = snapshot.scan("us_instruments").collect()
    return Resolver(korean, american, symbols, partial(other_names, snapshot.scan), partial(_market_values, snapshot))


def _market_values(snapshot: Snapshot) -> dict[str, float]:
    """Returns the Korean stocks' market values at the latest close, by code."""
    latest = snapshot.latest_day("bars")
    if latest is None:
        return {}
    return dict(snapshot.scan("bars", latest, latest).select("code", "market_cap").drop_nulls().collect().iter_rows())


@lru_cache(maxsize=1)
def _kept_resolver(lake: Lake, stamp: str, day: dt.date, clock: Callable[[], dt.datetime]) -> Resolver:
    """Returns a resolver that keeps its indexes until the lake's stamp or the day changes."""
    return resolver_of(lake.snapshot(clock()))


def search_instruments(desk: Desk, query: str, limit: int) -> list[Match]:
    """Returns the stocks that an unfinished or mistyped query may mean, best first."""
    return _kept_resolver(desk.lake, desk.lake.manifest().stamp, desk.clock().date(), desk.clock).search(query, limit)


def find_instrument(desk: Desk, query: str) -> Instrument:
    """Returns the stock that a user's query names today. The error says so if a listing is missing."""
    snapshot = desk.lake.snapshot(desk.clock())
    resolver = resolver_of(snapshot)
    if not resolver.korean and not resolver.us:
        raise data_unavailable("resolve.no_listing")
    try:
        return resolver.find(query)
    except UnknownStock as unknown:
        could_be_american = query.isascii() and query.strip()[:1].isalpha()
        if not resolver.korean:
            raise UnknownStock("error.stock_no_korean_listing", cause=unknown) from None
        if could_be_american and "us_instruments" not in snapshot.manifest.tables:
            raise UnknownStock("error.stock_no_us_listing", cause=unknown) from None
        raise


def calendar_of(desk: Desk, instrument: Instrument) -> Calendar:
    """Returns the calendar of the stock's own market."""
    return desk.calendar() if instrument.is_korean else UsCalendar()
