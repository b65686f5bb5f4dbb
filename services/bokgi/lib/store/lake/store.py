"""Reading the lake: one pinned version, as it was known at one instant."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
import polars as pl
from polars import col

from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BokgiError, Sentence, sentence
from bokgi.lib.store.lake.manifest import (
    LakeDamaged,
    Manifest,
    Part,
    Period,
    file_problem,
    read_manifest,
    restore_advice,
)
from bokgi.lib.store.lake.packs import PACKS_COPY, PACKS_FILE, read_packs
from bokgi.lib.store.lake.parquet import scan_periods
from bokgi.lib.store.lake.tables import TABLES


def _scan(table: str, root: Path, version: int, periods: Sequence[Period]) -> pl.LazyFrame:
    """Scans every row of a version's periods, superseded or not, from the files that hold them now."""
    packs = read_packs(root)
    if periods and not packs.keeps(version):
        raise BokgiError("error.lake_version_compacted")
    return scan_periods(TABLES[table], root, (packs.resolve(period.parts) for period in periods))


@lru_cache(maxsize=64)
def _stocks_in(root: Path, version: int, parts: tuple[Part, ...]) -> pl.Series:
    """Returns the codes that have a bar in this period."""
    return _scan("bars", root, version, [Period(parts)]).select(col("code").unique()).collect().to_series()


@dataclass(frozen=True)
class Lake:
    """The folder of market data, with its earlier versions."""

    root: Path

    def manifest_path(self, version: int | None = None) -> Path:
        """Returns the path of this version's manifest, or of the current one's."""
        return self.root / ("manifest.json" if version is None else f"versions/{version}.json")

    def manifest(self, version: int | None = None) -> Manifest:
        """Returns this version, or the current one. Only a lake that was never written reads as empty."""
        if version is None:
            return self._current_manifest()
        return self._read_manifest(version) if version else Manifest()

    def versions(self) -> list[int]:
        """Returns the numbers in versions/, in order. The last may be of a write that has yet to commit."""
        return sorted(int(path.stem) for path in self.root.glob("versions/*.json") if path.stem.isdecimal())

    def kept_versions(self) -> list[int]:
        """Returns the committed versions that no compaction has retired, in order."""
        current = self.manifest().version
        packs = read_packs(self.root)
        return [version for version in self.versions() if version <= current and packs.keeps(version)]

    def files_of(self, manifest: Manifest) -> list[Part]:
        """Returns the files that hold this version's rows now."""
        packs = read_packs(self.root)
        return [part for period in manifest.periods() for part in packs.resolve(period.parts)]

    def check_files(self) -> None:
        """Verifies every file of every version, and raises LakeDamaged for the first that is not as written."""
        current = self.manifest()
        verified = {part.verified(self.root).file for part in self.files_of(current)}
        if current.version and self.manifest(current.version) != current:
            problem = sentence(
                "error.lake_manifests_differ", path=self.manifest_path(), copy=self.manifest_path(current.version)
            )
            raise LakeDamaged(problem, restore_advice(self.root))
        try:
            # Newest first, because a later version may have the checksum of a file that an earlier one lacks.
            for version in reversed(self.kept_versions()):
                for part in self.files_of(self.manifest(version)):
                    if part.file not in verified and (self.root / part.file).exists():
                        verified.add(part.verified(self.root).file)
        except LakeDamaged as damage:
            raise LakeDamaged(damage.problem, sentence("error.lake_earlier_version_advice")) from damage

    def committed_files(self) -> list[Path]:
        """Returns the files of the current and the earlier versions, which only a compaction changes or removes."""
        versions = self.kept_versions()
        parts = {part.file for version in versions for part in self.files_of(self.manifest(version))}
        paths = [
            *(self.root / file for file in (*sorted(parts), PACKS_FILE, PACKS_COPY)),
            *map(self.manifest_path, versions),
        ]
        return [path for path in paths if path.exists()]

    def manifest_damage(self, problem: Sentence | str) -> LakeDamaged:
        """Returns the error for a manifest.json that is lost, damaged or out of date."""
        way_back = restore_advice(self.root)
        if versions := self.versions():
            way_back = sentence(
                "error.lake_copy_manifest", copy=self.manifest_path(versions[-1]), path=self.manifest_path()
            )
        return LakeDamaged(file_problem(self.manifest_path(), problem), way_back)

    def _current_manifest(self) -> Manifest:
        """Reads manifest.json, and raises LakeDamaged if it is lost or has fallen behind the versions."""
        try:
            manifest = self._read_manifest(None)
        except LakeDamaged:
            # The first write makes a manifest before any other file, and may have done so just now.
            if not (self.manifest_path().exists() or self.versions() or any(self.root.glob("*/*.parquet"))):
                return Manifest()
            manifest = self._read_manifest(None)
        # A write that is under way, or was killed, is one version ahead. The second read allows for two quick writes.
        behind = self.manifest_path(manifest.version + 2).exists() or read_packs(self.root).version > manifest.version
        if behind and self._read_manifest(None) == manifest:
            raise self.manifest_damage(sentence("error.lake_manifest_outdated"))
        return manifest

    def _read_manifest(self, version: int | None) -> Manifest:
        """Reads a manifest, and raises LakeDamaged if it is missing or unreadable."""
        path = self.manifest_path(version)
        try:
            return read_manifest(path)
        except FileNotFoundError:
            problem = sentence("error.lake_manifest_missing")
        except ValueError as error:
            problem = sentence("error.lake_manifest_unreadable", cause=error)
        if version is None:
            raise self.manifest_damage(problem)
        raise LakeDamaged(file_problem(path, problem), restore_advice(self.root))

    def snapshot(self, as_of: dt.datetime, version: int | None = None) -> "Snapshot":
        """Returns this version of the lake, by default the current one, as it was known at `as_of`."""
        return Snapshot(self.root, self.manifest(version), as_of.astimezone(SEOUL))

    def versions_of(self, table: str) -> pl.LazyFrame:
        """Scans every value that the table has held or been offered, for an audit and never for a decision."""
        manifest = self.manifest()
        return _scan(table, self.root, manifest.version, manifest.periods(table))


@dataclass(frozen=True)
class Snapshot:
    """One version of the lake as it was known at `as_of`.

    It is the only way to the data, and so the one place that keeps the future out.
    """

    root: Path
    manifest: Manifest
    as_of: dt.datetime

    @cached_property
    def _as_of_literal(self) -> pl.Expr:
        """Returns `as_of` as an expression, made once: polars runs a query to make a literal with a time zone."""
        return pl.lit(self.as_of)

    def with_table(self, table: str, source: Manifest) -> "Snapshot":
        """Returns this snapshot with one table taken from another version of the lake."""
        tables = self.manifest.tables | {name: parts for name, parts in source.tables.items() if name == table}
        return Snapshot(self.root, msgspec.structs.replace(self.manifest, tables=tables), self.as_of)

    def periods(self, table: str) -> list[Period]:
        """Returns the table's periods, oldest first, without those that are wholly about the future."""
        today = self.as_of.date()
        return [period for period in self.manifest.periods(table) if period.first is None or period.first <= today]

    def scan(self, table: str, first: dt.date | None = None, last: dt.date | None = None) -> pl.LazyFrame:
        """Scans the known rows about the days from `first` to `last`. Other periods' files are not opened."""
        return self._known_rows(table, first, last, until=self._as_of_literal)

    def vintages(self, table: str, first: dt.date) -> pl.LazyFrame:
        """Scans the rows from `first`, revised values included, for a reader that goes by each row's `known_at`."""
        return self._known_rows(table, first, None, until=col("known_at"))

    def may_have_bars(self, codes: Iterable[str], first: dt.date, last: dt.date) -> bool:
        """Tells whether any file of the span has bars of these stocks. False saves reading it."""
        wanted = pl.Series(codes, dtype=pl.String).implode()
        periods = reversed(self._periods_about("bars", first, last))
        stocks = (_stocks_in(self.root, self.manifest.version, tuple(period.parts)) for period in periods)
        return any(codes.is_in(wanted).any() for codes in stocks)

    def _periods_about(self, table: str, first: dt.date, last: dt.date) -> list[Period]:
        """Returns the table's periods that may have rows about the days from `first` to `last`."""
        periods = self.periods(table)
        return [period for period in periods if (period.last or last) >= first and (period.first or first) <= last]

    def _known_rows(self, table: str, first: dt.date | None, last: dt.date | None, until: pl.Expr) -> pl.LazyFrame:
        """Scans the span's rows that were known at `as_of`, less those that were superseded by `until`."""
        spec = TABLES[table]
        first = first or dt.date.min
        last = last or dt.date.max
        periods = self._periods_about(table, first, last)
        rows = _scan(table, self.root, self.manifest.version, periods).filter(col("known_at") <= self._as_of_literal)
        revised = any(period.is_revised for period in periods)
        if revised:
            rows = rows.filter(col("superseded_at").is_null() | (col("superseded_at") > until))
        rows = rows.drop("superseded_at")
        # Finding an instant's day is dear, and whole files need no cutting.
        whole = not revised and all(period.lies_within(first, last) for period in periods)
        return rows if spec.day is None or whole else rows.filter(spec.day.is_between(first, last))

    def latest_day(self, table: str, until: dt.date | None = None) -> dt.date | None:
        """Returns the latest day, up to `until`, that the table has known rows about."""
        day = TABLES[table].day
        if day is None:
            return None
        for period in reversed(self.periods(table)):
            latest: dt.date | None = self.scan(table, period.first, until).select(day.max()).collect().item()
            if latest:
                return latest
        return None
