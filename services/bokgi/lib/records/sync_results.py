"""How each scheduled sync ended. The collector is the one writer, and the gateway's schedule reads it.

An ending is a row of the `events` table under its request's id. It belongs to no run and is never published.
"""

import msgspec
from sqlalchemy import Connection, insert, select

from bokgi.lib.records.schedule import SCHEDULE
from bokgi.lib.store.journal.schema import events
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.schedule.events import SyncEnded, SyncTrigger

# Every other reader of the table starts from a run, and no run has this id.
NO_RUN = ""
# The row's `subject`. It is no subject of the bus.
SYNC_ENDED = "sync_ended"


def store_sync_result(journal: Journal, ended: SyncEnded) -> None:
    """Stores the ending, unless its request has one already."""
    row = {
        "id": ended.id,
        "run_id": NO_RUN,
        "subject": SYNC_ENDED,
        "recorded_at": journal.clock(),
        "body": msgspec.json.encode(ended).decode(),
    }
    with journal.database.writing(ended.id) as connection:
        if _load(connection, ended.id) is None:
            connection.execute(insert(events), row)


def find_sync_result(journal: Journal, trigger: SyncTrigger) -> SyncEnded | None:
    """Returns how the requested sync ended, or None if it has not."""
    with journal.database.reading() as connection:
        ended = _load(connection, trigger.id)
    if ended is not None:
        return ended
    # An older journal has its endings only in the schedule's table.
    older = (entry for entry in SCHEDULE.read(journal) if isinstance(entry, SyncEnded) and entry.id == trigger.id)
    return next(older, None)


def has_any_sync_ended(journal: Journal) -> bool:
    with journal.database.reading() as connection:
        return connection.scalar(select(events.c.id).filter_by(run_id=NO_RUN, subject=SYNC_ENDED).limit(1)) is not None


def _load(connection: Connection, event_id: str) -> SyncEnded | None:
    """Returns the stored ending of a sync, or None if there is none with this id."""
    body = connection.scalar(select(events.c.body).where(events.c.id == event_id))
    return None if body is None else msgspec.json.decode(body, type=SyncEnded)
