"""`bokgi doctor`: whether the home is whole, which vendors answer, and what would give each agent more."""

import datetime as dt
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import polars as pl
from polars import col

from bokgi.collector.coverage import check_coverage
from bokgi.collector.sync.chains import CHAIN_PREFIX, Chains
from bokgi.collector.sync.kinds import KINDS, WHOLE_MARKET
from bokgi.collector.vendors.catalogue import VENDORS
from bokgi.collector.vendors.link import Link
from bokgi.domain.calendar import DAY, Calendar
from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.domain.features.macro import EXPECTED, STALE_AFTER, WEEKLY, WEEKLY_STALE_AFTER
from bokgi.lib.desk import Desk
from bokgi.lib.store.calendar_file import read_calendar
from bokgi.lib.store.lake.store import Snapshot
from bokgi.lib.store.lake.tables import CONFLICTING, TABLES
from bokgi_contracts.core.common import Reason

State = Literal["reachable", "failing", "unchecked", "no key", "switched off", "in no chain"]
CONFLICTS_SHOWN = 20
# Who reads which kind, besides D1's series.
READERS = {
    "bars": "D2, D3, D4, D7, D8",
    "indices": "D3, D4, D7, D8",
    "themes": "D4",
    "financials": "D6",
    "disclosures": "D8",
}


@dataclass(frozen=True)
class VendorHealth:
    """Whether one vendor answers, and how recent its rows in the lake are."""

    vendor: str
    state: State
    problem: str | None
    needs: tuple[str, ...]
    signup: str
    kinds: list[str]
    newest_data: dt.date | None
    sessions_behind: int | None
    terms: str | None
    """What its terms forbid, for a user who has its key, has named it, or holds its rows."""


@dataclass(frozen=True)
class VendorSetup:
    """How one vendor is set up. One that is on is "unchecked". `keys` are the settings' names, never their values."""

    vendor: str
    state: State
    keys: list[str]
    has_keys: bool
    signup_url: str | None
    kinds: list[str]


@dataclass(frozen=True)
class Lack:
    """Data that some agents read and that is missing or old, with how to get it."""

    agents: str
    data: str
    latest: dt.date | None
    fix: str
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Conflict:
    """Two vendors' figures for one subject and day that disagree, and which of them is used."""

    table: str
    subject: str
    date: dt.date
    used: str
    other: str


@dataclass(frozen=True)
class Diagnosis:
    session: dt.date
    offline: bool
    can_run: bool
    problem: Reason | None
    vendors: list[VendorHealth]
    lacking: list[Lack]
    conflicts: list[Conflict]
    damage: list[str]
    """Each damaged store, with the way back."""


def diagnose(desk: Desk) -> Diagnosis:
    """Checks the stores and the vendors. Nothing more is read from a lake that is damaged."""
    offline = desk.settings.offline
    away = _find_damage(desk.share_files)
    # As this home has it, which is all there is while its bucket is away.
    calendar = read_calendar(desk.settings.home)
    session = calendar.finished_session(None, desk.clock())
    lake_damage = away or _find_damage(desk.lake.check_files)
    damage = [*lake_damage, *_find_damage(lambda: desk.journal.database.check())]
    if away:
        return Diagnosis(session, offline, False, None, [], [], [], damage)
    if lake_damage:
        with Chains(desk) as chains:
            return Diagnosis(session, offline, False, None, _check_vendors(chains, {}, session), [], [], damage)
    snapshot = desk.lake.snapshot(desk.clock())
    problem = None
    try:
        check_coverage(desk.snapshot(session), calendar, session)
    except RunStop as stop:
        problem = stop.reason
    with Chains(desk) as chains:
        vendors = _check_vendors(chains, _newest_by_source(snapshot), session)
        lacking = list(_find_missing_data(snapshot, calendar, session, chains))
    can_run = problem is None and not damage
    return Diagnosis(session, offline, can_run, problem, vendors, lacking, _find_conflicts(desk), damage)


def vendor_setups(desk: Desk) -> list[VendorSetup]:
    """Returns how each vendor is set up, without calling any.

    A process that is not given the keys is told in BOKGI_VENDORS_WITH_KEY which of them the collector has.
    """
    elsewhere = {f"BOKGI_{name.upper()}" for name in os.environ.get("BOKGI_VENDORS_WITH_KEY", "").split()}
    setups = []
    with Chains(desk) as chains:
        for name, link in chains.links.items():
            vendor = VENDORS[name]
            has_keys = elsewhere.issuperset(link.access.missing)
            state = _configured_state(link, chains, has_keys=has_keys)
            keys = [vendor.setting(suffix) for suffix in vendor.credentials]
            url = re.search(r"https://[^\s;]+", vendor.signup)
            setups.append(VendorSetup(name, state, keys, has_keys, url[0] if url else None, list(vendor.fetchers)))
    return setups


def _configured_state(link: Link, chains: Chains, *, has_keys: bool) -> State:
    """Returns why the settings keep the vendor from being asked, or "unchecked" if they do not."""
    if link.vendor.name in chains.switched_off:
        return "switched off"
    if link.vendor.terms and not chains.is_named(link):
        return "in no chain"
    return "unchecked" if has_keys else "no key"


def _find_damage(check: Callable[[], object]) -> list[str]:
    """Runs a store's check, and returns the damage that it reports."""
    try:
        check()
    except BadInput:
        # A wrong setting is no damage.
        raise
    except BokgiError as error:
        return [str(error)]
    return []


def _check_vendors(chains: Chains, newest: dict[str, dt.date], session: dt.date) -> list[VendorHealth]:
    """Probes every vendor at once."""
    # The links close first, so that an interruption does not wait for a silent vendor.
    with ThreadPoolExecutor(len(chains.links)) as pool, chains:
        return list(pool.map(lambda link: _check_vendor(link, chains, newest, session), chains.links.values()))


def _check_vendor(link: Link, chains: Chains, newest: dict[str, dt.date], session: dt.date) -> VendorHealth:
    """Returns one vendor's state. It is probed only if it is on and the desk is online."""
    vendor = VENDORS[link.vendor.name]
    problem = None
    state = _configured_state(link, chains, has_keys=not link.access.missing)
    if state == "in no chain":
        problem = f"not asked, because of its terms, unless {CHAIN_PREFIX}<KIND> names it"
    elif state == "unchecked" and not link.desk.settings.offline:
        try:
            vendor.probe(link)
            state = "reachable"
        except Exception as error:
            state = "failing"
            problem = link.describe(error)
            if vendor.best_effort:
                problem += ". It is optional"
    latest = newest.get(vendor.source)
    behind = len(link.calendar.sessions(latest + DAY, session)) if latest else None
    in_use = chains.is_named(link) or link.access.credentials or latest
    terms = vendor.terms if vendor.terms and in_use else None
    return VendorHealth(
        vendor.name, state, problem, link.access.missing, vendor.signup, list(vendor.fetchers), latest, behind, terms
    )


def _newest_by_source(snapshot: Snapshot) -> dict[str, dt.date]:
    """Returns the latest day that each source has in the lake."""
    latest = []
    for name, table in TABLES.items():
        if table.day is not None and (recent := snapshot.periods(name)[-2:]):
            # An ex-date may lie ahead.
            rows = snapshot.scan(name, recent[0].first, snapshot.as_of.date())
            latest.append(rows.group_by("source").agg(day=table.day.max()))
    return dict(pl.concat(latest).group_by("source").max().collect().iter_rows()) if latest else {}


def _find_missing_data(snapshot: Snapshot, calendar: Calendar, session: dt.date, chains: Chains) -> Iterator[Lack]:
    """Yields the data that an agent reads and that is missing or old."""

    def is_old(latest: dt.date | None, sessions: int) -> bool:
        return latest is None or latest < calendar.shift(session, -sessions)

    series = dict(
        snapshot.scan("macro").drop_nulls("value").group_by("series").agg(col("date").max()).collect().iter_rows()
    )
    series["SPY"] = snapshot.scan("us_bars").filter(symbol="SPY").select(col("date").max()).collect().item()
    for name in (*EXPECTED, "K200_FUT"):
        if is_old(series.get(name), WEEKLY_STALE_AFTER if name in WEEKLY else STALE_AFTER):
            kind = {"SPY": "us_bars", "K200_FUT": "derivatives"}.get(name, "macro")
            label = "futures and options" if kind == "derivatives" else name
            yield Lack("D1", label, series.get(name), *_suggest_fix(kind, chains.offering(kind, name), chains))
    for kind, agents in READERS.items():
        table = TABLES[KINDS[kind].table]
        latest = snapshot.latest_day(table.name)
        if is_old(latest, table.stale_after_sessions or 0):
            subject = "KOSPI" if kind == "indices" else WHOLE_MARKET
            yield Lack(agents, kind, latest, *_suggest_fix(kind, chains.offering(kind, subject), chains))
    # These are fetched during a run, so only having no vendor is a lack.
    if not chains.asked("half_hours", WHOLE_MARKET):
        latest = snapshot.latest_day("intraday")
        if is_old(latest, 0):
            links = chains.offering("half_hours", WHOLE_MARKET)
            yield Lack("D5", "half_hours", latest, *_suggest_fix("half_hours", links, chains))


def _suggest_fix(kind: str, links: Sequence[Link], chains: Chains) -> tuple[str, tuple[str, ...]]:
    """Returns what would bring this kind of data, and the settings that are missing for that."""
    if any(map(chains.is_on, links)):
        return f"run `bokgi sync {kind}`", ()
    for link in links:
        if link.vendor.name not in chains.switched_off:
            return f"set {' and '.join(link.access.missing)}", link.access.missing
    return "see BOKGI_VENDORS_OFF and the chain's setting", ()


def _find_conflicts(desk: Desk) -> list[Conflict]:
    """Returns the latest figures on which two vendors disagree."""
    found = []
    for name, table in TABLES.items():
        if table.figures and any(part.superseded for part in desk.lake.manifest().tables.get(name, {}).values()):
            figures = pl.concat_str((pl.format(f"{figure} {{}}", figure) for figure in table.figures), separator=", ")
            rows = (
                desk.lake.versions_of(name)
                .filter(grade=CONFLICTING)
                .select(
                    date=table.day,
                    subject=pl.concat_str(table.key[:-1], separator=" "),
                    value=pl.format("{}: {}", "source", figures),
                    used=col("superseded_at").is_null(),
                )
            )
            pairs = rows.filter("used").join(rows.filter(~col("used")), on=["subject", "date"])
            found += [
                Conflict(name, *row)
                for row in pairs.select("subject", "date", "value", "value_right").collect().iter_rows()
            ]
    return sorted(found, key=lambda conflict: (conflict.date, conflict.subject), reverse=True)[:CONFLICTS_SHOWN]
