"""Reading the lake: one pinned version, as it was known at one instant."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl
from polars import col

from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import BokgiError
from bokgi.runtime.lake.tables import TABLES

FORMAT = 1


class Part(msgspec.Struct, frozen=True):
    file: str
    rows: int
    first: dt.date | None
    last: dt.date | None
    size_bytes: int | None = None

    def path(self, root: Path) -> Path:
        """Checked here, because polars does not say which file it could not read."""
        path = root / self.file
        if not path.is_file() or self.size_bytes not in (None, path.stat().st_size):
            raise BokgiError(f"The lake's file {path} is missing or cut off. Restore it, or import into a new home.")
        return path


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: int = 0
    stamp: str = ""
    """Unique to a write, so that version 1 of a rebuilt lake is not taken for the old version 1."""
    demo: bool = False
    tables: dict[str, dict[str, Part]] = {}


class _FormatOnly(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Lake:
    root: Path

    def manifest_path(self, version: int | None = None) -> Path:
        return self.root / ("manifest.json" if version is None else f"versions/{version}.json")

    def manifest(self, version: int | None = None) -> Manifest:
        path = self.manifest_path(version)
        if not version and not path.exists():
            return Manifest()
        try:
            text = path.read_bytes()
            if (found := msgspec.json.decode(text, type=_FormatOnly).format) > FORMAT:
                raise BokgiError(
                    f"The lake in {self.root} has format {found}; this bokgi reads up to {FORMAT}. Upgrade bokgi."
                )
            return msgspec.json.decode(text, type=Manifest)
        except (OSError, msgspec.DecodeError) as error:
            raise BokgiError(
                f"The lake's manifest {path} cannot be read ({error}). Restore it, or import into a new home."
            ) from error

    def snapshot(self, as_of: dt.datetime, version: int | None = None) -> "Snapshot":
        return Snapshot(self.root, self.manifest(version), as_of.astimezone(SEOUL))


@dataclass(frozen=True)
class Snapshot:
    """The only way to the data, and so the one place that keeps the future out."""

    root: Path
    manifest: Manifest
    as_of: dt.datetime

    def parts(self, table: str) -> list[Part]:
        """The table's files, oldest first, without those that are wholly about the future."""
        parts = (part for _, part in sorted(self.manifest.tables.get(table, {}).items()))
        return [part for part in parts if part.first is None or part.first <= self.as_of.date()]

    def scan(self, table: str, first: dt.date | None = None, last: dt.date | None = None) -> pl.LazyFrame:
        """The known rows about the days from `first` to `last`. Other periods' files are not opened."""
        spec = TABLES[table]
        first, last = first or dt.date.min, last or dt.date.max
        files = [
            part.path(self.root)
            for part in self.parts(table)
            if (part.last or last) >= first and (part.first or first) <= last
        ]
        if not files:
            return pl.LazyFrame(schema=spec.stored_columns)
        rows = pl.scan_parquet(files, glob=False, hive_partitioning=False).filter(col("known_at") <= self.as_of)
        return rows if spec.day is None else rows.filter(spec.day.is_between(first, last))

    def latest_day(self, table: str, until: dt.date | None = None) -> dt.date | None:
        day = TABLES[table].day
        if day is None:
            return None
        for part in reversed(self.parts(table)):
            latest: dt.date | None = self.scan(table, part.first, until).select(day.max()).collect().item()
            if latest:
                return latest
        return None
