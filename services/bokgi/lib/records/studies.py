"""Finding a stock's studies. The gateway is the one writer, as it publishes each."""

import datetime as dt
from collections.abc import Iterator

from sqlalchemy import select

from bokgi.lib.store.journal.schema import outcomes, runs
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.account.book import TeamRating
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.events import ResearchPublished
from bokgi_contracts.study.results import Research

# A study or a pick that is older than this at the purchase was not the reason for it.
THESIS_LASTS = dt.timedelta(days=30)


def studies_between(journal: Journal, code: str, first: dt.date, last: dt.date) -> Iterator[Research[Phrase]]:
    """Yields the stock's decided studies from `first` to `last`, latest first."""
    query = (
        select(runs.c.id)
        .join_from(runs, outcomes, outcomes.c.run_id == runs.c.id)
        .where(
            outcomes.c.status == "DECIDED",
            runs.c.date.between(first, last),
            runs.c.key.contains(f".{code}.", autoescape=True),
        )
        .order_by(runs.c.date.desc(), outcomes.c.seq.desc())
    )
    with journal.database.reading() as connection:
        run_ids = list(connection.scalars(query))
    studies = (event.result for run_id in run_ids for event in journal.events(run_id, ResearchPublished))
    return (study for study in studies if study.instrument.code == code)


def latest_study(journal: Journal, code: str, first: dt.date, last: dt.date) -> Research[Phrase] | None:
    """Returns the stock's last decided study, of the latest date from `first` to `last` that has any."""
    return next(studies_between(journal, code, first, last), None)


def ratings_on(journal: Journal, code: str, day: dt.date) -> list[TeamRating]:
    """Returns each team's latest rating of the stock on this day, under each judge."""
    ratings: dict[tuple[str, str], str] = {}
    for study in studies_between(journal, code, day, day):
        if study.decision:
            ratings.setdefault((study.team, study.judge), study.decision.rating)
    return [TeamRating(team, rating, judge) for (team, judge), rating in sorted(ratings.items())]


def deciding_runs(journal: Journal, first: dt.date, last: dt.date) -> list[str]:
    """Returns the ids of the studies that were decided, and the discoveries that picked, on these dates."""
    query = select(runs.c.id).join_from(runs, outcomes, outcomes.c.run_id == runs.c.id).order_by(outcomes.c.seq)
    decided = query.where(outcomes.c.status.in_(("DECIDED", "SELECTED")), runs.c.date.between(first, last))
    with journal.database.reading() as connection:
        return list(connection.scalars(decided))
