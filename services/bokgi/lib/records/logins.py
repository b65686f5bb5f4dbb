"""The sessions that were logged out, and the login links and forms that were used. No stored id logs anyone in.

The one writer is `bokgi.web.access`.
"""

import datetime as dt

from sqlalchemy import Connection, delete, exists, insert, select

from bokgi.lib.clock import system_clock
from bokgi.lib.store.journal.schema import spent_logins
from bokgi.lib.store.journal.store import Journal


def is_spent(journal: Journal, login_id: str) -> bool:
    """Tells whether this session has been logged out, or this link used."""
    with journal.database.reading() as connection:
        return _is_stored(connection, login_id)


def spend(journal: Journal, login_id: str, expires_at: dt.datetime) -> bool:
    """Records the id as spent. Returns True only to the first caller, whichever process it is in."""
    with journal.database.writing("logins") as connection:
        if _is_stored(connection, login_id):
            return False
        # An expired login is refused by its own date.
        connection.execute(delete(spent_logins).where(spent_logins.c.expires_at < system_clock()))
        connection.execute(insert(spent_logins).values(id=login_id, expires_at=expires_at))
    return True


def forget(journal: Journal, login_id: str) -> None:
    """Takes back that the id was spent."""
    with journal.database.writing("logins") as connection:
        connection.execute(delete(spent_logins).where(spent_logins.c.id == login_id))


def _is_stored(connection: Connection, login_id: str) -> bool:
    return bool(connection.scalar(select(exists().where(spent_logins.c.id == login_id))))
