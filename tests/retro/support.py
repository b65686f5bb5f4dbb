"""A market with two habits planted in its prices, and small values to build a week from.

Chips has always followed the US semiconductor fund. From FIRST on the fund falls every night while Korean money
lifts Chips, so the desk's calls on it keep failing. In FIRST's week surges on heavy trading turn the next day, and
in the weeks after they carry on.
"""

import datetime as dt
import re
from random import Random

import polars as pl
from msgspec.structs import asdict

from bokgi.app.submit import submit
from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.cycle import US, week_cutoff
from bokgi.domain.registry import entries_for_week
from bokgi.gateway.intake import first_attempt
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi.lib.records.run_inputs import RetroInputs
from bokgi.lib.store.lake.tables import TABLES
from bokgi.retro.week_facts import WeekReader
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.brief.facts import Setting
from bokgi_contracts.brief.results import Marked
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.retro.prescriptions import Case, Proposal, Review
from tests.support.markets import desk_at

WEEK, CALENDAR = 7 * DAY, Calendar()
FIRST, SECOND, THIRD = (dt.date(2026, 3, 9) + n * WEEK for n in range(3))
THEMES = ("Chips", "Kites", "Drums", "Lamps", "Boats", "Ropes", "Tents", "Pumps")
FOLLOWS_US, SURGES = f"{FIRST:%Y%m%d}-us_lag_overweight", f"{FIRST:%Y%m%d}-recency_bias"
SURGE = 0.04
PLANTED = {
    (theme, monday + (start + later) * DAY): move
    for monday, after in ((FIRST, -0.015), (SECOND, 0.015), (THIRD, 0.015))
    for theme, start in (("Kites", 0), ("Drums", 1))
    for later, move in enumerate((SURGE, after))
}


def planted_market(through):
    """Its earlier days are the same however far it runs. It ends with the US night after `through`."""
    random, days = Random(3), CALENDAR.sessions(CALENDAR.shift(FIRST, -130), CALENDAR.shift(through, 1))
    rows = {name: [] for name in ("bars", "indices", "us_bars", "macro")}
    stocks = [(f"{place + 1:05}0", theme) for place, theme in enumerate(THEMES * 5)]
    closes = dict.fromkeys([*dict(stocks), "KOSPI", "SPY", "SMH", "NVDA", "AMD"], 100_000.0)
    for day in days:
        calm = day >= FIRST
        market, chips = random.gauss(0, 0.008) * (not calm), -0.017 if calm else random.gauss(0, 0.012)
        for night in US.sessions(CALENDAR.shift(day, -1), day - DAY):
            for symbol in ("SPY", "SMH", "NVDA", "AMD"):
                closes[symbol] *= 1 + market + chips * (symbol != "SPY")
                rows["us_bars"].append((night, symbol, None, None, None, closes[symbol], 1000, closes[symbol]))
            rows["macro"].append(("DGS10", night, round(4 + random.random(), 2), "%"))
        if day > through:
            break
        moves = {theme: random.gauss(0, 0.001 if calm else 0.009) for theme in THEMES}
        moves["Chips"] += 0.012 if calm else 0.6 * chips
        for place, (code, theme) in enumerate(stocks):
            planted, before, shares = PLANTED.get((theme, day), 0), round(closes[code]), 10**8 - place * 10**6
            close = closes[code] = round(before * (1 + market + moves[theme] + planted + random.gauss(0, 0.002)))
            volume, change = 10**5 * (3 if planted == SURGE else 1), round((close / before - 1) * 100, 2)
            prices = (before, max(before, close), min(before, close), close)
            rows["bars"].append((day, code, "KOSPI", *prices, volume, volume * close, change, shares, shares * close))
        closes["KOSPI"] *= 1 + market
        rows["indices"].append((day, "KOSPI", *[closes["KOSPI"]] * 4, None, None))
    rows["instruments"] = [(code, f"Maker{code}", None, "KOSPI", "common", *[None] * 4) for code, _ in stocks]
    rows["themes"] = [(days[0], theme, code, None) for code, theme in stocks]
    return {name: pl.DataFrame(own, schema=TABLES[name].columns, orient="row") for name, own in rows.items()}


def saturday_desk(home, monday, **settings):
    return desk_at(home, lambda: week_cutoff(monday) + DAY / 24, **settings)


def brief_days(desk, days):
    """The morning briefs, by date, each marked by its closing brief."""
    written = {
        (edition, day): submit(BriefTrigger(edition=edition, date=day, judge="rules"), desk)
        for day in days
        for edition in ("morning", "close")
    }
    assert {brief.status for brief in written.values()} == {"WRITTEN"}
    return {day: written["morning", day] for day in days}


def days_of(monday):
    return CALENDAR.sessions(monday, monday + 6 * DAY)


def review_week(desk, monday, judge="rules", **options):
    return submit(RetroTrigger(date=monday, judge=judge, **options), desk)


def case(verdict="MISS", day=FIRST, **changes):
    actual = {"HIT": 0.02, "PARTIAL": 0.005, "MISS": -0.005, "REVERSE": -0.02}.get(verdict)
    fields = {"id": f"{day} Chips", "date": day, "target": "Chips", "direction": "UP", "source": "sector"}
    fields |= {"confidence": "MED", "threshold": 0.01, "expected": None, "actual": actual, "root_cause": None}
    return Case(**fields | changes, verdict=verdict)


def proposal(monday=FIRST, size=1, defect="us_lag_overweight"):
    return Proposal(
        id=f"{monday:%Y%m%d}-{defect}",
        defect=defect,
        viewpoints=("domestic_flow", "catalyst", "accumulation")[:size],
        week=monday,
        earliest=monday + WEEK,
        weeks_seen=1,
        cases=(case(day=monday),),
    )


def review(monday, finding="TOO_EARLY", **changes):
    figures = {"id": FOLLOWS_US, "sessions": 5, "cases": 0, "helped": 0, "hurt": 0}
    return Review(**figures | changes, week=monday, finding=finding)


def marked(day, cause):
    setting = Setting(**dict.fromkeys(Setting.__struct_fields__) | {"usual": 0.02})
    return Marked(**asdict(case(day=day, root_cause=cause)), kind="theme", members=(), driver="SMH", setting=setting)


def record_week(desk, monday, reviews, proposals):
    """Adds to the registry as that week's retrospective would."""
    REGISTRY.extend(desk.journal, lambda entries: entries_for_week(entries, monday, reviews, proposals, CALENDAR))


def week_reader(desk, monday):
    run = first_attempt(RetroTrigger(date=monday, judge="rules"), desk)
    return WeekReader(RetroInputs(run, desk), desk.lake.snapshot(run.as_of))


def raw_codes(text):
    """Names meant for programs, such as MACRO_PASS, D7 or us_lag_overweight, outside `commands`, paths and run ids."""
    prose = re.sub(r"`[^`]*`|\S*(/reports/|\.rules\.)\S*", "", text)
    words = set(re.findall(r"[A-Za-z][A-Za-z0-9_]*", prose)) - {"KOSPI", "KOSDAQ"}
    return {
        word
        for word in words
        if "_" in word or re.fullmatch(r"D\d|[A-Z]{5,}|HIT|MISS|DULL|WEAK|OK|IN|OUT|UP|DOWN", word)
    }
