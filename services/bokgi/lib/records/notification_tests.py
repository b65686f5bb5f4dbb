"""Whether a test notification has ever arrived: one row of the `events` table, which belongs to no run."""

from sqlalchemy import insert, select

from bokgi.lib.records.sync_results import NO_RUN
from bokgi.lib.store.journal.schema import events
from bokgi.lib.store.journal.store import Journal

# The row's id and its `subject`.
DELIVERED = "test_notification_delivered"
_STORED = select(events.c.id).filter_by(id=DELIVERED)


def store_delivered_test(journal: Journal) -> None:
    row = {"id": DELIVERED, "run_id": NO_RUN, "subject": DELIVERED, "recorded_at": journal.clock(), "body": "{}"}
    with journal.database.writing(DELIVERED) as connection:
        if connection.scalar(_STORED) is None:
            connection.execute(insert(events), row)


def has_delivered_test(journal: Journal) -> bool:
    with journal.database.reading() as connection:
        return connection.scalar(_STORED) is not None
