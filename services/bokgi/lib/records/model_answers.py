"""What each model said to each prompt and case. Asking afresh adds a version; nothing is overwritten."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from sqlalchemy import insert, select

from bokgi.lib.store.journal.schema import model_answers
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.opinions import Citation

# A rejected answer concerns one case. Any other failure befalls a whole call.
REJECTED = "model.rejected"


class Attempt(msgspec.Struct, frozen=True, kw_only=True):
    """One model's attempt at one case: an answer that can be shown, or why it gave none."""

    model: str
    run_id: str
    answer: dict[str, Any] | None = None
    evidence: tuple[Citation, ...] = ()
    """Every fact that the answer refers to, so that it can be written out without its case or its tools."""
    tools_used: tuple[str, ...] = ()
    corrected: bool = False
    failure: Reason | None = None

    @property
    def is_final(self) -> bool:
        """Whether the case is settled.

        After a refusal or a cut-off answer the next model is asked; after two bad answers, none is.
        """
        return self.failure is None or self.failure.key == REJECTED


def stored_attempts(journal: Journal, keys: Collection[str]) -> dict[str, list[Attempt]]:
    """Returns the stored attempts under each case key, oldest first."""
    rows = model_answers.c
    found: dict[str, list[Attempt]] = {key: [] for key in keys}
    with journal.database.reading() as connection:
        for key, body in connection.execute(select(rows.key, rows.body).where(rows.key.in_(keys)).order_by(rows.seq)):
            found[key].append(msgspec.json.decode(body, type=Attempt))
    return found


def has_answers(journal: Journal) -> bool:
    """Returns whether any model's attempt is stored, so that a run might be replayed without a key."""
    with journal.database.reading() as connection:
        return connection.scalar(select(model_answers.c.seq).limit(1)) is not None


def store_attempts(journal: Journal, attempts: Mapping[str, Attempt]) -> None:
    """Stores attempts by case key, except where the same model already has one from the same run."""
    now = journal.clock()
    rows = [
        {
            "key": key,
            "model": item.model,
            "run_id": item.run_id,
            "recorded_at": now,
            "body": msgspec.json.encode(item).decode(),
        }
        for key, item in attempts.items()
    ]
    columns = model_answers.c
    stored = select(columns.key, columns.model, columns.run_id).where(columns.key.in_(attempts))
    with journal.database.writing("model answers") as connection:
        # If two replicas have both asked, the first answer stands.
        known = set(map(tuple, connection.execute(stored)))
        new = [row for row in rows if (row["key"], row["model"], row["run_id"]) not in known]
        if new:
            connection.execute(insert(model_answers), new)
