"""Restoring a backup into an empty home: all of it, or nothing.

The files' names are noted in the home before the first is written, and the note is removed once the journal has
committed. While it is there no command opens the journal, and the next restore removes the files that it names.
With BOKGI_LAKE_URL the lake goes into the bucket, which makes this the way from a folder into one, and back.
"""

import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import msgspec
from alembic.util import CommandError
from sqlalchemy import exc

from bokgi.domain.errors import BadInput, BokgiError, Sentence, sentence
from bokgi.domain.parsing import InvalidValue, parse_json
from bokgi.lib.desk import Desk
from bokgi.lib.records.lake_users import note_journal
from bokgi.lib.store.backup import rows
from bokgi.lib.store.backup.contents import (
    FORMAT,
    INDEX,
    KEPT,
    LAKE,
    Index,
    Summary,
    entries,
    file_member,
    files_under,
    is_disposable,
    table_member,
)
from bokgi.lib.store.files import make_folder, replacing
from bokgi.lib.store.home import BACKTESTS, SAVED_BACKTEST, UNFINISHED_RESTORE
from bokgi.lib.store.journal.database import Database
from bokgi.lib.store.journal.schema import REVISION
from bokgi.lib.store.lake.manifest import LATEST_COPY, LakeDamaged, read_manifest, version_file
from bokgi.lib.store.lake.store import Lake

Source = Sentence | str
"""What an error calls the backup."""
MAX_INDEX_BYTES = 64 * 1024**2
# zipfile has no error of its own for most kinds of damage.
DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError)
WRONG_ROWS = (CommandError, exc.StatementError, exc.InvalidRequestError)


class _FormatOnly(msgspec.Struct):
    format: int


def restore(desk: Desk, path: Path) -> Summary:
    """Restores the backup at `path` into the desk's home, which must be empty."""
    if not path.is_file():
        raise BadInput("error.restore_not_file", path=path)
    _require_no_files(desk.settings.home, except_for=path)
    with path.open("rb") as file:
        return _restore(desk, file, str(path))


def restore_stream(desk: Desk, stream: IO[bytes]) -> Summary:
    """Restores a backup that is read from a stream.

    A zip file is read from its end, so the stream is first kept on the home's disk.
    """
    _require_no_files(desk.settings.home, except_for=None)
    make_folder(desk.settings.home)
    with tempfile.TemporaryFile(dir=desk.settings.home) as file:
        shutil.copyfileobj(stream, file)
        return _restore(desk, file, sentence("error.restore_input"))


def _require_no_files(home: Path, except_for: Path | None) -> None:
    """Raises if the home has any file but disposable ones, those of a killed restore, and `except_for`."""
    unfinished = set(_unfinished_files(home))
    present = (path for entry in entries(home) if not is_disposable(entry) for path in files_under(entry))
    for path in present:
        if path not in unfinished and not (except_for and path.samefile(except_for)):
            raise BadInput("error.restore_home_not_empty", home=home, found=path.relative_to(home))


def _restore(desk: Desk, file: IO[bytes], source: Source) -> Summary:
    """Checks the archive in `file`, and fills the home from it."""
    # In a file that has opened, an OSError is a seek to an offset that makes no sense.
    with _reporting_as_damage(source, *DAMAGE, OSError):
        archive = ZipFile(file)
        index = _checked_index(archive, source)
    database = desk.open_database()
    try:
        _fill_home(desk, database, archive, index, source)
    finally:
        database.engine.dispose()
    note_journal(desk)
    desk.share_files()
    return Summary.of(index)


def _fill_home(desk: Desk, database: Database, archive: ZipFile, index: Index, source: Source) -> None:
    """Writes the journal's rows and the files in one transaction, and removes the files if anything fails."""
    home = desk.settings.home
    with database.writing("schema") as connection:
        rows.shut_out_others(connection)
        if not rows.is_empty(connection):
            if (note_path := home / UNFINISHED_RESTORE).exists():
                raise BadInput("error.restore_note_left", path=note_path)
            raise BadInput("error.restore_journal_not_empty", name=database.name)
        _remove_unfinished_files(desk)
        if desk.settings.lake_url and (desk.lake.versions() or desk.saved.list(BACKTESTS)):
            raise BadInput("error.restore_bucket_not_empty", url=desk.lake.objects.place())
        try:
            with replacing(home / UNFINISHED_RESTORE) as note:
                note.write(msgspec.json.encode([_bucket_line(desk), *index.files]))
            with _reporting_as_damage(source, *DAMAGE, *WRONG_ROWS):
                rows.load(connection, archive, index.journal_format, index.tables)
            # The data, and then the current manifest, so that nothing takes half a lake for an earlier one.
            for name in sorted(index.files, key=lambda name: (name.endswith(".json"), name != f"{LAKE}/{LATEST_COPY}")):
                _restore_file(desk, archive, name)
            _check_lake(desk.lake, source)
            connection.commit()
        except BaseException:
            _remove_unfinished_files(desk)
            (home / UNFINISHED_RESTORE).unlink(missing_ok=True)
            raise
    (home / UNFINISHED_RESTORE).unlink()


def _restore_file(desk: Desk, archive: ZipFile, name: str) -> None:
    """Copies one file into the bucket, if it belongs there, and into the home, unless it is the bucket's lake."""
    if in_bucket := _name_in_bucket(desk, name):
        desk.lake.objects.put(in_bucket, archive.read(file_member(name)))
    if in_bucket in (None, name):
        with archive.open(file_member(name)) as member, replacing(desk.settings.home / name) as copy:
            shutil.copyfileobj(member, copy)


def _name_in_bucket(desk: Desk, name: str) -> str | None:
    """Returns the name that one of a home's files has in the bucket, if there is one and the file belongs there."""
    if desk.settings.lake_url and (name.startswith(f"{LAKE}/") or SAVED_BACKTEST.fullmatch(name)):
        return name.removeprefix(f"{LAKE}/")
    return None


def _bucket_line(desk: Desk) -> str:
    """Returns the line of the note that says which bucket a restore wrote to, so that no other loses its files."""
    return f"to {desk.lake.root.name}"


def _unfinished_note(home: Path) -> list[str]:
    """Returns the lines that a restore which has not finished has left."""
    try:
        return parse_json((home / UNFINISHED_RESTORE).read_bytes(), list[str])
    except (FileNotFoundError, ValueError):
        return []


def _unfinished_files(home: Path) -> list[Path]:
    """Returns the files that a restore which has not finished was to write."""
    return [home / name for name in _unfinished_note(home) if _is_backed_up(name)]


def _remove_unfinished_files(desk: Desk) -> None:
    """Removes what a restore which has not finished wrote, in the home and in the bucket."""
    note = _unfinished_note(desk.settings.home)
    for path in _unfinished_files(desk.settings.home):
        if path.is_file():
            path.unlink()
    if _bucket_line(desk) in note:
        names = (_name_in_bucket(desk, name) for name in note if _is_backed_up(name))
        desk.lake.objects.delete([name for name in names if name])


def _check_lake(lake: Lake, source: Source) -> None:
    """Verifies the lake, less the versions that were written while the backup was being made, which no run has read."""
    try:
        if current := read_manifest(lake.objects, LATEST_COPY):
            lake.objects.delete([version_file(version) for version in lake.versions() if version > current.version])
        lake.check_files()
    except LakeDamaged as damage:
        problem = _with_short_paths(damage.problem, lake)
        raise BadInput("error.restore_lake_damaged", source=source, problem=problem) from damage


def _with_short_paths(problem: object, lake: Lake) -> object:
    """Returns a problem, or one of its values, with the lake's files named from `lake/`, as in the backup."""
    if isinstance(problem, Sentence):
        values = {name: _with_short_paths(value, lake) for name, value in problem.values.items()}
        return Sentence(problem.key, values)
    if isinstance(problem, Path | str):
        return str(problem).replace(lake.objects.place(), LAKE)
    return problem


def _checked_index(archive: ZipFile, source: Source) -> Index:
    """Returns the backup's index, once its format, its file names and every checksum have been checked."""
    if INDEX not in archive.namelist():
        raise BadInput("error.restore_no_index", source=source, index=INDEX)
    # zipfile unpacks other methods all at once, whatever that takes.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise InvalidValue("error.backup_compression")
    with archive.open(INDEX) as member:
        text = member.read(MAX_INDEX_BYTES)
    if (found := parse_json(text, _FormatOnly).format) > FORMAT:
        raise BokgiError("error.restore_too_new", source=source, found=found, known=FORMAT)
    index = parse_json(text, Index)
    if index.journal_format > REVISION:
        raise BokgiError("error.restore_journal_too_new", source=source, found=index.journal_format, known=REVISION)
    if strays := [name for name in index.files if not _is_backed_up(name)]:
        raise BadInput("error.restore_stray_file", source=source, name=strays[0])
    for name in (*map(file_member, index.files), *map(table_member, index.tables)):
        archive.getinfo(name)
    if damaged := archive.testzip():
        raise InvalidValue("error.backup_checksum", name=damaged)
    return index


def _is_backed_up(name: str) -> bool:
    """Tells whether a backup could hold a file of this name: a plain path under one of the kept entries.

    The name is read as Windows would, which parts a path at either slash and may find a drive in it.
    """
    parts = name.replace("\\", "/").split("/")
    plain = all(part.strip(". ") and "\0" not in part and not PureWindowsPath(part).drive for part in parts)
    return plain and name.partition("/")[0] in KEPT


@contextmanager
def _reporting_as_damage(source: Source, *errors: type[Exception]) -> Iterator[None]:
    """Turns these errors into BadInput that calls the backup damaged. A database outage passes through."""
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError):
        raise
    except errors as error:
        first_line = str(error).partition("\n")[0] or type(error).__name__
        cause = error if isinstance(error, InvalidValue) else first_line
        raise BadInput("error.restore_damaged", source=source, cause=cause) from error
