"""Every variant that anyone has tried in this home. The best of many looks good by luck alone."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import exists, func, insert, select

from bokgi.domain.strategy import Rules
from bokgi.domain.strategy_file import Changes
from bokgi.lib.store.journal.schema import trials
from bokgi.lib.store.journal.store import Journal
from bokgi.lib.store.strategy_files import SHIPPED


@dataclass(frozen=True)
class Trial:
    """One variant that was tried: the `changes` that made `strategy`, and its Sharpe ratio if it was measured."""

    changes: Changes
    strategy: Rules
    sharpe: float | None


def record_trials(journal: Journal, name: str, first: dt.date, last: dt.date, tried: Sequence[Trial]) -> None:
    """Stores that these variants of the named strategy were tried on this range."""
    shared = {"strategy": name, "first": first, "last": last, "tried_at": journal.clock()}
    rows = [
        {**shared, "digest": trial.strategy.digest, "changes": json.dumps(trial.changes), "sharpe": trial.sharpe}
        for trial in tried
    ]
    with journal.database.writing("trials") as connection:
        connection.execute(insert(trials), rows)


def tried_digests(journal: Journal, reaching: dt.date = dt.date.min) -> set[str]:
    """Returns the digest of every set of rules that has been tried on this day or a later one."""
    with journal.database.reading() as connection:
        return set(connection.scalars(select(trials.c.digest).where(trials.c.last >= reaching).distinct()))


def has_been_tested_from(journal: Journal, digest: str, day: dt.date) -> bool:
    """Returns whether a backtest of these rules has read this day or a later one. Measuring a record is none."""
    found = exists().where(trials.c.digest == digest, trials.c.last >= day, trials.c.sharpe.is_not(None))
    with journal.database.reading() as connection:
        return bool(connection.scalar(select(found)))


def count_looks(journal: Journal, day: dt.date) -> int:
    """Returns how many tries of the user's own ideas have read this day or a later one."""
    query = select(func.count()).where(trials.c.last >= day, trials.c.strategy.not_in(SHIPPED))
    with journal.database.reading() as connection:
        return connection.execute(query).scalar_one()


def tried_sharpes(journal: Journal, first: dt.date, last: dt.date) -> list[float | None]:
    """Returns a Sharpe ratio for each distinct set of rules tried: running the same rules again is no new try.

    It is the ratio on this very range, or None: a month's ratio says nothing of the spread over years.
    """
    same_range = select(trials.c.digest, trials.c.sharpe).where(trials.c.first == first, trials.c.last == last)
    with journal.database.reading() as connection:
        ratios = dict(connection.execute(same_range.order_by(trials.c.seq)).all())
    return [ratios.get(digest) for digest in sorted(tried_digests(journal))]
