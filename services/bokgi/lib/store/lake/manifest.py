"""A version of the lake: the files that it is made of, and the checksums that show damage to either."""

import datetime as dt
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import msgspec
import polars as pl
from msgspec.structs import replace

from bokgi.domain.errors import BokgiError, Sentence, sentence
from bokgi.domain.parsing import InvalidValue, parse_json
from bokgi.lib.store.lake.objects import Objects

# Format 2 keeps a revised row beside its successor. In format 3 a period may have several files, or a pack, and
# a version counts from the moment that its manifest exists.
# The earlier formats are read as they are.
FORMAT = 3
# A manifest ends with the checksum of all that comes before it. Early ones have none.
CHECKSUM_FIELD = b',"manifest_crc32":'
CHECKSUM_VALUE = re.compile(rb"(\d{1,10})}")
FILES_REMEMBERED = 16_384
MANIFESTS_REMEMBERED = 8
TABLES_REMEMBERED = 64
# A copy of a recent manifest, from which the current one is found without listing them all.
LATEST_COPY = "manifest.json"


class LakeDamaged(BokgiError):
    """A file of the lake is not as it was written. `way_back` tells the user how to recover."""

    def __init__(self, problem: Sentence | str, way_back: Sentence | str) -> None:
        super().__init__("error.lake_damaged", problem=problem, way_back=way_back)
        self.problem = problem


def file_damage(objects: Objects, name: str, problem: Sentence) -> LakeDamaged:
    """Returns the error that names a file of the lake and what is wrong with it, with advice on restoring it."""
    named = sentence("error.lake_file_problem", path=objects.place(name), problem=problem)
    return LakeDamaged(named, restore_advice(objects))


def restore_advice(objects: Objects) -> Sentence:
    """Returns the ways back from a damaged file of the lake's current version."""
    return sentence("error.lake_restore_advice", root=objects.place())


def version_file(version: int) -> str:
    """Returns the name of a version's manifest."""
    return f"versions/{version}.json"


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """One Parquet file of a table, with the first and last day that its rows are about."""

    file: str
    rows: int
    first: dt.date | None
    last: dt.date | None
    size_bytes: int | None = None
    superseded: int = 0
    """Further rows that were revised, replaced or contradicted."""
    crc32: int | None = None
    """A file from before there were checksums gets one at the lake's next write."""
    version: int = 0
    """The version of the lake that wrote the file or, of a pack, the one whose rows are meant."""
    packed: bool = False
    """The file is a pack, which has the rows of other versions too."""

    @property
    def period(self) -> str:
        """Returns the table and the period, as in `bars/2026-06`."""
        return self.file.partition(".")[0]

    def path(self, objects: Objects) -> Path:
        """Returns a path on this machine to read. A process verifies each file once, and again if it is touched."""
        path = objects.local_path(self.file)
        if not self._is_at(path):
            objects.keep_local(self.file, self.content(objects))
        return path

    def content(self, objects: Objects) -> bytes:
        """Reads the whole file now, and verifies it. One that has no checksum must at least decode."""
        content = objects.get(self.file)
        if content is None or self.size_bytes not in (None, len(content)):
            raise file_damage(objects, self.file, sentence("error.lake_file_cut_off"))
        if self.crc32 is None:
            try:
                pl.read_parquet(content)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise file_damage(objects, self.file, sentence("error.lake_file_undecodable")) from error
        elif zlib.crc32(content) != self.crc32:
            raise file_damage(objects, self.file, sentence("error.lake_file_checksum"))
        return content

    def _is_at(self, path: Path) -> bool:
        """Tells whether there is a file at `path` with the part's size and checksum."""
        try:
            status = path.stat()
        except FileNotFoundError:
            return False
        if self.size_bytes not in (None, status.st_size):
            return False
        return self.crc32 is None or self.crc32 == _remembered_crc32(path, status.st_ctime_ns)


@lru_cache(maxsize=FILES_REMEMBERED)
def _remembered_crc32(path: Path, changed_at_ns: int) -> int:
    """Returns the file's checksum. `changed_at_ns` is only part of the cache's key."""
    return zlib.crc32(path.read_bytes())


class Period:
    """The files of one table's month or year, in one version of the lake."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.name = parts[0].period
        self.first = min((part.first for part in parts if part.first), default=None)
        self.last = max((part.last for part in parts if part.last), default=None)
        self.version = max(part.version for part in parts)
        """Every change writes a file, so two versions of the lake that agree on this have the same rows here."""
        self.is_revised = any(part.superseded for part in parts)

    def lies_within(self, first: dt.date, last: dt.date) -> bool:
        """Tells whether every row is about a day from `first` to `last`."""
        return bool(self.first and self.last and first <= self.first and self.last <= last)


@lru_cache(maxsize=TABLES_REMEMBERED)
def _periods_of(*parts: Part) -> list[Period]:
    """Returns the periods of one table's files. Most tables are the same from one version to the next."""
    period_of = attrgetter("period")
    return [Period(list(same)) for _, same in groupby(sorted(parts, key=period_of), key=period_of)]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """One version of the lake: each table's files."""

    format: int = FORMAT
    version: int = 0
    stamp: str = ""
    """Unique to a change of the data, so that version 1 of a rebuilt lake is not taken for the old version 1."""
    history_stamp: str = ""
    """The stamp of the last write that a backtest could notice."""
    demo: bool = False
    packs: str = ""
    """The file that says what the last compaction left."""
    tables: dict[str, dict[str, Part]] = {}

    def first_day(self, table: str) -> dt.date | None:
        """Returns the earliest day that the table has rows about."""
        return min((part.first for part in self.tables.get(table, {}).values() if part.first), default=None)

    def parts(self) -> list[Part]:
        return [part for parts in self.tables.values() for part in parts.values()]

    def periods(self, table: str | None = None) -> list[Period]:
        """Returns the periods of this table, or of all, each table's oldest first."""
        tables = [table] if table else sorted(self.tables)
        return [period for name in tables for period in _periods_of(*self.tables.get(name, {}).values())]

    @property
    def history(self) -> str:
        """Returns the stamp that changes only when a backtest could notice."""
        return self.history_stamp or self.stamp


class _FormatOnly(msgspec.Struct):
    format: int


def encode_with_checksum(value: msgspec.Struct) -> bytes:
    """Returns the value as JSON that ends with its own checksum."""
    fields = msgspec.json.encode(value).removesuffix(b"}")
    return b"%b%b%d}" % (fields, CHECKSUM_FIELD, zlib.crc32(fields))


def require_checksum(text: bytes) -> None:
    """Raises ValueError if this JSON ends with a checksum that is not its own."""
    fields, _, ending = text.rpartition(CHECKSUM_FIELD)
    checksum = CHECKSUM_VALUE.match(ending)
    if checksum and int(checksum[1]) != zlib.crc32(fields):
        raise InvalidValue("error.lake_manifest_checksum")


def read_manifest(objects: Objects, name: str) -> Manifest | None:
    """Returns the manifest in a file, or None if there is no such file."""
    text = objects.get(name)
    if text is None:
        return None
    try:
        return _parse_manifest(text, objects.place(name))
    except ValueError as error:
        raise file_damage(objects, name, sentence("error.lake_manifest_unreadable", cause=error)) from error


@lru_cache(maxsize=MANIFESTS_REMEMBERED)
def _parse_manifest(text: bytes, place: str) -> Manifest:
    """Returns the manifest in this text, which a run asks for dozens of times. Raises ValueError if it is damaged."""
    require_checksum(text)
    if (found := parse_json(text, _FormatOnly).format) > FORMAT:
        raise BokgiError("error.lake_too_new", path=place, found=found, known=FORMAT)
    manifest = parse_json(text, Manifest)
    return manifest if found == FORMAT else _with_versions(manifest)


def _with_versions(manifest: Manifest) -> Manifest:
    """Returns a manifest of an earlier format, whose files do not say when they were written, as if it wrote all."""
    tables = {
        table: {key: replace(part, version=manifest.version) for key, part in parts.items()}
        for table, parts in manifest.tables.items()
    }
    return replace(manifest, tables=tables)
