"""One stock as it was known on a day."""

import datetime as dt
from dataclasses import dataclass

from msgspec.structs import replace

from bokgi.app.inspection import Inspection
from bokgi.app.runs import NotFound
from bokgi.app.stock_trades import OwnTrade, own_trades, real_holdings
from bokgi.app.why import Explanation, explain
from bokgi.domain.errors import BokgiError, RunStop
from bokgi.domain.resolver import UnknownStock
from bokgi.domain.study_dates import cutoff, listing_of
from bokgi.lib.desk import Desk
from bokgi.lib.market.stock_data import StockData
from bokgi.lib.records.following import daily_strategy
from bokgi.lib.records.instruments import calendar_of, find_instrument
from bokgi.lib.records.studies import studies_between
from bokgi.lib.records.watchlist import watched
from bokgi.lib.reports.study.charts import Series, price_series
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import Held
from bokgi_contracts.core.news import NewsItem
from bokgi_contracts.study.results import Listing

NEWS_DAYS = 14
HEADLINES = 10


@dataclass(frozen=True)
class Stock:
    """`why` is null for a US stock, and where `why_unavailable` says what discovery lacks."""

    instrument: Listing
    date: dt.date
    prices: Series
    headlines: list[NewsItem]
    why: Explanation | None
    why_unavailable: str | None
    study_run_id: str | None
    team_studies: dict[str, str]
    """The run of each team's latest study, the latest first."""
    holding: Held | None
    """In all the real accounts together, as are `trades`."""
    trades: list[OwnTrade]
    watched: bool


def stock_on(desk: Desk, query: str, day: dt.date | None, strategy: str | None, words: Words) -> Stock:
    """Returns a stock's prices, headlines, fate in discovery and studies, and the user's part in it, on `day`.

    By default that is the latest session that the lake has, with the account as it is now.
    """
    try:
        instrument = find_instrument(desk, query)
    except UnknownStock as unknown:
        raise NotFound(unknown.sentence.key, **unknown.sentence.values) from None
    calendar = calendar_of(desk, instrument)
    korean = instrument.is_korean
    session = calendar.finished_session(day, desk.clock())
    if day is None and korean:
        session = desk.snapshot(session).latest_day("bars") or session
    listing = listing_of(instrument, session)
    snapshot = desk.lake.snapshot(min(cutoff(session, calendar), desk.clock()))
    why = None
    unavailable = None
    if korean:
        strategy = strategy or daily_strategy(desk)
        desk.strategies.get(strategy)  # A misspelt name is an error, and not a reason for a missing `why`.
        try:
            why = explain_stock(desk, instrument.code, session, strategy, words)
        except RunStop as stop:
            unavailable = words.reason(stop.reason)
        except BokgiError as error:
            unavailable = words.sentence(error.sentence)
    studies: dict[str, str] = {}
    for study in studies_between(desk.journal, instrument.code, dt.date.min, day or dt.date.max):
        studies.setdefault(study.team, study.run_id)
    return Stock(
        instrument=listing,
        date=session,
        prices=price_series(listing, snapshot),
        headlines=StockData(snapshot, instrument.code, korean).articles(NEWS_DAYS).used[:HEADLINES],
        why=why,
        why_unavailable=unavailable,
        study_run_id=next(iter(studies.values()), None),
        team_studies=studies,
        holding=next((held for held in real_holdings(desk, day) if held.code == instrument.code), None),
        trades=own_trades(desk, listing, day, snapshot),
        watched=instrument.code in watched(desk.journal),
    )


def explain_stock(
    desk: Desk, stock: str, day: dt.date | None, strategy: str, words: Words, *, ignore_macro: bool = False
) -> Explanation:
    """Returns where the stock fell out on `day`, with each step's reasons written out in the reader's language."""
    explanation = explain(Inspection(desk, day, strategy), stock, ignore_macro=ignore_macro)
    steps = (replace(step, reasoning=words.reasons(step.reasons)) for step in explanation.steps)
    return replace(explanation, steps=tuple(steps))
