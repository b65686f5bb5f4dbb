"""Which brief counts for a date, and which retrospective for a week.

The gateway is the one writer, as it publishes each.
"""

import datetime as dt

from sqlalchemy import select

from bokgi.lib.store.journal.schema import outcomes, runs
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.brief.events import BriefPublished
from bokgi_contracts.brief.results import Brief, Edition

WEEK = "week"
# How far back a retrospective looks for the same defect, its own week included.
WEEKS_REMEMBERED = 8


def official_runs(journal: Journal, edition: str, first: dt.date, last: dt.date) -> dict[dt.date, str]:
    """Returns, by date, the id of the run whose brief counts.

    That is the last one written before trading began to test it, or else the latest replay.
    """
    query = (
        select(runs.c.date, runs.c.id)
        .join_from(runs, outcomes, outcomes.c.run_id == runs.c.id)
        .where(outcomes.c.status == "WRITTEN", runs.c.strategy == edition, runs.c.date.between(first, last))
        .order_by(runs.c.date, outcomes.c.sealed, outcomes.c.seq)
    )
    with journal.database.reading() as connection:
        return dict(connection.execute(query).all())


def briefs_between(journal: Journal, edition: Edition, first: dt.date, last: dt.date) -> dict[dt.date, Brief]:
    """Returns, by date, the brief of this edition that counts."""
    run_ids = official_runs(journal, edition, first, last)
    return {day: journal.first(run_id, BriefPublished).result for day, run_id in run_ids.items()}


def brief_of(journal: Journal, edition: Edition, day: dt.date) -> Brief | None:
    """Returns the brief of this edition that counts for the day, if there is one."""
    return briefs_between(journal, edition, day, day).get(day)
