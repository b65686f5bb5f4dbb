"""What past decisions and trades have taught. The research service, with its postmortems, is the one writer.

A lesson can be read only as of an instant at which its outcome was known.
"""

import datetime as dt
from collections.abc import Sequence

import msgspec
from sqlalchemy import ColumnElement, Connection, exists, insert, select

from bokgi.lib.records.account.entries import real_entries
from bokgi.lib.store import wire
from bokgi.lib.store.journal.schema import events, lessons, outcomes, runs
from bokgi.lib.store.journal.store import Journal, Write
from bokgi_contracts.account.book import Fill, Reversal
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.events import Assessed, DecisionReached
from bokgi_contracts.study.kind import STUDY
from bokgi_contracts.study.results import Lesson

RECALLABLE = 2_000
LOCK = "lessons"


def trade_lesson_id(fills: Sequence[Fill]) -> str:
    """Returns the id of a closed trade's lesson. It names each fill, so that reversing one withdraws the lesson."""
    return "trade" + "".join(f"[{fill.id}]" for fill in fills)


def _known(journal: Journal, as_of: dt.datetime) -> list[ColumnElement[bool]]:
    """Returns the conditions for a lesson to count at `as_of`.

    A trade that was entered by mistake, and reversed, has taught nothing.
    """
    mistakes = [entry.of for entry in real_entries(journal) if isinstance(entry, Reversal)]
    withdrawn = (lessons.c.id.contains(f"[{entry_id}]", autoescape=True) for entry_id in mistakes)
    return [lessons.c.known_at <= as_of, *(~condition for condition in withdrawn)]


def known_lessons(
    journal: Journal, as_of: dt.datetime, limit: int | None = RECALLABLE, unstored: Sequence[Lesson[Phrase]] = ()
) -> list[Lesson[Phrase]]:
    """Returns the latest `limit` lessons that were known at `as_of`, oldest first.

    `unstored` are lessons that the caller is about to store. They count as if they were stored already.
    """
    query = (
        select(lessons.c.body).where(*_known(journal, as_of)).order_by(lessons.c.known_at.desc(), lessons.c.id.desc())
    )
    with journal.database.reading() as connection:
        latest = [msgspec.json.decode(body, type=Lesson[Phrase]) for body in connection.scalars(query.limit(limit))]
    stored_ids = {lesson.id for lesson in latest}
    if added := [lesson for lesson in unstored if lesson.id not in stored_ids and lesson.outcome.known_at <= as_of]:
        latest = sorted([*latest, *added], key=lambda lesson: (lesson.outcome.known_at, lesson.id), reverse=True)
    return latest[:limit][::-1]


def lesson_ids(journal: Journal, as_of: dt.datetime) -> list[str]:
    """Returns the ids of all the lessons that were known at `as_of`, sorted."""
    query = select(lessons.c.id).where(*_known(journal, as_of))
    with journal.database.reading() as connection:
        return sorted(connection.scalars(query))


def unscored_decisions(journal: Journal) -> list[tuple[Run, DecisionReached]]:
    """Returns the first decision of each study that has no lesson yet: deciding again does not improve the record."""
    query = (
        select(runs.c.body, events.c.body)
        .join_from(runs, events, events.c.run_id == runs.c.id)
        .where(
            runs.c.id.in_(select(events.c.run_id).where(events.c.subject == Assessed.subject()).correlate(None)),
            runs.c.kind == STUDY.name,
            events.c.subject == DecisionReached.subject(),
            ~exists().where(lessons.c.id == runs.c.key),
            ~exists().where(outcomes.c.run_id == runs.c.id, outcomes.c.status == "FAILED"),
        )
        .order_by(events.c.seq.desc())
    )
    with journal.database.reading() as connection:
        found = [
            (msgspec.json.decode(run, type=Run), wire.decode(event, DecisionReached))
            for run, event in connection.execute(query)
        ]
    return list({run.key: (run, event) for run, event in found}.values())[::-1]


def store_lessons(journal: Journal, learnt: Sequence[Lesson[Phrase]]) -> int:
    """Stores those of the lessons that are new, in a transaction of their own. Returns how many that was."""
    if not learnt:
        return 0
    with journal.database.writing(LOCK) as connection:
        return _insert_new(connection, learnt)


def lesson_writes(learnt: Sequence[Lesson[Phrase]]) -> list[Write]:
    """Returns the write that stores the lessons in a handler's commit. With no lessons there is none, and no lock."""
    if not learnt:
        return []
    return [Write(LOCK, lambda connection: _insert_new(connection, learnt))]


def _insert_new(connection: Connection, learnt: Sequence[Lesson[Phrase]]) -> int:
    """Inserts the lessons whose ids are not stored yet, and returns how many."""
    stored = set(connection.scalars(select(lessons.c.id).where(lessons.c.id.in_([lesson.id for lesson in learnt]))))
    rows = [
        {"id": lesson.id, "known_at": lesson.outcome.known_at, "body": msgspec.json.encode(lesson).decode()}
        for lesson in learnt
        if lesson.id not in stored
    ]
    if rows:
        connection.execute(insert(lessons), rows)
    return len(rows)
