"""Reading the lake: one pinned version, as it was known at one instant."""

import datetime as dt
import time
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from polars import col

from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BokgiError, sentence
from bokgi.lib.store.lake.manifest import (
    LATEST_COPY,
    LakeDamaged,
    Manifest,
    Part,
    Period,
    file_damage,
    read_manifest,
    restore_advice,
    version_file,
)
from bokgi.lib.store.lake.objects import Folder, Objects
from bokgi.lib.store.lake.packs import Packs, last_compacted_version, read_packs
from bokgi.lib.store.lake.parquet import scan_periods
from bokgi.lib.store.lake.tables import TABLES
from bokgi.lib.store.once import get_or_compute

# For so long a scan goes by the packs that were last seen. The files that a compaction retires stay for much longer.
PACKS_TRUSTED_SECONDS = 10


class Lake:
    """The market data, with its earlier versions.

    `root` is the folder on this machine that its files are read from: the lake itself, or the cache of its `objects`.
    """

    def __init__(self, root: Path, objects: Objects | None = None) -> None:
        self.root = root
        self.objects = objects or Folder(root)
        self._packs_seen = (0.0, "")
        self._read_packs = lru_cache(maxsize=1)(lambda name: read_packs(self.objects, name))

    def __eq__(self, other: object) -> bool:
        """Tells whether it is the same lake, so that what a process remembers serves all its desks."""
        return isinstance(other, Lake) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.root)

    def manifest(self, version: int | None = None) -> Manifest:
        """Returns this version, or the current one. Only a lake that was never written reads as empty."""
        if version is None:
            asked_at = time.time()
            current = self._current_manifest()
            self._packs_seen = (asked_at, current.packs)
            return current
        if not version:
            return Manifest()
        if (manifest := read_manifest(self.objects, version_file(version))) is None:
            raise file_damage(self.objects, version_file(version), sentence("error.lake_manifest_missing"))
        return manifest

    def snapshot(self, as_of: dt.datetime, version: int | None = None) -> "Snapshot":
        """Returns this version of the lake, by default the current one, as it was known at `as_of`."""
        return Snapshot(self, self.manifest(version), as_of.astimezone(SEOUL))

    def versions(self) -> list[int]:
        """Returns the numbers in versions/, in order."""
        numbers = (name.removeprefix("versions/").removesuffix(".json") for name in self.objects.list("versions"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def packs(self, current: Manifest) -> Packs:
        """Returns what the last compaction had left while this version was the current one."""
        return self._read_packs(current.packs)

    def kept_versions(self, current: Manifest) -> list[int]:
        """Returns the versions up to the current one that no compaction has retired, in order."""
        packs = self.packs(current)
        return [version for version in self.versions() if version <= current.version and packs.keeps(version)]

    def files_of(self, manifest: Manifest, current: Manifest) -> list[Part]:
        """Returns the files that hold a version's rows, while `current` is the current one."""
        packs = self.packs(current)
        return [part for period in manifest.periods() for part in packs.resolve(period.parts)]

    def committed_files(self, current: Manifest) -> list[str]:
        """Returns the files of this and the earlier versions, which only a compaction removes. Manifests come last."""
        versions = self.kept_versions(current)
        parts = {part.file for version in versions for part in self.files_of(self.manifest(version), current)}
        present = self.objects.list()
        return [name for name in (*sorted(parts), current.packs, *map(version_file, versions)) if name in present]

    def check_files(self) -> None:
        """Verifies every file of every version, and raises LakeDamaged for the first that is not as written."""
        current = self.manifest()
        read_packs(self.objects, current.packs)
        unverified = set(self.objects.list())
        for part in self.files_of(current, current):
            part.content(self.objects)
            unverified.discard(part.file)
        if current.version and self.manifest(current.version) != current:
            path, copy = map(self.objects.place, (LATEST_COPY, version_file(current.version)))
            problem = sentence("error.lake_manifests_differ", path=path, copy=copy)
            raise LakeDamaged(problem, restore_advice(self.objects))
        try:
            # Newest first, because a later version may have the checksum of a file that an earlier one lacks.
            for version in reversed(self.kept_versions(current)):
                for part in self.files_of(self.manifest(version), current):
                    if part.file in unverified:
                        part.content(self.objects)
                        unverified.remove(part.file)
        except LakeDamaged as damage:
            raise LakeDamaged(damage.problem, sentence("error.lake_earlier_version_advice")) from damage

    def versions_of(self, table: str) -> pl.LazyFrame:
        """Scans every value that the table has held or been offered, for an audit and never for a decision."""
        manifest = self.manifest()
        return self.scan_periods(table, manifest.version, manifest.periods(table))

    def scan_periods(self, table: str, version: int, periods: Sequence[Period]) -> pl.LazyFrame:
        """Scans every row of a version's periods, superseded or not, from the files that hold them now."""
        seen_at, name = self._packs_seen
        if time.time() - seen_at >= PACKS_TRUSTED_SECONDS:
            name = self.manifest().packs
        try:
            packs = self._read_packs(name)
            if periods and not packs.keeps(version):
                raise BokgiError("error.lake_version_compacted")
            return scan_periods(TABLES[table], self.objects, (packs.resolve(period.parts) for period in periods))
        except LakeDamaged:
            # Downloading can take longer than a compaction keeps the files that it has replaced.
            if self.manifest().packs == name:
                raise
            return self.scan_periods(table, version, periods)

    def _current_manifest(self) -> Manifest:
        """Returns the manifest with the highest number. It lists them only if the copy of the latest is of no use."""
        manifest = None
        with suppress(LakeDamaged):
            manifest = read_manifest(self.objects, LATEST_COPY)
        while manifest and (later := read_manifest(self.objects, version_file(manifest.version + 1))):
            manifest = later
        # Asked last: below it, a missing number may have been deleted, and so need not be the end.
        compacted = last_compacted_version(self.objects)
        if manifest and manifest.version >= compacted:
            return manifest
        if newest := max([compacted, *self.versions()]):
            return self.manifest(newest)
        if not any(name.endswith(".parquet") for name in self.objects.list()):
            return Manifest()
        # The first write makes the copy before any other file, and may have done so just now.
        if (manifest := read_manifest(self.objects, LATEST_COPY)) is None:
            raise file_damage(self.objects, LATEST_COPY, sentence("error.lake_manifest_missing"))
        return manifest


@dataclass(frozen=True)
class Snapshot:
    """One version of the lake as it was known at `as_of`.

    It is the only way to the data, and so the one place that keeps the future out.
    """

    lake: Lake
    manifest: Manifest
    as_of: dt.datetime
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    @cached_property
    def _as_of_literal(self) -> pl.Expr:
        """Returns `as_of` as an expression, made once: polars runs a query to make a literal with a time zone."""
        return pl.lit(self.as_of)

    def with_table(self, table: str, source: Manifest) -> "Snapshot":
        """Returns this snapshot with one table taken from another version of the lake."""
        tables = self.manifest.tables | {name: parts for name, parts in source.tables.items() if name == table}
        return Snapshot(self.lake, msgspec.structs.replace(self.manifest, tables=tables), self.as_of)

    def periods(self, table: str) -> Sequence[Period]:
        """Returns the table's periods, oldest first, without those that are wholly about the future."""
        today = self.as_of.date()
        return get_or_compute(
            self._cache,
            ("periods", table),
            lambda: [period for period in self.manifest.periods(table) if (period.first or today) <= today],
        )

    def scan(self, table: str, first: dt.date | None = None, last: dt.date | None = None) -> pl.LazyFrame:
        """Scans the known rows about the days from `first` to `last`. Other periods' files are not opened."""
        if TABLES[table].day is None:
            return self._listing(table).lazy()
        return self._known_rows(table, first, last, until=self._as_of_literal)

    def vintages(self, table: str, first: dt.date, last: dt.date | None = None) -> pl.LazyFrame:
        """Scans a span's rows, revised values included, for a reader that goes by each row's `known_at`."""
        return self._known_rows(table, first, last, until=col("known_at"))

    def bars(
        self, columns: Sequence[str], first: dt.date | None, last: dt.date | None, codes: Iterable[str] | None = None
    ) -> pl.DataFrame:
        """Reads some columns of the known bars from `first` to `last`: these stocks', or all."""
        if codes is None:
            return self.scan("bars", first, last).select(columns).collect()
        span = (first or dt.date.min, last or dt.date.max)
        periods = self._periods_about("bars", *span)
        is_wanted = self._is_known(periods, until=self._as_of_literal) & col("date").is_between(*span)
        needed = dict.fromkeys([*columns, *is_wanted.meta.root_names()])
        # As a scan's only filter, this one is tried on distinct codes alone. So the other waits until it has run.
        rows = self.lake.scan_periods("bars", self.manifest.version, periods).filter(col("code").is_in(list(codes)))
        return rows.select(*needed).collect().filter(is_wanted)[list(columns)]

    def last_change(self, table: str, period: Period) -> pl.LazyFrame:
        """Scans for `changed_at`: the instant, which may be after `as_of`, from which a period's rows stay the same."""
        rows = self.lake.scan_periods(table, self.manifest.version, [period])
        return rows.select(changed_at=pl.max_horizontal("known_at", "superseded_at").max())

    def latest_day(self, table: str, until: dt.date | None = None) -> dt.date | None:
        """Returns the latest day, up to `until`, that the table has known rows about."""
        day = TABLES[table].day
        if day is None:
            return None

        def find() -> dt.date | None:
            for period in reversed(self.periods(table)):
                latest: dt.date | None = self.scan(table, period.first, until).select(day.max()).collect().item()
                if latest:
                    return latest
            return None

        return get_or_compute(self._cache, ("latest day", table, until), find)

    def _listing(self, table: str) -> pl.DataFrame:
        """Returns the known rows of a table without days. It is small and much asked for, so it is read once."""
        return get_or_compute(
            self._cache, ("rows", table), lambda: self._known_rows(table, None, None, self._as_of_literal).collect()
        )

    def _periods_about(self, table: str, first: dt.date, last: dt.date) -> list[Period]:
        """Returns the table's periods that may have rows about the days from `first` to `last`."""
        periods = self.periods(table)
        return [period for period in periods if (period.last or last) >= first and (period.first or first) <= last]

    def _is_known(self, periods: Sequence[Period], until: pl.Expr) -> pl.Expr:
        """Returns whether a row of these periods was known at `as_of`, and not superseded by `until`."""
        is_known = col("known_at") <= self._as_of_literal
        if any(period.is_revised for period in periods):
            return is_known & (col("superseded_at").is_null() | (col("superseded_at") > until))
        return is_known

    def _known_rows(self, table: str, first: dt.date | None, last: dt.date | None, until: pl.Expr) -> pl.LazyFrame:
        """Scans the span's rows that were known at `as_of`, less those that were superseded by `until`."""
        day = TABLES[table].day
        first = first or dt.date.min
        last = last or dt.date.max
        periods = self._periods_about(table, first, last)
        rows = self.lake.scan_periods(table, self.manifest.version, periods)
        rows = rows.filter(self._is_known(periods, until)).drop("superseded_at")
        # Finding an instant's day is dear, and whole files need no cutting.
        whole = all(period.lies_within(first, last) and not period.is_revised for period in periods)
        return rows if day is None or whole else rows.filter(day.is_between(first, last))
