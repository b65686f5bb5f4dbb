"""What the gateway tells Prometheus about the whole desk, read from the stores at each scrape.

To add a figure, write a function like these and put it in GAUGES. Its cost must not grow with the journal. Whoever
reaches the port can read it, so it names no stock. If it depends on the real account, `metrics.is_private` must say so.
"""

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import get_args

from msgspec.structs import asdict
from prometheus_client import Metric

from bokgi.app.accounts import statement_on
from bokgi.app.serving.metrics import Gauges, gauge
from bokgi.collector.status import table_statuses
from bokgi.domain.calendar import SEOUL
from bokgi.gateway.notify.outbox import recent_messages
from bokgi.gateway.schedule.progress import due_slots, is_schedule_on
from bokgi.lab.freshness import valid_strategies
from bokgi.lib.desk import Desk
from bokgi.lib.records import recent
from bokgi.lib.records.account.entries import count_entries, real_books
from bokgi.lib.records.discoveries import discovery_result, verdicts_of
from bokgi.lib.records.model_calls import Usage, calls, spending
from bokgi.lib.records.run_history import UNANSWERED
from bokgi.lib.records.statistics import Statistics
from bokgi_contracts.account.book import PAPER, Book
from bokgi_contracts.core.common import Agent
from bokgi_contracts.retro.events import RetroPublished

RECENT = dt.timedelta(hours=24)


def runs(desk: Desk) -> Iterator[Metric]:
    """Yields the last day's runs by status, their durations, and its dead letters."""
    ended = recent.ended_since(desk.journal, desk.clock() - RECENT)
    statuses = Counter((run.kind, run.status) for run in ended)
    yield gauge("recent_runs", "Runs that ended in the last 24 hours", ["kind", "status"], statuses)
    latest_attempts = {run.key: run for run in ended}.values()
    unanswered = Counter(run.kind for run in latest_attempts if run.status in UNANSWERED)
    yield gauge("unanswered_runs", "Those whose latest attempt gave no answer", ["kind"], unanswered)
    yield gauge(
        "last_run_seconds", "How long the last of them took", ["kind"], {run.kind: run.seconds for run in ended}
    )
    parked = recent.parked_since(desk.journal, desk.clock() - RECENT)
    yield gauge("recent_dead_letters", "Messages parked in the last 24 hours", [], {(): parked})


def data(desk: Desk) -> Iterator[Metric]:
    """Yields how far behind each table of the lake is."""
    tables = table_statuses(desk.lake.manifest(), desk.calendar(), desk.session(None))
    behind = {table.table: table.sessions_behind for table in tables}
    yield gauge("data_sessions_behind", "Finished sessions since a table's last row", ["table"], behind)
    yield gauge("data_stale", "1 if that is too many", ["table"], {table.table: table.stale for table in tables})


def model_spend(desk: Desk) -> Iterator[Metric]:
    """Yields today's model calls, tokens and dollars, and the day's budget.

    They come from the bill, which unlike a process's counters survives restarts and knows of commands' calls too.
    """
    spends = spending(desk.journal, calls.day == desk.clock().astimezone(SEOUL).date(), by="model")
    for name in ("usd", "calls", "failed_calls"):
        totals = {model: getattr(spend, name) for model, spend in spends.items()}
        yield gauge(f"model_today_{name}", "Since midnight in Seoul", ["model"], totals)
    tokens = {
        (model, kind.removesuffix("_tokens")): getattr(spend, kind)
        for model, spend in spends.items()
        for kind in Usage.__dataclass_fields__
    }
    yield gauge("model_today_tokens", "Since midnight in Seoul", ["model", "kind"], tokens)
    yield gauge("model_day_budget_usd", "BOKGI_BUDGET_DAY_USD", [], {(): desk.settings.budget_day_usd})


def discovery(desk: Desk) -> Iterator[Metric]:
    """Yields the last discovery's cut-off, funnel and verdicts."""
    if (run_id := recent.last_discovery(desk.journal)) and (result := discovery_result(desk.journal, run_id)):
        as_of = {(result.strategy, result.status): result.as_of.timestamp()}
        yield gauge("discovery_as_of_seconds", "The last discovery's cut-off", ["strategy", "status"], as_of)
        yield gauge("discovery_funnel", "Stocks that passed each of its steps", ["step"], asdict(result.funnel))
        verdicts = Counter(
            (agent, verdict.verdict)
            for agent in get_args(Agent)
            for verdict in verdicts_of(desk.journal, run_id, agent) or ()
        )
        yield gauge("discovery_verdicts", "Its verdicts", ["agent", "verdict"], verdicts)


def lenses(desk: Desk) -> Iterator[Metric]:
    """Yields each lens's scores in the latest retrospective."""
    if (run_id := recent.last_retro(desk.journal)) is None:
        return
    retro = desk.journal.first(run_id, RetroPublished).result
    cards = [card for card in retro.lenses if card.n]
    yield gauge("retro_as_of_seconds", "The end of the latest week reviewed", [], {(): retro.as_of.timestamp()})
    yield gauge("lens_scored", "A lens's calls that were scored in it", ["lens"], {card.lens: card.n for card in cards})
    hits = {card.lens: card.hits / card.n for card in cards}
    yield gauge("lens_hit_rate", "The share of them that reached their threshold", ["lens"], hits)
    right = {(card.lens, of): getattr(card.accuracy, of) for card in cards for of in ("mean", "low", "high")}
    yield gauge("lens_right_rate", "The share with the right direction, and its 95% interval", ["lens", "of"], right)


def backtests(desk: Desk) -> Iterator[Metric]:
    """Yields each strategy's backtest return beside KOSPI's."""
    statistics = Statistics.latest(desk.journal, dt.date.max)
    returns: dict[tuple[str, str], float | None] = {}
    for name, strategy in valid_strategies(desk, []).items():
        if record := statistics.records(name, strategy)[0]:
            returns |= {(name, "equity"): record.total_return, (name, "kospi"): record.kospi_return}
    yield gauge("backtest_return", "A backtest's return, and KOSPI's over its span", ["strategy", "of"], returns)


def books(desk: Desk) -> Iterator[Metric]:
    """Yields each account's return beside KOSPI's."""
    returns: dict[tuple[str, str], float] = {}
    inputs = (desk.lake.manifest().stamp, desk.session(None))
    for book in (*real_books(desk.journal), PAPER):
        if entries := count_entries(desk.journal, book):
            returns |= _book_returns(desk, book, entries, inputs)
    yield gauge("book_return", "On the won paid in, and had they bought KOSPI instead", ["book", "of"], returns)


@lru_cache(maxsize=16)
def _book_returns(desk: Desk, book: Book, *inputs: object) -> dict[tuple[str, str], float]:
    """Returns the account's and KOSPI's returns on the won paid in, valued again only when `inputs` change.

    Where KOSPI's is known, the account's leaves out dividends too.
    """
    won = statement_on(desk, book, None).purses[0]
    equity = won.equity + won.awaited
    if won.in_kospi is not None and won.lead_over_kospi is not None:
        equity = won.in_kospi + won.lead_over_kospi
    worths = {"equity": equity, "kospi": won.in_kospi} if won.paid_in > 0 else {}
    return {(book, name): float(worth / won.paid_in - 1) for name, worth in worths.items() if worth is not None}


def schedule(desk: Desk) -> Iterator[Metric]:
    """Yields the last day's settled slots, and the overdue ones, by `job_name`: Prometheus keeps `job` for itself."""
    now = desk.clock()
    states = due_slots(desk) if is_schedule_on(desk) else []
    outcomes = Counter(
        (state.slot.job, state.settled.outcome) for state in states if state.settled and now - state.settled.at < RECENT
    )
    yield gauge("scheduled_runs", "Slots that were settled in the last 24 hours", ["job_name", "outcome"], outcomes)
    overdue = Counter(state.slot.job for state in states if not state.settled and now >= state.slot.deadline)
    yield gauge("scheduled_overdue", "Slots that are past their deadline and not settled", ["job_name"], overdue)


def notifications(desk: Desk) -> Iterator[Metric]:
    """Yields the last day's messages by channel and state."""
    states = Counter((message.channel, message.state) for message in recent_messages(desk, RECENT))
    yield gauge("notifications", "Parts of messages in the last 24 hours", ["channel", "state"], states)


GAUGES: list[Gauges] = [runs, schedule, notifications, data, model_spend, discovery, lenses, backtests, books]
