"""The syncs that the user has asked for. The gateway is the one writer.

A request is a row of the `events` table, beside its ending. In the schedule's table it would mark the schedule as kept.
"""

import datetime as dt

import msgspec
from sqlalchemy import Connection, insert, select

from bokgi.lib.records.sync_results import NO_RUN
from bokgi.lib.store.journal.schema import events
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.schedule.events import SyncTrigger

# The row's `subject`. It is no subject of the bus.
SYNC_REQUESTED = "sync_requested"


class SyncRequest(msgspec.Struct, frozen=True):
    number: int
    at: dt.datetime

    @property
    def trigger(self) -> SyncTrigger:
        return SyncTrigger(request_id=f"user-{self.number}")


def latest_sync_request(journal: Journal) -> SyncRequest | None:
    with journal.database.reading() as connection:
        return _latest(connection)


def store_sync_request(journal: Journal, after: SyncRequest | None) -> bool:
    """Stores the request that follows `after`. Returns False if somebody else has stored it first."""
    request = SyncRequest(after.number + 1 if after else 1, journal.clock())
    row = {
        "id": f"{request.trigger.id}/requested",
        "run_id": NO_RUN,
        "subject": SYNC_REQUESTED,
        "recorded_at": request.at,
        "body": msgspec.json.encode(request).decode(),
    }
    with journal.database.writing(SYNC_REQUESTED) as connection:
        if _latest(connection) != after:
            return False
        connection.execute(insert(events), row)
    return True


def _latest(connection: Connection) -> SyncRequest | None:
    bodies = connection.scalars(select(events.c.body).filter_by(run_id=NO_RUN, subject=SYNC_REQUESTED))
    requests = (msgspec.json.decode(body, type=SyncRequest) for body in bodies)
    return max(requests, key=lambda request: request.number, default=None)
