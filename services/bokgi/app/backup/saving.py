"""Backing up a home that is in use.

The journal is read first, at one instant. The lake keeps every version that a run has pinned, so read afterwards it
has them all. Within the lake the order is the reverse of a sync's: its ledger, its manifest, then the files.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import msgspec

from bokgi.domain.errors import BadInput, BokgiError
from bokgi.lib.desk import Desk
from bokgi.lib.store.backup import rows
from bokgi.lib.store.backup.contents import (
    INDEX,
    KEPT,
    LAKE_MANIFEST,
    Index,
    Summary,
    entries,
    file_member,
    files_under,
    is_disposable,
)
from bokgi.lib.store.files import replacing
from bokgi.lib.store.journal.schema import REVISION
from bokgi.lib.store.lake.packs import Packs, read_packs

READ_FIRST = ("lake/ledger.json", LAKE_MANIFEST)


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
    packs = read_packs(desk.lake.root)
    with _unless_compacted(desk, packs):
        desk.lake.check_files()
    with database.reading() as connection:
        if rows.is_empty(connection) and not any(_file_names(desk)):
            raise BokgiError("error.backup_nothing", home=home)
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        created_at = desk.clock()
        tables = rows.dump(database, archive)
        with _unless_compacted(desk, packs):
            files = [_add_file(archive, home, name) for name in _file_names(desk)]
        # Last, so that a backup that was interrupted has none.
        index = Index(created_at=created_at, journal_format=REVISION, tables=tables, files=files)
        archive.compression = ZIP_DEFLATED
        archive.writestr(INDEX, msgspec.json.format(msgspec.json.encode(index)))
    others = (entry for entry in entries(home) if entry.name not in KEPT and not is_disposable(entry))
    return Summary.of(index, left_out=tuple(entry.name for entry in others))


@contextmanager
def _unless_compacted(desk: Desk, packs: Packs) -> Iterator[None]:
    """Fails if the lake no longer has these packs at the end. It may be read-only here, so no lock can be had."""
    try:
        yield
    finally:
        if read_packs(desk.lake.root) != packs:
            raise BokgiError("error.backup_compacted")


def _file_names(desk: Desk) -> Iterator[str]:
    """Yields the files to back up, lazily, so that a folder is listed only after those before it are read."""
    home = desk.settings.home
    yield from (name for name in READ_FIRST if (home / name).exists())
    for entry in KEPT:
        paths = desk.lake.committed_files() if home / entry == desk.lake.root else files_under(home / entry)
        yield from (path.relative_to(home).as_posix() for path in paths)


def _add_file(archive: ZipFile, home: Path, name: str) -> str:
    """Copies one of the home's files into the archive, and returns its name."""
    archive.compression = ZIP_STORED if name.endswith(".parquet") else ZIP_DEFLATED
    with (home / name).open("rb") as file, archive.open(file_member(name), "w", force_zip64=True) as member:
        shutil.copyfileobj(file, member)
    return name
