"""Which journals' runs read a lake in a bucket. A compaction can learn only its own journal's versions.

A journal has another address from each host, so it is known by one of its runs. The collector is the writer.
"""

import hashlib
from functools import lru_cache

from sqlalchemy import select

from bokgi.lib.desk import Desk
from bokgi.lib.store.journal.schema import runs
from bokgi.lib.store.journal.store import NotInJournal

FOLDER = "journals"


@lru_cache(maxsize=1)
def note_journal(desk: Desk) -> None:
    """Notes in the bucket, if there is one, that this journal's runs read it. Call it once the journal has a run."""
    if desk.settings.lake_url:
        with desk.journal.database.reading() as connection:
            run_id = connection.scalar(select(runs.c.id).order_by(runs.c.started_at).limit(1))
        if run_id:
            desk.lake.objects.create(_note_of(run_id, desk), run_id.encode())


def has_other_journals(desk: Desk) -> bool:
    """Tells whether the lake has a note of a run that this journal does not have."""
    objects = desk.lake.objects
    try:
        return any(name != _note_of((objects.get(name) or b"").decode(), desk) for name in objects.list(FOLDER))
    except NotInJournal:
        return True


def _note_of(run_id: str, desk: Desk) -> str:
    """Returns the name of the note for a run. Its deadline tells it from another journal's run of the same id."""
    identity = f"{run_id} {desk.journal.run(run_id).deadline.timestamp()}"
    return f"{FOLDER}/{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
