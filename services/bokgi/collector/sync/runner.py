"""`bokgi sync`: every kind's jobs at once, each vendor within its own limits."""

import dataclasses
import datetime as dt
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from filelock import FileLock, Timeout
from msgspec.structs import replace

from bokgi.collector.ledger import HISTORY, Mark, after_close_key, empty_result_key, extend_ledger, read_ledger
from bokgi.collector.sync.batches import BatchWriter
from bokgi.collector.sync.chains import Chains
from bokgi.collector.sync.fetching import Fetcher
from bokgi.collector.sync.kinds import KINDS, Kind, Scope
from bokgi.collector.sync.outcome import Failure, Outcome
from bokgi.collector.sync.planning import Job, Plan, Planner
from bokgi.collector.sync.report import KindReport, SyncReport, VendorOff, summarize_kind
from bokgi.collector.sync.screening import BoardSizes
from bokgi.collector.vendors.needs import Need
from bokgi.collector.writer import Change
from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.lib.bus.logs import thread_pool
from bokgi.lib.desk import Desk
from bokgi.lib.settings import vendor_settings_digest
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.common import Reason

JOBS_AT_ONCE = 4
FOR_EVER = dt.date(9000, 1, 1)
# The keyless sources of bars. One maintainer's KRX login feeds both, so they stop together.
FINANCE_DATA = {"marcap", "fdr_cache"}
# One session without bars is only late.
STALLED_SESSIONS = 2


@dataclass
class _KindWork:
    """One kind's part of a sync, so far."""

    kind: Kind
    plan: Plan
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)


def kinds_named(names: Sequence[str]) -> list[Kind]:
    """Returns the kinds that the user named, or all of them if none was named."""
    wanted = [name.lower().replace("-", "_") for name in names]
    for name in wanted:
        if name not in KINDS:
            raise BadInput("error.sync_no_kind", name=name, near=did_you_mean(name, KINDS), kinds=", ".join(KINDS))
    return [kind for kind in KINDS.values() if kind.name in wanted or not wanted]


class Sync:
    """One download of these kinds over this scope. With `refresh`, what is stored is asked for again."""

    def __init__(self, desk: Desk, scope: Scope, kinds: Sequence[Kind], *, refresh: bool = False) -> None:
        if desk.settings.offline:
            raise BadInput("error.sync_offline")
        if desk.lake.manifest().demo:
            raise BadInput("error.sync_demo_lake", root=desk.lake.objects.place())
        self.desk = desk
        self.scope = scope
        self.kinds = kinds
        self.refresh = refresh
        self.chains = Chains(desk)
        self._shares_done: dict[str, dict[str, float]] = {}
        self._lock = threading.Lock()
        on = {name: link for name, link in self.chains.links.items() if self.chains.is_on(link)}
        for link in self.chains.links.values():
            link.progress = self._report_progress
            link.for_run = scope.for_run
            link.peers = on

    def plan(self, kind: Kind) -> Plan:
        """Returns what is left to fetch of this kind, as the lake and the ledger are now."""

        def vendors(name: str, subject: str) -> list[str]:
            return [link.vendor.name for link in self.chains.asked(name, subject)]

        ledger = read_ledger(self.desk.lake)
        calendar = self.desk.calendar()
        return Planner(self.scope, self._snapshot(), ledger, calendar, vendors, self.refresh).plan(kind)

    def run(self) -> SyncReport:
        """Fetches every kind, stage by stage, and returns the report. The links are closed afterwards."""
        works: list[_KindWork] = []
        if KINDS["bars"] in self.kinds:
            extend_ledger(self.desk.lake, {HISTORY: Mark(self.scope.first, FOR_EVER, self.desk.clock())})
        # The links close first, so that an interruption does not wait for the jobs that are queued.
        with thread_pool(len(KINDS)) as pool, self.chains:
            for _, stage in groupby(sorted(self.kinds, key=lambda kind: kind.stage), lambda kind: kind.stage):
                works += pool.map(self._sync_kind, list(stage))
            list(pool.map(self._retry_unproven, works))
        links = self.chains.links.values()
        return SyncReport(
            lake_version=self.desk.lake.manifest().version,
            kinds=[self._report(work) for work in works],
            vendors_off=self._vendors_off(),
            calls=sum(link.calls for link in links),
            downloaded_bytes=sum(link.bytes for link in links),
        )

    def _snapshot(self) -> Snapshot:
        """Returns the lake as it is now."""
        return self.desk.lake.snapshot(self.desk.clock())

    def _sync_kind(self, kind: Kind) -> _KindWork:
        """Plans one kind and does its jobs."""
        with self._lock_kind(kind):
            work = _KindWork(kind, self.plan(kind))
            self._shares_done[kind.name] = {job.need.subject: 0.0 for job in work.plan.jobs}
            work.outcomes = self._do_jobs(work, work.plan.jobs)
        return work

    def _retry_unproven(self, work: _KindWork) -> None:
        """Asks once more for the sessions that had no proven close. The other kinds have often taken minutes."""
        jobs = []
        for job in work.plan.jobs:
            outcome = work.outcomes[job.need.subject]
            if outcome.is_worth_retrying:
                need = dataclasses.replace(job.need, sessions=tuple(outcome.missing))
                jobs.append(Job(need, frozenset(outcome.missing)))
        if jobs:
            with self._lock_kind(work.kind):
                for subject, retry in self._do_jobs(work, jobs).items():
                    work.outcomes[subject] = work.outcomes[subject].followed_by(retry)

    def _do_jobs(self, work: _KindWork, jobs: Sequence[Job]) -> dict[str, Outcome]:
        """Does the jobs side by side, commits their rows, and returns their outcomes by subject."""
        batch = BatchWriter(self.desk, work.kind, self.chains.order[work.kind.name])
        fetcher = Fetcher(work.kind, batch, BoardSizes(self._snapshot))
        with thread_pool(JOBS_AT_ONCE) as pool:
            try:
                outcomes = list(pool.map(partial(self._do_job, fetcher), jobs))
            finally:
                batch.commit()
        work.changes += batch.changes
        return {job.need.subject: outcome for job, outcome in zip(jobs, outcomes, strict=True)}

    def _report(self, work: _KindWork) -> KindReport:
        """Returns the summary of what the sync did for one kind of data."""
        kind = work.kind
        subjects = kind.subjects(self.scope)
        unserved = [subject for subject in subjects if not self.chains.asked(kind.name, subject)]
        this_year = work.outcomes.get(str(self.scope.session.year))
        if kind.name == "bars" and this_year:
            this_year.remarks += self._stall_remarks(this_year)
        return summarize_kind(kind, subjects, unserved, work.outcomes, work.changes, work.plan.given_up)

    def _stall_remarks(self, bars: Outcome) -> list[Failure]:
        """Returns a remark if both FinanceData sources answered, and neither has the latest sessions."""
        lacking = {failure.vendor for failure in bars.failures if failure.is_lasting or failure.is_not_yet}
        if bars.done or not lacking >= FINANCE_DATA:
            return []
        calendar = self.desk.calendar()
        latest = self._snapshot().latest_day("bars")
        is_recent = self.scope.session >= calendar.shift(self.desk.session(None), -1)
        if (
            latest is None
            or not is_recent
            or len(calendar.sessions(latest + DAY, self.scope.session)) < STALLED_SESSIONS
        ):
            return []
        problem = f"have stalled since {latest}, which a free KRX key (BOKGI_KRX_KEY) cures"
        return [Failure("marcap and fdr_cache", problem, note=Reason("note.stalled", {"date": str(latest)}))]

    @contextmanager
    def _lock_kind(self, kind: Kind) -> Iterator[None]:
        """Holds the kind's lock. A second process waits here, and then finds the work done."""
        lock = FileLock(self.desk.lake.root / "locks" / f"{kind.name}.lock")
        try:
            turn = lock.acquire(blocking=False)
        except Timeout:
            with self._lock:
                self.desk.progress(f"{kind.name}, after another sync", 0)
            turn = lock.acquire(cancel_check=self.chains.closed.is_set)
        with turn:
            yield

    def _do_job(self, fetcher: Fetcher, job: Job) -> Outcome:
        """Does one job, and marks in the ledger what was asked and how it was answered."""
        need = job.need
        asked_at = self.desk.clock()
        self._report_progress(need, 0)
        outcome = fetcher.run(job, self.chains.asked(need.kind, need.subject))
        mark = Mark(need.first, need.last, asked_at, tuple(outcome.served_by))
        # For sessions the lake itself shows what is still missing.
        if outcome.done or need.sessions:
            fetcher.batch.mark(need.key, mark)
        for day in outcome.provisional:
            fetcher.batch.mark(after_close_key(need.key, day), Mark(day, day, asked_at))
        if outcome.failures and outcome.is_settled and (fetcher.kind.merged or not outcome.done):
            fetcher.batch.mark(
                empty_result_key(need.key), replace(mark, setup=vendor_settings_digest(), refused=outcome.was_refused)
            )
        self._report_progress(need, 1)
        return outcome

    def _report_progress(self, need: Need, share: float) -> None:
        """Reports the kind's progress, now that this share of the need is done."""
        with self._lock:
            shares = self._shares_done[need.kind]
            shares[need.subject] = share
            self.desk.progress(need.kind, sum(shares.values()) / len(shares))

    def _vendors_off(self) -> list[VendorOff]:
        """Returns the vendors that would have been asked if they had their keys."""
        wanted: dict[str, list[str]] = {}
        for kind in self.kinds:
            offering = {
                link for subject in kind.subjects(self.scope) for link in self.chains.offering(kind.name, subject)
            }
            for link in offering:
                if link.access.missing and link.vendor.name not in self.chains.switched_off:
                    wanted.setdefault(link.vendor.name, []).append(kind.name)
        links = self.chains.links
        return [VendorOff(name, links[name].access.missing, wanted[name]) for name in links if name in wanted]
