"""Looking runs up: their list, their dead letters, and what their model calls cost."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass

from bokgi.domain.errors import BadInput, RunStop
from bokgi.lib.desk import Desk
from bokgi.lib.records.instruments import find_instrument
from bokgi.lib.records.model_calls import calls, spending
from bokgi.lib.records.run_history import RunDetail, RunSummary, list_runs, run_detail
from bokgi.lib.store.journal.store import DeadLetter
from bokgi_contracts.core.opinions import Spend


class NotFound(BadInput):
    """The run, stock or backtest that was named does not exist. The web desk answers 404."""


@dataclass(frozen=True)
class RunPage:
    runs: list[RunSummary]
    more: bool
    """Whether older runs match too."""


def find_runs(
    desk: Desk,
    *,
    limit: int,
    offset: int = 0,
    kind: str | None = None,
    status: str | None = None,
    strategy: str | None = None,
    first: dt.date | None = None,
    last: dt.date | None = None,
) -> RunPage:
    """Returns one page of the runs that match, from the latest started."""
    found = list_runs(
        desk.journal,
        kind=kind,
        status=status,
        strategy=strategy,
        first=first,
        last=last,
        limit=limit + 1,
        offset=offset,
    )
    return RunPage(found[:limit], more=len(found) > limit)


def find_run(desk: Desk, run_id: str) -> RunDetail:
    """Returns the run with its stages, or raises NotFound."""
    try:
        return run_detail(desk.journal, run_id)
    except BadInput as unknown:
        raise NotFound(unknown.sentence.key, **unknown.sentence.values) from None


def studied_name(desk: Desk, code: str) -> str:
    """Returns the name of the stock that a run studied, or its code if no listing has it."""
    with suppress(BadInput, RunStop):
        return find_instrument(desk, code).display_name
    return code


def all_dead_letters(desk: Desk) -> list[DeadLetter]:
    """Returns the messages that services gave up on, oldest first."""
    return desk.journal.dead_letters()


def spend_by_agent(desk: Desk, run_id: str, first: dt.date) -> dict[str, Spend]:
    """Returns what each agent of one run has spent, from the day `first` on."""
    return spending(desk.journal, calls.day >= first, calls.run_id == run_id, by="agent")
