"""Connections, locks and upgrades: all that differs between SQLite and PostgreSQL."""

import hashlib
import logging
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, exc, inspect, make_url, select, text

from bokgi.domain.errors import BadInput, BokgiError, Sentence, sentence
from bokgi.lib.store.files import NO_ACCESS, NO_ROOM, OWNER_ONLY, make_folder
from bokgi.lib.store.journal.schema import REVISION
from bokgi.lib.store.journal.sqlite_file import SqliteFile
from bokgi.lib.store.outage import StoreUnavailable

DEFAULT_FILE = "journal.sqlite"
# An empty file in the home for each journal that it has used, by which a lost journal is told from a new one.
RECORDS = "journal.*created"
SQLITE_ADVICE = {
    sqlite3.SQLITE_FULL: NO_ROOM,
    sqlite3.SQLITE_IOERR: sentence("error.disk_unsound"),
    sqlite3.SQLITE_READONLY: NO_ACCESS,
    sqlite3.SQLITE_CANTOPEN: NO_ACCESS,
}
POSTGRESQL_UNDEFINED_TABLE = "42P01"
SQLITE_BUSY_SECONDS = 60
CONNECT_SECONDS = 5
RECONNECT_SECONDS = 0.5
# SQLite's setting, by whether a write is flushed.
SYNCHRONOUS = {True: "FULL", False: "NORMAL"}
_patience_seconds = ContextVar("patience_seconds", default=0.0)
log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())


class JournalUnavailable(StoreUnavailable):
    """The database does not answer, or is damaged."""


@contextmanager
def waiting_out_outages(seconds: float) -> Iterator[None]:
    """Makes each connection inside the block wait up to `seconds` for a journal that is down.

    It is for work that cannot simply begin again, because it holds something that has been paid for.
    """
    before = _patience_seconds.set(seconds)
    try:
        yield
    finally:
        _patience_seconds.reset(before)


def journal_url(configured: str | None, home: Path) -> URL:
    """Returns the database address for BOKGI_JOURNAL_URL's value, by default the home's SQLite file."""
    if configured is None:
        return URL.create("sqlite", database=str(home / DEFAULT_FILE))
    try:
        url = make_url(configured)
    except (exc.ArgumentError, ValueError):
        raise BadInput("error.journal_url_malformed") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        # The rest of such a password would be taken for the host, and shown in errors.
        if "@" in f"{url.host}{url.database}":
            raise BadInput("error.journal_url_at_sign", cause=sentence("error.journal_url_malformed"))
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or not url.database:
        raise BadInput("error.journal_url_malformed")
    return url


def _record_of(url: URL, home: Path) -> Path:
    """Returns the home's record of this journal. That of its own file stays true when the home is moved."""
    if url.database == str(home / DEFAULT_FILE):
        return home / "journal.created"
    place = hashlib.sha256(f"{url.host}:{url.port}/{url.database}".encode()).hexdigest()[:12]
    return home / f"journal.{place}.created"


class Database:
    """The journal's database, which opening creates or upgrades."""

    def __init__(self, url: URL, home: Path) -> None:
        self.file = SqliteFile(Path(url.database or "")) if url.drivername == "sqlite" else None
        # The query may hold a password too.
        self.name = str(url.database) if self.file else url.set(query={}).render_as_string(hide_password=True)
        self._record = _record_of(url, home)
        if self.file:
            self.engine = create_engine(url, connect_args={"timeout": SQLITE_BUSY_SECONDS})
        else:
            # As on SQLite, only a write begins a transaction. A read would pay two more round trips for one.
            options = {"connect_timeout": CONNECT_SECONDS}
            self.engine = create_engine(url, isolation_level="AUTOCOMMIT", pool_pre_ping=True, connect_args=options)
        try:
            self._set_up()
        except exc.ProgrammingError as error:
            cause = str(error.orig).splitlines()[0]
            raise BokgiError("error.journal_set_up", name=self.name, cause=cause) from error
        except BokgiError:
            self.engine.dispose()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yields a connection. An outage or damage inside the block is raised as JournalUnavailable."""
        try:
            with self._connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError) as error:
            raise self._unavailable(error.orig) from error
        except exc.DatabaseError as error:
            if type(error) is exc.DatabaseError or getattr(error.orig, "sqlstate", "") == POSTGRESQL_UNDEFINED_TABLE:
                raise self.damage(str(error.orig).splitlines()[0]) from error
            raise

    @contextmanager
    def writing(self, *locks: str, flush: bool = True) -> Iterator[Connection]:
        """Yields a connection in one transaction, which waits for any other that names one of the same locks.

        Without `flush`, SQLite does not wait for the disk: a power cut may undo the write, until a later one flushes.
        """
        with self.reading() as connection:
            if self.file:
                connection.exec_driver_sql(f"PRAGMA synchronous = {SYNCHRONOUS[flush]}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                taken = (f"pg_advisory_xact_lock({zlib.crc32(lock.encode())})" for lock in locks)
                connection.exec_driver_sql(f"BEGIN; SELECT {', '.join(taken)}")
            yield connection
            connection.commit()

    @contextmanager
    def frozen(self) -> Iterator[Connection]:
        """Yields a connection whose reads all see the journal as the first one did. Writers are not held up."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def claiming(self, name: str) -> Iterator[bool]:
        """Holds a name for the block, and yields False if another process has it.

        A process loses its names by dying. SQLite grants a name to all.
        """
        with self.reading() as connection:
            # Out of the pool, so that long work uses up none of it, and closing lets go.
            connection.detach()
            claim = text(f"SELECT pg_try_advisory_lock(0, {zlib.crc32(name.encode()) >> 1})")
            yield bool(self.file or connection.scalar(claim))

    def answers(self) -> bool:
        """Tells whether the database answers a query now."""
        try:
            with self.reading() as connection:
                return connection.scalar(select(1)) == 1
        except JournalUnavailable:
            return False

    def check(self) -> None:
        """Reads all of a SQLite journal, and raises if its pages or indexes do not agree."""
        if self.file:
            with self.reading() as connection:
                finding = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
            if finding != "ok":
                raise self.damage(finding.splitlines()[-1])

    def damage(self, cause: Sentence | str) -> JournalUnavailable:
        """Returns the error for a journal that is lost or damaged, with the ways back."""
        if self.file:
            # SQLite would replay the log that a killed process left onto any file of this name.
            put_back = sentence("error.journal_put_back_file", path=self.file.path)
            afresh = sentence("error.journal_afresh_file", path=self.file.path, record=self._record)
        else:
            put_back = sentence("error.journal_put_back_database")
            afresh = sentence("error.journal_afresh_database", record=self._record)
        return JournalUnavailable(
            "error.journal_damaged", name=self.name, cause=cause, put_back=put_back, afresh=afresh
        )

    def _unavailable(self, error: BaseException | None) -> JournalUnavailable:
        """Returns the error for a journal that does not answer, with advice where SQLite's code suggests any."""
        cause = str(error).splitlines()[0]
        # The low byte is the kind of error, and the rest its detail.
        if advice := SQLITE_ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
            return JournalUnavailable("error.journal_unavailable_advice", name=self.name, cause=cause, advice=advice)
        return JournalUnavailable("error.journal_unavailable", name=self.name, cause=cause)

    def _set_up(self) -> None:
        """Creates or upgrades the journal, unless the home had one that is now gone."""
        # Read before the journal and written after it, so that a record always means that the tables were there.
        recorded = self._record.exists()
        if self.file:
            self._open_file(self.file, recorded)
        revision = self._revision()
        if recorded and revision is None:
            raise self.damage(sentence("error.journal_emptied"))
        if revision != REVISION:
            with self.writing("schema") as connection:
                migrate(connection, "head")
        if not recorded:
            # Most of the stack's services cannot write the home, and leave this to the gateway.
            with suppress(OSError):
                make_folder(self._record.parent)
                self._record.touch(OWNER_ONLY)

    def _open_file(self, file: SqliteFile, recorded: bool) -> None:
        """Creates the SQLite file for a home that has never had one, and checks that it is private and whole."""
        if not recorded and file.is_new():
            try:
                file.create()
            except sqlite3.OperationalError as error:
                raise self._unavailable(error) from error
        file.make_private()
        with self.reading() as connection:
            page_bytes = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
        if file.ends_inside_a_page(page_bytes):
            raise self.damage(sentence("error.journal_file_cut_off"))

    def _connect(self) -> Connection:
        """Connects, trying again for as long as `waiting_out_outages` allows."""
        # Each time, because a running service would go on writing to a file that has been deleted.
        if self.file and (loss := self.file.loss()):
            raise self.damage(loss)
        until = time.monotonic() + _patience_seconds.get()
        while True:
            try:
                return self.engine.connect()
            except exc.OperationalError:
                if time.monotonic() >= until:
                    raise
                log.warning("waiting for the journal")
                time.sleep(RECONNECT_SECONDS)

    def _revision(self) -> str | None:
        """Returns the journal's format, or None if it has no tables. Raises for one newer than this release."""
        with self.reading() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision and revision > REVISION:
            raise BokgiError("error.journal_too_new", name=self.name, found=revision, known=REVISION)
        return revision


def migrate(connection: Connection, revision: str) -> None:
    """Upgrades the journal's tables to this revision."""
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    settings.attributes["connection"] = connection
    command.upgrade(settings, revision)
