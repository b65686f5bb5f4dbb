"""`bokgi screen`: a cheap first look, with no model, to see which stocks deserve a study."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import Generic, Literal

from msgspec import Struct
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.errors import data_unavailable
from bokgi.domain.instrument import Instrument
from bokgi.domain.phrases import phrase
from bokgi.domain.study_dates import listing_of, session_and_instant
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import THIN_TRADING, levels_of, obstacles
from bokgi.lib.desk import Desk
from bokgi.lib.market.guards import flags_of
from bokgi.lib.records.instruments import calendar_of
from bokgi_contracts.core.flags import Flagged
from bokgi_contracts.core.phrases import Phrase, Text
from bokgi_contracts.study.results import Listing

Mark = Literal["Pass", "Watch", "Fail"]
MARKS: tuple[Mark, ...] = ("Pass", "Watch", "Fail")
MOST_TRADED = 8
# A year's volatility from which a stock is to be watched, and to be left alone.
VOLATILE = 0.8
UNTRADABLE = 1.5
EVENT_DAYS = 7
FILING_DAYS = 30
FAIR_REWARD = 1.0


class ScreenCheck(Struct, Generic[Text], frozen=True):
    """One check of a screened stock, with its mark and the reason for it."""

    name: str
    result: Mark
    reason: Text


class Screened(Flagged, Generic[Text], frozen=True, kw_only=True):
    """A screened stock. `result` is the worst mark among its checks."""

    instrument: Listing
    date: dt.date
    result: Mark
    checks: tuple[ScreenCheck[Text], ...]


def most_traded(desk: Desk, day: dt.date | None) -> list[str]:
    """Returns the codes of the session's most traded common shares, by value."""
    session = desk.session(day)
    snapshot = desk.snapshot(session)
    common = snapshot.scan("instruments").filter(kind="common").select("code")
    bars = snapshot.scan("bars", session, session).join(common, on="code").sort(-col("value"), "code")
    if not (codes := bars.head(MOST_TRADED).collect()["code"].to_list()):
        latest = snapshot.latest_day("bars")
        if latest is None:
            raise data_unavailable("problem.empty_lake")
        raise data_unavailable("problem.no_bars", date=str(session), latest=str(latest))
    return codes


def screen(instruments: Sequence[Instrument], day: dt.date | None, desk: Desk) -> Iterator[Screened[Phrase]]:
    """Yields each stock's checks as of `day`, or of the latest finished session if that is None."""
    for instrument in instruments:
        calendar = calendar_of(desk, instrument)
        # One list may hold both markets, and a day is a holiday in only one of them.
        asked = day
        if day and day.weekday() < 5 and not calendar.is_session(day):
            asked = calendar.shift(day + DAY, -1)
        session, as_of = session_and_instant(asked, calendar, desk.clock())
        dossier = Dossier(listing_of(instrument, session), session, desk.lake.snapshot(as_of), desk.calendar())
        dossier.require_market()
        code = dossier.listing.code
        flags = flags_of(dossier.snapshot, session, [code])[code] if dossier.korean else Flagged(overheated=False)
        checks = tuple(ScreenCheck(*check) for check in (*_checks(dossier), *_warning_checks(flags)))
        worst = max((check.result for check in checks), key=MARKS.index)
        yield Screened(instrument=dossier.listing, date=session, result=worst, checks=checks, **flags.flags())


def _checks(dossier: Dossier) -> Iterator[tuple[str, Mark, Phrase]]:
    """Yields each check's name, mark and reason. A stock with an obstacle fails on its data, and gets no others."""
    if found := tuple(obstacles(dossier)):
        yield "data", "Fail", Phrase(found)
        return
    yield "data", *_check_data(dossier)
    yield "liquidity", *_check_liquidity(dossier)
    yield "volatility", *_check_volatility(dossier)
    yield "trend", *_check_trend(dossier)
    yield "events", *_check_events(dossier)
    yield "reward_to_risk", *_check_reward(dossier)


def _warning_checks(flags: Flagged) -> Iterator[tuple[str, Mark, Phrase]]:
    """Yields Watch for an overheated stock or one under a caution, and Fail for any graver designation."""
    if flags.overheated_reason:
        yield "overheated", "Watch", Phrase((flags.overheated_reason,))
    for designation in flags.designations or ():
        yield "designation", "Watch" if designation.kind == "caution" else "Fail", Phrase((designation.reason,))


def _check_data(dossier: Dossier) -> tuple[Mark, Phrase]:
    """Marks Watch if sources disagree on any of the last five bars."""
    if "conflicting" in dossier.bars["grade"].tail(5):
        return "Watch", phrase("screen.conflicting", bars=dossier.bars.height)
    return "Pass", phrase("screen.data", bars=dossier.bars.height)


def _check_liquidity(dossier: Dossier) -> tuple[Mark, Phrase]:
    """Marks Fail if trading is thin, and Watch if the traded value is unknown."""
    value = dossier.last["value_20d"]
    if value is None:
        return "Watch", phrase("technical.closes_only")
    least = THIN_TRADING[dossier.listing.currency]
    return "Fail" if value < least else "Pass", phrase("screen.liquidity", value_20d=value, least=least)


def _check_volatility(dossier: Dossier) -> tuple[Mark, Phrase]:
    """Marks Watch from VOLATILE, and Fail from UNTRADABLE."""
    volatility = dossier.last["volatility_20d"]
    reason = phrase("screen.volatility", volatility=volatility, watch=VOLATILE, fail=UNTRADABLE)
    if volatility >= UNTRADABLE:
        return "Fail", reason
    return "Watch" if volatility >= VOLATILE else "Pass", reason


def _check_trend(dossier: Dossier) -> tuple[Mark, Phrase]:
    """Marks Pass for an uptrend, Fail for a downtrend, and Watch otherwise."""
    trend = dossier.last["trend"]
    marks: dict[str, Mark] = {"trending_up": "Pass", "trending_down": "Fail"}
    return marks.get(trend, "Watch"), phrase("screen.trend", trend=trend) if trend else phrase("screen.no_trend")


def _check_events(dossier: Dossier) -> tuple[Mark, Phrase]:
    """Marks Fail for a distress filing, and Watch for a dilution, a market warning or earnings within a week."""
    marks: dict[str, Mark] = {"distress": "Fail", "dilution": "Watch", "market_warning": "Watch"}
    for name, mark in marks.items():
        if found := dossier.filings_in_force(FILING_DAYS, name):
            return mark, phrase("risk.filing", date=found[0].date, type=name, title=found[0].title)
    if (due := dossier.next_earnings) and (due - dossier.date).days <= EVENT_DAYS:
        return "Watch", phrase("plan.earnings_by" if dossier.korean else "plan.earnings_on", date=due)
    return "Pass", phrase(
        "screen.no_events" if dossier.filings(FILING_DAYS) or dossier.is_fund else "screen.no_filings"
    )


def _check_reward(dossier: Dossier) -> tuple[Mark, Phrase]:
    """Marks Pass if the target is at least as far as the stop, or the stock is already at its year's high."""
    levels = levels_of(dossier)
    if levels.reward_to_risk is not None:
        reason = phrase("screen.reward", ratio=levels.reward_to_risk, target=levels.target, stop=levels.stop)
        return "Pass" if levels.reward_to_risk >= FAIR_REWARD else "Watch", reason
    if levels.stop and dossier.last["high_52w"]:
        return "Pass", phrase("screen.at_high")
    return "Watch", phrase("screen.no_reward")
