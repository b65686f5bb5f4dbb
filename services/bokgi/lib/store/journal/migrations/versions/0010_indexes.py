"""Indexes by which a run finds what it needs without reading the earlier runs."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

DECISIONS = """
    SELECT runs.id, runs.strategy, runs.date, events.body
    FROM runs JOIN outcomes ON outcomes.run_id = runs.id JOIN events ON events.run_id = runs.id
    WHERE events.subject = 'bokgi.v1.decision.made' AND outcomes.status != 'FAILED' AND NOT runs.ignore_macro
    ORDER BY outcomes.seq
"""


def upgrade() -> None:
    op.create_index("ix_runs_date", "runs", ["date"])
    op.create_index("ix_triggers_run_id", "triggers", ["run_id"])
    op.create_table("open_runs", sa.Column("run_id", sa.Text, primary_key=True))
    op.execute("INSERT INTO open_runs SELECT id FROM runs EXCEPT SELECT run_id FROM outcomes")
    decisions = op.create_table(
        "decisions",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("strategy", sa.Text, nullable=False),
        sa.Column("date", sa.Date, nullable=False),
        sa.Column("hold_sessions", sa.Integer, nullable=False),
        sa.Column("code", sa.Text),
    )
    for column in ("seq", "date", "hold_sessions", "code"):
        op.create_index(f"ix_decisions_strategy_{column}", "decisions", ["strategy", column])

    rows = []
    for run_id, strategy, date, body in op.get_bind().execute(sa.text(DECISIONS).columns(date=sa.Date)):
        made = json.loads(body)
        for decision in ({**made, "strategy": strategy}, *made.get("others", ())):
            row = {name: decision[name] for name in ("strategy", "hold_sessions")}
            codes = [pick["code"] for pick in decision["picks"]] or [None]
            rows += [{**row, "run_id": run_id, "date": date, "code": code} for code in codes]
    op.bulk_insert(decisions, rows)
