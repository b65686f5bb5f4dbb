"""The journal's operations. Where two writers race, the first one stored wins."""

import datetime as dt
import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, exists, func, insert, select

from bokgi.lib.store import wire
from bokgi.lib.store.journal.database import Database
from bokgi.lib.store.journal.schema import (
    dead_letters,
    events,
    handled,
    open_runs,
    outcomes,
    queue_times,
    runs,
    triggers,
)
from bokgi_contracts.core.kind import RunPublished, RunTrigger
from bokgi_contracts.core.messages import Batch, RunEnded, RunEvent
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import EVENTS, KINDS, TRIGGERS

E = TypeVar("E", bound=RunEvent)
DEAD_LETTER_BYTES = 64 * 1024
RUNS_KEPT = 256
EVENTS_KEPT = 32

# A run makes hundreds of these queries, and building one takes longer than answering it.
_EVENTS = select(events.c.subject, events.c.body).order_by(events.c.seq)
_EVENTS_BY_ID = _EVENTS.where(events.c.id.in_(bindparam("ids", expanding=True)))
_EVENT = _EVENTS.where(events.c.id == bindparam("id"))
_OF_RUN = _EVENTS.where(events.c.run_id == bindparam("run_id"))
_OF_SUBJECT = _OF_RUN.where(events.c.subject == bindparam("subject"))
_IS_STORED = select(exists().where(events.c.id == bindparam("id")))
_HAS_ENDED = exists().where(events.alias().c.id == bindparam("ending"))
_IS_ENDING = events.c.id == bindparam("ending")
_IS_HANDLED = exists().where(handled.c.event_id == events.c.id)
_UNHANDLED = _OF_RUN.where(~_IS_HANDLED, _IS_ENDING | ~_HAS_ENDED)
_LONG_UNHANDLED = _UNHANDLED.where(events.c.recorded_at < bindparam("before"))
_OUTPUTS = select(handled.c.outputs).where(handled.c.event_id == bindparam("id"), handled.c.consumer == bindparam("by"))
_OUTPUTS_AND_ENDING = select(_OUTPUTS.scalar_subquery(), _HAS_ENDED)
_IS_OPEN = runs.c.id.in_(select(open_runs.c.run_id))
# A run is admitted by storing its first event.
_IS_ADMITTED = exists().where(events.c.run_id == runs.c.id)
_IS_UNDER_WAY = _IS_OPEN & _IS_ADMITTED
_QUEUE = (
    select(runs.c.body)
    .join(queue_times, queue_times.c.run_id == runs.c.id)
    .where(_IS_OPEN, ~_IS_ADMITTED)
    .order_by(queue_times.c.seq)
)
_ADD_EVENT = insert(events)
_ADD_HANDLED = insert(handled)


class _Tagged(msgspec.Struct):
    schema: str


class NotInJournal(Exception):
    """A message that no service recorded. The bus only carries work; it cannot add to the record."""


class Write(Struct, frozen=True):
    """A change to another table that a handler returns beside its events. It is made only if they are stored."""

    lock: str
    apply: Callable[[Connection], object]


class DeadLetter(Struct, frozen=True):
    seq: int
    consumer: str
    subject: str
    run_id: str | None
    error: str
    parked_at: dt.datetime
    body: str


class Journal:
    """The record of runs: their triggers, events, outcomes and dead letters."""

    def __init__(
        self,
        database: Database,
        clock: Callable[[], dt.datetime],
        real_time: Callable[[], dt.datetime],
        *,
        is_only_queue: bool,
    ) -> None:
        self.database = database
        self.clock = clock
        self.real_time = real_time
        self.is_only_queue = is_only_queue
        # Neither a run's row nor its first event of a type ever changes, and every handler asks for them.
        self._run = lru_cache(RUNS_KEPT)(lambda run_id: self._runs(runs.c.id == run_id)[0])
        self._first = lru_cache(EVENTS_KEPT)(lambda run_id, kind: self.events(run_id, kind)[0])

    def run(self, run_id: str) -> Run:
        return self._run(run_id)

    def latest_attempt(self, key: str) -> Run | None:
        return next(reversed(self._runs(runs.c.key == key)), None)

    def open_runs(self) -> list[Run]:
        """Returns the runs that are queued or under way."""
        return self._runs(_IS_OPEN)

    def runs_under_way(self) -> list[Run]:
        """Returns the runs that have been admitted and have no outcome yet."""
        return self._runs(_IS_UNDER_WAY)

    def time_queued(self, run_id: str) -> dt.timedelta:
        """Returns how long a run that has been admitted waited for its turn."""
        with self.database.reading() as connection:
            times = connection.scalars(select(queue_times.c.at).where(queue_times.c.run_id == run_id)).all()
        return max(times) - min(times) if times else dt.timedelta()

    def run_for(self, request_id: str) -> str | None:
        """Returns the id of the run that serves this request, if the request has been accepted."""
        with self.database.reading() as connection:
            return _run_for(connection, request_id)

    def trigger(self, request_id: str) -> RunTrigger[Any]:
        """Returns the trigger that was journaled under this request id, which must exist."""
        with self.database.reading() as connection:
            body = connection.execute(select(triggers.c.body).where(triggers.c.request_id == request_id)).scalar_one()
        return wire.decode(body, TRIGGERS[msgspec.json.decode(body, type=_Tagged).schema])

    def accept(self, trigger: RunTrigger[Any], run: Run, *, queued: bool = False) -> str | None:
        """Records the trigger and, unless it exists, the run. Returns the id of the run that serves the request.

        The run is admitted at once, even from the queue, unless it is to be `queued`.
        Returns None, and records nothing, if the run's id has been taken by a run that this one cannot join.
        """
        now = self.clock()
        with self.database.writing("triggers") as connection:
            if served_by := _run_for(connection, trigger.request_id):
                return served_by
            stored = connection.scalar(select(runs.c.body).where(runs.c.id == run.id))
            if stored is None:
                row = {name: getattr(run, name) for name in set(runs.c.keys()) - {"started_at", "body"}}
                connection.execute(insert(runs), {**row, "started_at": now, "body": msgspec.json.encode(run).decode()})
                connection.execute(insert(open_runs), {"run_id": run.id})
            elif not msgspec.json.decode(stored, type=Run).can_be_joined_by(run):
                return None
            if not queued:
                self._start(connection, run, was_queued=stored is not None)
            elif stored is None:
                self._note_queue_time(connection, run)
            body = wire.encode(trigger).decode()
            connection.execute(
                insert(triggers), {"request_id": trigger.request_id, "run_id": run.id, "received_at": now, "body": body}
            )
        return run.id

    def admit(self, limit: int, *, trial: bool) -> list[RunEvent]:
        """Admits queued runs, the oldest first, until `limit` are under way. Returns their first events.

        A run that goes by another kind of clock than the caller's, as `trial` tells, stays queued.
        """
        with self.database.writing("triggers") as connection:
            under_way = connection.execute(select(func.count()).select_from(runs).where(_IS_UNDER_WAY)).scalar_one()
            if under_way >= limit:
                return []
            queue = (msgspec.json.decode(body, type=Run) for body in connection.scalars(_QUEUE).all())
            admitted = islice((run for run in queue if run.trial == trial), limit - under_way)
            return [event for run in admitted if (event := self._start(connection, run, was_queued=True))]

    def first_trigger(self, run_id: str) -> RunTrigger[Any]:
        """Returns the trigger that opened this run."""
        query = select(triggers.c.request_id).where(triggers.c.run_id == run_id).order_by(triggers.c.received_at)
        with self.database.reading() as connection:
            request_id = connection.execute(query.limit(1)).scalar_one()
        return self.trigger(request_id)

    def recorded(self, event: RunEvent) -> RunEvent:
        """Returns the journal's own copy of an event that the bus has delivered."""
        with self.database.reading() as connection:
            if not (copies := _load(connection, _EVENT, id=event.id)):
                raise NotInJournal(f"{event.id} is not in the journal")
        return copies[0]

    def stored_outputs(self, event: RunEvent, consumer: str) -> list[RunEvent] | None:
        """Returns what the consumer made of this event, or None if it has yet to handle it."""
        with self.database.reading() as connection:
            stored = connection.scalar(_OUTPUTS, {"id": event.id, "by": consumer})
            return None if stored is None else _load(connection, _EVENTS_BY_ID, ids=json.loads(stored))

    def commit(
        self, event: RunEvent, consumer: str, outputs: Sequence[RunEvent], writes: Sequence[Write] = ()
    ) -> list[RunEvent]:
        """Marks the event handled and stores its outputs, as one step. Returns the outputs that stand."""
        # If the journal is the only queue, a step that a power cut undoes is done again, like one that was killed.
        flush = not self.is_only_queue or bool(writes) or isinstance(event, RunEnded)
        with self.database.writing(event.run_id, *(write.lock for write in writes), flush=flush) as connection:
            asked = {"id": event.id, "by": consumer, "ending": _ending_id(event.run_id)}
            stored, has_ended = connection.execute(_OUTPUTS_AND_ENDING, asked).one()
            if stored is not None:
                return _load(connection, _EVENTS_BY_ID, ids=json.loads(stored))
            if has_ended and not isinstance(event, RunEnded):
                outputs = []
            new = [output for output in outputs if self._append(connection, output)]
            for write in writes if new else ():
                write.apply(connection)
            row = {"event_id": event.id, "consumer": consumer, "outputs": json.dumps([item.id for item in new])}
            connection.execute(_ADD_HANDLED, {**row, "handled_at": self.clock()})
            return new

    def end(self, ending: RunEnded) -> bool:
        """Ends a run from outside its handlers. False if it had an ending already."""
        with self.database.writing(ending.run_id) as connection:
            return self._append(connection, ending)

    def events(self, run_id: str, kind: type[E]) -> list[E]:
        """Returns the run's stored events of this type."""
        with self.database.reading() as connection:
            found = _load(connection, _OF_SUBJECT, run_id=run_id, subject=kind.subject())
        return [event for event in found if isinstance(event, kind)]

    def first(self, run_id: str, kind: type[E]) -> E:
        """Returns the run's first stored event of this type, which must exist."""
        event: E = self._first(run_id, kind)
        return event

    def event(self, run_id: str, kind: type[E]) -> E | None:
        """Returns the run's first stored event of this type, or None."""
        return next(iter(self.events(run_id, kind)), None)

    def items(self, run_id: str, kind: type[Batch[Any]]) -> list[Any] | None:
        """Returns the items of all batches of this kind, or None until every batch is in."""
        with self.database.reading() as connection:
            rows = connection.execute(_OF_SUBJECT, {"run_id": run_id, "subject": kind.subject()}).all()
        batches = sorted((_decode_stored(row.body, kind) for row in rows), key=lambda batch: batch.part)
        if not batches or len(batches) < batches[0].parts:
            return None
        return [item for batch in batches for item in batch.items]

    def published(self, run_id: str) -> RunPublished[Any] | None:
        """Returns the event that holds the run's result, or None while it is open."""
        return self.event(run_id, KINDS[self.run(run_id).kind].published)

    def unhandled(self, run_id: str, recorded_before: dt.datetime | None = None) -> list[RunEvent]:
        """Returns the events that no handler has finished. Once the run has an ending, only that is left."""
        query = _LONG_UNHANDLED if recorded_before else _UNHANDLED
        with self.database.reading() as connection:
            return _load(connection, query, run_id=run_id, ending=_ending_id(run_id), before=recorded_before)

    def park(
        self, consumer: str, subject: str, body: bytes, error: str, run_id: str | None, sent: dt.datetime | None = None
    ) -> None:
        """Stores a dead letter, unless the same message has been parked since it was `sent` and only came again."""

        def storable(text: str) -> str:
            return text.replace("\0", "\ufffd")  # PostgreSQL's text holds no NUL.

        row = {"consumer": consumer, "subject": subject, "run_id": run_id, "error": storable(error)}
        kept = storable(body[:DEAD_LETTER_BYTES].decode(errors="replace"))
        same = (dead_letters.c.consumer == consumer) & (dead_letters.c.body == kept)
        with self.database.writing("dead letters") as connection:
            if not (sent and _any(connection, same & (dead_letters.c.parked_at >= sent))):
                connection.execute(insert(dead_letters), {**row, "body": kept, "parked_at": self.clock()})

    def dead_letters(self) -> list[DeadLetter]:
        with self.database.reading() as connection:
            rows = connection.execute(select(dead_letters).order_by(dead_letters.c.seq))
            return [DeadLetter(**row) for row in rows.mappings()]

    def run_counts(self) -> dict[str, int]:
        """Returns the number of runs with each status. Those without an outcome count as OPEN."""
        status = func.coalesce(outcomes.c.status, "OPEN").label("state")
        query = select(status, func.count()).select_from(runs.outerjoin(outcomes, outcomes.c.run_id == runs.c.id))
        with self.database.reading() as connection:
            return dict(connection.execute(query.group_by(outcomes.c.status)).all())

    def _runs(self, condition: ColumnElement[bool]) -> list[Run]:
        """Returns the runs that meet the condition, in order of attempt."""
        with self.database.reading() as connection:
            bodies = connection.scalars(select(runs.c.body).where(condition).order_by(runs.c.attempt))
            return [msgspec.json.decode(body, type=Run) for body in bodies]

    def _start(self, connection: Connection, run: Run, *, was_queued: bool) -> RunEvent | None:
        """Stores and returns the run's first event, unless it has begun already."""
        started = KINDS[run.kind].started(run_id=run.id)
        if not self._append(connection, started):
            return None
        if was_queued:
            self._note_queue_time(connection, run)
        return started

    def _note_queue_time(self, connection: Connection, run: Run) -> None:
        """Records that the run enters or leaves the queue now."""
        connection.execute(insert(queue_times), {"run_id": run.id, "at": self.real_time()})

    def _append(self, connection: Connection, event: RunEvent) -> bool:
        """Stores an event and, for a run's last, its outcome. Returns False if its id was stored already."""
        if connection.scalar(_IS_STORED, {"id": event.id}):
            return False
        now = self.clock()
        row = {"id": event.id, "run_id": event.run_id, "subject": event.subject(), "recorded_at": now}
        connection.execute(_ADD_EVENT, {**row, "body": wire.encode(event).decode()})
        if isinstance(event, RunPublished):
            outcome = {"run_id": event.run_id, "status": event.result.status, "sealed": event.is_sealed}
            connection.execute(insert(outcomes), {**outcome, "finished_at": now})
            connection.execute(delete(open_runs).where(open_runs.c.run_id == event.run_id))
        return True


def _any(connection: Connection, condition: ColumnElement[bool]) -> bool:
    """Returns whether any row meets the condition."""
    return bool(connection.scalar(select(exists().where(condition))))


def _run_for(connection: Connection, request_id: str) -> str | None:
    """Returns the id of the run that serves this request, or None if the request is new."""
    run_id: str | None = connection.scalar(select(triggers.c.run_id).where(triggers.c.request_id == request_id))
    return run_id


def _ending_id(run_id: str) -> str:
    """Returns the id that the run's ending has, whatever its status."""
    return RunEnded(run_id=run_id, status="FAILED").id


@lru_cache(maxsize=EVENTS_KEPT)
def _decode_stored(body: str, kind: type[E]) -> E:
    """Decodes an event, from memory if it was read lately: a run's later steps read its earlier ones over and over."""
    return wire.decode(body, kind)


def _load(connection: Connection, query: Select[str, str], **values: object) -> list[RunEvent]:
    """Returns the decoded events that a query of (subject, body) finds."""
    return [_decode_stored(body, EVENTS[subject]) for subject, body in connection.execute(query, values)]
