"""The journal's tables as the latest migration leaves them. Records are only ever added."""

import datetime as dt

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

REVISION = "0010"
SERIAL = BigInteger().with_variant(Integer, "sqlite")


class Instant(TypeDecorator[dt.datetime]):
    """SQLite drops time zones, so instants are stored in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: dt.datetime | None, dialect: Dialect) -> dt.datetime | None:
        return value and value.astimezone(dt.UTC)

    def process_result_value(self, value: dt.datetime | None, dialect: Dialect) -> dt.datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or dt.UTC)


metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key", Text, nullable=False, index=True),
    Column("attempt", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("date", Date, nullable=False, index=True),
    Column("strategy", Text, nullable=False),
    Column("ignore_macro", Boolean, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("body", Text, nullable=False),
)
# An index of the runs that have no outcome yet. A run's row is deleted when it gets one.
open_runs = Table("open_runs", metadata, Column("run_id", Text, primary_key=True))
triggers = Table(
    "triggers",
    metadata,
    Column("request_id", Text, primary_key=True),
    Column("run_id", Text, nullable=False, index=True),
    Column("received_at", Instant, nullable=False),
    Column("body", Text, nullable=False),
)
# A run has a row from when it enters the queue and another from when it leaves, both by the real time.
queue_times = Table(
    "queue_times",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("run_id", Text, nullable=False, index=True),
    Column("at", Instant, nullable=False),
)
events = Table(
    "events",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("run_id", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("recorded_at", Instant, nullable=False),
    Column("body", Text, nullable=False),
    Index("ix_events_run_subject", "run_id", "subject"),
)
handled = Table(
    "handled",
    metadata,
    Column("event_id", Text, primary_key=True),
    Column("consumer", Text, primary_key=True),
    Column("handled_at", Instant, nullable=False),
    Column("outputs", Text, nullable=False),
)
outcomes = Table(
    "outcomes",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("run_id", Text, nullable=False, unique=True),
    Column("status", Text, nullable=False),
    Column("sealed", Boolean, nullable=False),
    Column("finished_at", Instant, nullable=False),
)
# An index of the decisions that may be in a model book: a row for each pick, or one without a code if there is none.
decisions = Table(
    "decisions",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("run_id", Text, nullable=False),
    Column("strategy", Text, nullable=False),
    Column("date", Date, nullable=False),
    Column("hold_sessions", Integer, nullable=False),
    Column("code", Text),
    *(Index(f"ix_decisions_strategy_{name}", "strategy", name) for name in ("seq", "date", "hold_sessions", "code")),
)
dead_letters = Table(
    "dead_letters",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("consumer", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("run_id", Text),
    Column("error", Text, nullable=False),
    Column("parked_at", Instant, nullable=False),
    Column("body", Text, nullable=False),
)
statistics = Table(
    "statistics",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("date", Date, nullable=False),
    Column("body", Text, nullable=False),
    Index("ix_statistics_subject_date", "subject", "date"),
)
trials = Table(
    "trials",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("strategy", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("changes", Text, nullable=False),
    Column("first", Date, nullable=False),
    Column("last", Date, nullable=False),
    Column("sharpe", Float),
    Column("tried_at", Instant, nullable=False),
)
model_calls = Table(
    "model_calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run_id", Text, nullable=False, index=True),
    Column("agent", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("day", Date, nullable=False, index=True),
    Column("started_at", Instant, nullable=False),
    Column("reserved_micro_usd", BigInteger, nullable=False),
)
model_replies = Table(
    "model_replies",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("call_id", Text, nullable=False, unique=True),
    Column("outcome", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cache_write_tokens", BigInteger, nullable=False),
    Column("cache_read_tokens", BigInteger, nullable=False),
    Column("micro_usd", BigInteger, nullable=False),
)
model_answers = Table(
    "model_answers",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("key", Text, nullable=False, index=True),
    Column("model", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("recorded_at", Instant, nullable=False),
)
lessons = Table(
    "lessons",
    metadata,
    Column("id", Text, primary_key=True),
    Column("known_at", Instant, nullable=False, index=True),
    Column("body", Text, nullable=False),
)
watchlist = Table(
    "watchlist",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("code", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("watched", Boolean, nullable=False),
    Column("changed_at", Instant, nullable=False),
)
book_entries = Table(
    "book_entries",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("book", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("recorded_at", Instant, nullable=False),
    Column("body", Text, nullable=False),
    Index("ix_book_entries_book_id", "book", "id", unique=True),
)
spent_logins = Table(
    "spent_logins",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires_at", Instant, nullable=False),
)
pending_notices = Table("pending_notices", metadata, Column("name", Text, primary_key=True))
calendar_entries, prescription_entries, schedule_entries, outbox_entries = (
    Table(
        name,
        metadata,
        Column("seq", SERIAL, primary_key=True),
        Column("recorded_at", Instant, nullable=False),
        Column("body", Text, nullable=False),
    )
    for name in ("calendar_entries", "prescription_entries", "schedule_entries", "outbox_entries")
)
