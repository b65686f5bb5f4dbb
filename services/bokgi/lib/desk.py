"""The dependencies that every handler is given."""

import datetime as dt
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from bokgi.domain.calendar import DISCOVERY_CUTOFF, Calendar, in_seoul
from bokgi.domain.errors import BokgiError
from bokgi.lib.clock import Clock, product_clock, system_clock
from bokgi.lib.settings import Settings
from bokgi.lib.store.calendar_file import read_calendar
from bokgi.lib.store.home import make_private, require_finished_restore
from bokgi.lib.store.lake.objects import Folder, Objects
from bokgi.lib.store.lake.store import Lake, Snapshot
from bokgi_contracts.discovery.events import HalfHoursFetched

# These are imported at their first use. Many commands need none of them, and a discovery reads the lake meanwhile.
if TYPE_CHECKING:
    from bokgi.domain.strategy import Strategy, Universe
    from bokgi.lib.market.features import Market
    from bokgi.lib.store.journal.database import Database
    from bokgi.lib.store.journal.store import Journal
    from bokgi.lib.store.strategy_files import Strategies

MARKETS_KEPT = 8
# A command or a handler reads the user's files many times over.
FILES_FRESH_SECONDS = 2


class Desk:
    """One home's settings, clock, lake, journal and strategies."""

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        make_private(settings.home)
        self.settings = settings
        self.lake = Lake(settings.home / "lake")
        self._shared_files = None
        if settings.lake_url:
            from bokgi.lib.bucket_settings import open_bucket_lake
            from bokgi.lib.store.shared_files import SharedFiles

            self.lake = open_bucket_lake(settings)
            self._shared_files = SharedFiles(settings.home, self.lake.objects)
        # A demo is never in a bucket, and the kill switch must not wait for one.
        self.clock = clock or product_clock(settings.clock, None if settings.lake_url else self.lake)
        self.progress: Callable[[str, float], None] = lambda task, share: None
        """A command that shows progress bars puts itself here."""
        self.meter: Callable[[str, str, str, Mapping[str, int], float], None] = lambda *call: None
        """Told each model call's agent, model, outcome, tokens and dollars. A server puts its metrics here."""
        self.note_fetch: Callable[[str, bool], None] = lambda vendor, answered: None
        """Told each request's vendor, and whether it answered. A server puts its metrics here."""
        self.reports = settings.home / "reports"
        # A run's stages ask for the same figures one after another, and a backlog's runs take turns.
        self._market = lru_cache(maxsize=MARKETS_KEPT)(self._read_market)

    @cached_property
    def journal(self) -> "Journal":
        """Opens the journal at its first use."""
        from bokgi.lib.store.journal.store import Journal

        require_finished_restore(self.settings.home)
        return Journal(self.open_database(), self.clock, self.real_time, is_only_queue=self.settings.nats_url is None)

    def open_database(self) -> "Database":
        """Opens the journal's database, even while a restore is unfinished."""
        from bokgi.lib.store.journal.database import Database, journal_url

        # A library may have made the home since, for a lock or a download.
        make_private(self.settings.home)
        configured = self.settings.journal_url
        url = journal_url(configured.get_secret_value() if configured else None, self.settings.home)
        return Database(url, self.settings.home)

    def close(self) -> None:
        """Closes the journal, at which SQLite folds its log into the file, and leaves a new home private."""
        make_private(self.settings.home)
        if "journal" in vars(self):
            self.journal.database.engine.dispose()

    def share_files(self, unless_within_seconds: float = 0) -> None:
        """Makes the user's files here the same as on the other hosts, if the lake is in a bucket.

        Raises StoreUnavailable if that cannot be done, so it is also the test of whether this host can work.
        """
        if self._shared_files:
            self._shared_files.exchange(unless_within_seconds)

    def can_share_files(self) -> bool:
        """Tells whether `share_files` succeeds now."""
        try:
            self.share_files()
        except BokgiError:
            return False
        return True

    @property
    def strategies(self) -> "Strategies":
        from bokgi.lib.store.strategy_files import Strategies

        self.share_files(FILES_FRESH_SECONDS)
        return Strategies(self.settings.home / "strategies")

    @property
    def saved(self) -> Objects:
        """Returns where every gateway finds the reports that no run can write again, by their names in a home."""
        return self.lake.objects if self.settings.lake_url else Folder(self.settings.home)

    def calendar(self) -> Calendar:
        """Returns the KRX calendar with the home's corrections.

        It is read afresh each time, so that a running service learns of a closure without a restart.
        """
        self.share_files(FILES_FRESH_SECONDS)
        return read_calendar(self.settings.home)

    @property
    def is_trial(self) -> bool:
        """Tells whether BOKGI_CLOCK is set."""
        return self.settings.clock is not None

    def real_time(self) -> dt.datetime:
        """Returns the time for deadlines, which BOKGI_CLOCK does not move."""
        return system_clock() if self.is_trial else self.clock()

    def session(self, day: dt.date | None) -> dt.date:
        """Returns `day` if it is a KRX session that has closed, or for None the latest such session."""
        return self.calendar().finished_session(day, self.clock())

    def snapshot(self, day: dt.date, lake_version: int | None = None) -> Snapshot:
        """Returns the lake as discovery knew it on `day`."""
        return self.lake.snapshot(in_seoul(day, DISCOVERY_CUTOFF), lake_version)

    def market(
        self, day: dt.date, lake_version: int, strategy: "Strategy", intraday_version: int | None = None
    ) -> "Market":
        """Returns discovery's figures for `day`, from memory if they were asked for lately.

        `intraday_version` is a later version of the lake, from which only the half-hour bars are taken.
        """
        stamp = self.lake.manifest(lake_version).stamp
        versions = (lake_version, intraday_version or lake_version)
        return self._market(day, versions, stamp, self.calendar(), strategy.universe)

    def latest_market(self, day: dt.date, strategy: "Strategy") -> "Market":
        """Returns discovery's figures for `day` from the lake's current version."""
        return self.market(day, self.lake.manifest().version, strategy)

    def market_of(self, run_id: str, lake_version: int) -> tuple["Market", "Strategy"]:
        """Returns the figures and the strategy of a discovery run, with any half-hour bars that it has fetched."""
        from bokgi.domain.strategy_file import parse_strategy

        run = self.journal.run(run_id)
        strategy = parse_strategy(run.rules)
        fetched = self.journal.event(run_id, HalfHoursFetched) if run.online else None
        return self.market(run.date, lake_version, strategy, fetched.lake_version if fetched else None), strategy

    def _read_market(
        self, day: dt.date, versions: tuple[int, int], stamp: str, calendar: Calendar, universe: "Universe"
    ) -> "Market":
        """Opens the market on the lake's and the half-hour bars' versions. `stamp` is only part of the cache's key."""
        from bokgi.lib.market.features import Market

        snapshot = self.snapshot(day, versions[0]).with_table("intraday", self.lake.manifest(versions[1]))
        return Market.of(snapshot, calendar, day, day, [universe])
