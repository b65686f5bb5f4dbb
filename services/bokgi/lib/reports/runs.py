"""Runs, their stages, and dead letters."""

from collections.abc import Iterator, Sequence

from bokgi.domain.calendar import SEOUL
from bokgi.lib.records.run_history import RunDetail, RunSummary
from bokgi.lib.reports.render.document import Block, Card, Notice, Table
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.store.journal.store import DeadLetter
from bokgi.lib.text.words import Words

TIMING = {"seconds": ",.2f"}
COST = {"calls": ",", "usd": ",.4f"}


def runs_table(found: Sequence[RunSummary], words: Words) -> Table:
    return table_of(
        found,
        {"run": "", "status": "", "started": "", **TIMING, **COST},
        words,
        run=[run.run_id for run in found],
        started=[f"{run.started_at.astimezone(SEOUL):%Y-%m-%d %H:%M:%S}" for run in found],
        calls=[run.spend.calls for run in found],
        usd=[run.spend.usd for run in found],
    )


def stage_blocks(detail: RunDetail, words: Words) -> Iterator[Block]:
    """Yields a run's stages with their timing, what each agent spent, and its dead letters."""
    if not detail.stages:
        yield Notice(words("operations.queued"))
        return
    yield table_of(
        detail.stages,
        {"stage": "", "handled_by": "", "messages": ",", "unhandled": ",", "after": ",.2f", **TIMING},
        words,
        stage=[stage.name for stage in detail.stages],
        handled_by=[", ".join(name.partition("-v")[0] for name in stage.consumers) for stage in detail.stages],
        after=[(stage.started_at - detail.run.started_at).total_seconds() for stage in detail.stages],
    )
    if spends := detail.spend_by_agent:
        columns = {"agent": "", "input_tokens": ",", "output_tokens": ",", **COST}
        yield table_of(list(spends.values()), columns, words, agent=list(spends))
    for letter in detail.dead_letters:
        yield Notice(words("operations.parked", seq=letter.seq, error=letter.error.partition("\n")[0]))


def letter_card(letter: DeadLetter) -> Card:
    """Returns a dead letter's card: the first line of its error, and the start of its body."""
    return Card(
        f"{letter.seq}. {letter.run_id or letter.subject}",
        f"{letter.consumer}, {letter.parked_at:%Y-%m-%d %H:%M:%S %Z}",
        "bad",
        [letter.error.partition("\n")[0], letter.body[:200]],
    )
