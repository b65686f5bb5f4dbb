"""Backing up a home that is in use.

The journal is read first, at one instant. The lake keeps every version that a run has pinned, so read afterwards it
has them all. Within the lake the order is the reverse of a sync's: its ledger, its current version, then the files.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import msgspec

from bokgi.collector.ledger import LEDGER
from bokgi.domain.errors import BadInput, BokgiError, sentence
from bokgi.lib.desk import Desk
from bokgi.lib.store.backup import rows
from bokgi.lib.store.backup.contents import (
    INDEX,
    KEPT,
    LAKE,
    Index,
    Summary,
    entries,
    file_member,
    files_under,
    is_disposable,
)
from bokgi.lib.store.files import replacing
from bokgi.lib.store.home import BACKTESTS, SAVED_BACKTEST
from bokgi.lib.store.journal.schema import REVISION
from bokgi.lib.store.lake.manifest import LATEST_COPY, file_damage, version_file
from bokgi.lib.store.lake.store import Lake


def save(desk: Desk, path: Path) -> Summary:
    """Writes a backup to a new file, which appears only once it is complete."""
    if path.exists():
        raise BadInput("error.backup_exists", path=path)
    with replacing(path) as file:
        return write_backup(desk, file)


def write_backup(desk: Desk, out: IO[bytes]) -> Summary:
    """Checks the journal and the lake for damage, and writes the home to `out` as a zip archive."""
    home = desk.settings.home
    database = desk.journal.database
    database.check()
    desk.share_files()
    packs = desk.lake.manifest().packs
    with _unless_compacted(desk, packs):
        desk.lake.check_files()
    with database.reading() as connection:
        if rows.is_empty(connection) and not any(_contents(desk)):
            raise BokgiError("error.backup_nothing", home=home)
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        created_at = desk.clock()
        tables = rows.dump(database, archive)
        with _unless_compacted(desk, packs):
            files = [_add_file(archive, name, content) for name, content in _contents(desk)]
        # Last, so that a backup that was interrupted has none.
        index = Index(created_at=created_at, journal_format=REVISION, tables=tables, files=files)
        archive.compression = ZIP_DEFLATED
        archive.writestr(INDEX, msgspec.json.format(msgspec.json.encode(index)))
    kept = set(KEPT) - {LAKE} if desk.settings.lake_url else KEPT
    others = (entry for entry in entries(home) if entry.name not in kept and not is_disposable(entry))
    return Summary.of(index, left_out=tuple(entry.name for entry in others))


@contextmanager
def _unless_compacted(desk: Desk, packs: str) -> Iterator[None]:
    """Fails if the lake no longer has these packs at the end."""
    try:
        yield
    finally:
        if desk.lake.manifest().packs != packs:
            raise BokgiError("error.backup_compacted")


def _contents(desk: Desk) -> Iterator[tuple[str, bytes]]:
    """Yields each file to back up with its name in a home, lazily, so that only one is in memory."""
    home = desk.settings.home
    yield from ((f"{LAKE}/{name}", content) for name, content in _lake_contents(desk.lake))
    for entry in KEPT:
        if entry != LAKE:
            yield from ((path.relative_to(home).as_posix(), path.read_bytes()) for path in files_under(home / entry))
    for name in filter(SAVED_BACKTEST.fullmatch, desk.saved.list(BACKTESTS)):
        if not (home / name).exists() and (content := desk.saved.get(name)):
            yield name, content


def _lake_contents(lake: Lake) -> Iterator[tuple[str, bytes]]:
    """Yields the ledger, and then the files of the version that is current after that and of the earlier ones."""
    if ledger := lake.objects.get(LEDGER):
        yield LEDGER, ledger
    current = lake.manifest()
    sources = {name: name for name in lake.committed_files(current)}
    if current.version:
        sources[LATEST_COPY] = version_file(current.version)
    for name, source in sources.items():
        content = lake.objects.get(source)
        if content is None:
            raise file_damage(lake.objects, source, sentence("error.lake_manifest_missing"))
        yield name, content


def _add_file(archive: ZipFile, name: str, content: bytes) -> str:
    """Writes one of the home's files into the archive, and returns its name."""
    archive.compression = ZIP_STORED if name.endswith(".parquet") else ZIP_DEFLATED
    with archive.open(file_member(name), "w", force_zip64=True) as member:
        member.write(content)
    return name
