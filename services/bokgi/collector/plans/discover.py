"""What a discovery needs of the lake, and what its report should say of the data that it got."""

import datetime as dt
from collections.abc import Sequence

from polars import col

from bokgi.collector.coverage import coverage_of, has_groups, source_notes
from bokgi.collector.ledger import HISTORY, read_ledger
from bokgi.collector.plans.data_plan import DataPlan, may_fetch
from bokgi.collector.plans.gap_notes import listing_notes, macro_notes
from bokgi.domain.errors import RunStop, data_unavailable
from bokgi.domain.features.macro import NET_LIQUIDITY_PARTS, WEEKLY_STALE_AFTER
from bokgi.domain.strategy import Strategy
from bokgi.domain.strategy_file import parse_strategy
from bokgi.lib.desk import Desk
from bokgi.lib.records.statistics import Statistics
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.messages import RunEvent
from bokgi_contracts.core.runs import Run
from bokgi_contracts.discovery.events import (
    DataReady,
    DataSynced,
    HalfHoursFetched,
    HalfHoursRequested,
    RecordsMeasured,
)

REGIME_SERIES = {*NET_LIQUIDITY_PARTS, "VIX"}
UNFETCHED = ("note.vendor_failed", "note.vendor_lacks")
# The sync's notes that say why a run lacks its data, the most telling first, and the problem that each becomes.
CAUSES = {"note.stalled": "problem.stalled", "note.snapshot": "problem.snapshot", "note.unproven": "problem.unproven"}
GROUP_TERMS = {"theme_rs", "rs_vs_theme", "theme", "industry"}


class DiscoveryPlan(DataPlan):
    def is_covered(self, run: Run, desk: Desk) -> bool:
        if _files_cover(run, desk):
            return True
        from bokgi.collector.plans.downloads import lacks_data

        return not lacks_data(run.date, desk)

    def fetch(self, run: Run, desk: Desk) -> Sequence[Reason]:
        from bokgi.collector.plans.downloads import sync_date

        return sync_date(run.date, desk)

    def next_event(self, run: Run, fetched: Sequence[Reason] | None, desk: Desk) -> RunEvent:
        """Sends new data to the lab first, because the report shows each strategy's record on it."""
        # A study's sync, or `sync --no-measure`, also leaves data that the lab has not seen.
        if fetched is not None or (may_fetch(run, desk) and _is_unmeasured(run.date, desk)):
            return DataSynced(run_id=run.id, notes=tuple(fetched or ()))
        return _pin_data(run, [], desk)


def pin_measured_data(event: RecordsMeasured, desk: Desk) -> list[DataReady]:
    """Lets a run go on once the lab has measured what it downloaded."""
    synced = desk.journal.event(event.run_id, DataSynced)
    return [_pin_data(desk.journal.run(event.run_id), list(synced.notes if synced else ()), desk)]


def _pin_data(run: Run, notes: list[Reason], desk: Desk) -> DataReady:
    """Fixes the version of the lake that the whole run will read. Stops the run if that cannot answer for its date."""
    strategy = parse_strategy(run.rules)
    market = desk.latest_market(run.date, strategy)
    snapshot = market.snapshot
    calendar = market.calendar
    try:
        coverage = coverage_of(market)
    except RunStop:
        if stop := _unfetched(notes):
            raise stop from None
        raise
    notes += coverage.notes
    if _needs_groups(strategy) and not has_groups(snapshot, run.date):
        raise data_unavailable("problem.no_groups", strategy=run.strategy)
    online = may_fetch(run, desk)
    if from_vendors := _is_synced(run.date, desk):
        notes += source_notes(snapshot, calendar, run.date)
        notes += listing_notes(desk.lake, calendar, run.date)
    if strategy.gates.D1:
        notes += macro_notes(market, online=online and from_vendors)
    if "financials" not in snapshot.manifest.tables and strategy.gates.D6:
        notes.append(Reason("note.no_financials"))
    return DataReady(
        run_id=run.id,
        lake_version=snapshot.manifest.version,
        data_dates=coverage.data_dates,
        notes=tuple(notes),
        live=online and from_vendors,
    )


def _unfetched(notes: list[Reason]) -> RunStop | None:
    """Returns the stop that says why the sync did not bring the bars, the listing or the index, if it did not."""
    from bokgi.collector.sync.kinds import ESSENTIAL_KINDS

    essential = [note for note in notes if note.values.get("kind") in ESSENTIAL_KINDS]
    failed = [note for note in essential if note.key in UNFETCHED]
    if not failed:
        return None
    failures = " ".join(f"{str(note.values['kind']).capitalize()}: {note.values['failures']}." for note in failed)
    for key, problem in CAUSES.items():
        for note in essential:
            if note.key == key:
                return data_unavailable(problem, **note.values, failures=failures)
    outage = any(note.key == "note.vendor_failed" for note in failed)
    return data_unavailable("problem.sync_failed" if outage else "problem.not_served", failures=failures)


def _needs_groups(strategy: Strategy) -> bool:
    """Returns whether the strategy reads themes or industries."""
    fields = (name for formula in strategy.formulas for name in formula.fields())
    return strategy.gates.D4 is not None or not GROUP_TERMS.isdisjoint(fields)


def fetch_half_hours(event: HalfHoursRequested, desk: Desk) -> list[HalfHoursFetched]:
    """Downloads the half-hour bars of the stocks that have reached D5."""
    from bokgi.collector.plans.downloads import sync_half_hours

    notes = sync_half_hours(desk.journal.run(event.run_id).date, event.codes, desk)
    version = desk.lake.manifest().version
    return [HalfHoursFetched(run_id=event.run_id, codes=event.codes, lake_version=version, notes=notes)]


def _is_unmeasured(day: dt.date, desk: Desk) -> bool:
    """Returns whether vendors brought the day's data, and the lab has yet to measure it."""
    return _is_synced(day, desk) and not Statistics.latest(desk.journal, day).is_of(desk.lake.manifest())


def _is_synced(day: dt.date, desk: Desk) -> bool:
    """Returns whether vendors brought the day's bars, or were asked for them."""
    if HISTORY not in read_ledger(desk.lake):
        return False
    sources = desk.snapshot(day).scan("bars", day, day).select(col("source").unique()).collect()["source"]
    return sources.is_empty() or not sources.str.starts_with("file:").all()


def _files_cover(run: Run, desk: Desk) -> bool:
    """Returns whether imported files have the day's bars and D1's series."""
    if _is_synced(run.date, desk):
        return False
    market = desk.latest_market(run.date, parse_strategy(run.rules))
    try:
        coverage_of(market)
    except RunStop:
        return False
    since = market.calendar.shift(run.date, -WEEKLY_STALE_AFTER)
    recent = market.snapshot.scan("macro", since).select(col("series").unique())
    return set(recent.collect()["series"]) >= REGIME_SERIES


PLAN = DiscoveryPlan()
