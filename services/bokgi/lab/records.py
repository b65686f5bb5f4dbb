"""Publishing, for every session, each strategy's record and each signal's as they were known that day.

Beside a subject's values, the journal has the key of their inputs for each month. Only the new sessions are worked out,
and the months from the first whose inputs were revised.
"""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

import numpy as np
from msgspec.structs import replace

from bokgi.domain.calendar import SEOUL
from bokgi.domain.errors import RunStop
from bokgi.domain.estimates import drawdowns, rounded
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.lab.derived.catalogue import MACRO, candidates_of, figures_of, members_of
from bokgi.lab.derived.store import Item
from bokgi.lab.freshness import MEASURED, cut_off, inputs_digest, strategies_to_measure
from bokgi.lab.history import History
from bokgi.lab.holdout import Holdout
from bokgi.lab.outcomes import Outcomes
from bokgi.lab.progress import Progress, Step, follow, hold_portfolio, score_sealed, stops_of, trade_picks
from bokgi.lab.signal_study import signal_records
from bokgi.lab.signal_tallies import signal_figures_of, tallies_of
from bokgi.lab.span import COMPLETE, Span, warm_up_sessions
from bokgi.lab.trials import Trial, record_trials, tried_digests
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import sealed_through
from bokgi.lib.records.statistics import (
    INPUTS,
    LATEST_SIGNALS,
    MEASURED_LAKE,
    SIGNALS,
    Statistics,
    backtest_subject,
    publish,
    sealed_subject,
)
from bokgi.lib.store.strategy_files import SHIPPED
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import TrackRecord

Values = Mapping[dt.date, object]
Strategies = Mapping[str, Strategy | Portfolio]


@dataclass
class Measured:
    """What measuring did: the last session covered, the strategies backtested, and notes on what was left out."""

    through: dt.date | None = None
    strategies: list[str] = field(default_factory=list)
    rows_published: int = 0
    notes: list[Reason] = field(default_factory=list)


def measure(desk: Desk) -> Measured:
    """Brings every strategy's and signal's record up to the lake's last session, and publishes what has changed.

    It stops before the first gap in the data. What it cannot measure becomes a note, not an error.
    """
    while True:
        # Before the lake is read, so that whoever publishes later has also seen the later data.
        known = Statistics.latest(desk.journal, desk.clock().astimezone(SEOUL).date())
        done, subjects = _changes(desk, known)
        if (rows := publish(known, subjects)) is not None:
            done.rows_published = rows
            return done


def _changes(desk: Desk, known: Statistics) -> tuple[Measured, dict[str, Values]]:
    """Returns what was measured, and the subjects to publish on top of the `known` statistics."""
    done = Measured()
    subjects: dict[str, Values] = {
        MEASURED: {dt.date.min: inputs_digest(desk) + cut_off(desk)},
        MEASURED_LAKE: {dt.date.min: desk.lake.manifest().history},
    }
    strategies = strategies_to_measure(desk, done.notes)
    try:
        span = Span(desk, stores_derived=True)
        first = span.earliest()
        last = span.ends
        fault = span.fault(first, last) if first < last else None
        if fault:
            last = span.calendar.shift(fault[0], -1)
            done.notes += [Reason("lab.stops_at_gap", {"date": str(fault[0])}), fault[1].reason]
    except RunStop as stop:
        done.notes.append(stop.reason)
    else:
        if first < last:
            done.through = last
            subjects |= _measure_span(span, known, last, strategies, done.strategies)
        if short := [name for name in strategies if name not in done.strategies]:
            done.notes.append(Reason("lab.short_history", {"names": ", ".join(short)}))
    return done, subjects


def _measure_span(
    span: Span, known: Statistics, last: dt.date, strategies: Strategies, backtested: list[str]
) -> dict[str, Values]:
    """Returns the subjects to publish for the sessions up to `last`, and adds to the names of the `backtested`."""
    journal = span.desk.journal
    v6 = span.desk.strategies.get("v6")
    history = span.history(span.earliest(), last, [v6, *strategies.values()])
    starts = {name: span.earliest(warm_up_sessions(rules)) for name, rules in strategies.items()}
    testable = {name: rules for name, rules in strategies.items() if starts[name] < last}
    _prepare(history, v6, testable)
    update = _Update(known, history)
    update.add_signals(v6)
    unseen = min(Holdout.of(span).first, last)
    for name, rules in strategies.items():
        if isinstance(rules, Strategy):
            update.add_sealed(name, rules)
        if name in testable and update.add_backtest(rules, history.session_of[starts[name]]):
            backtested.append(name)
            # Editing a file and reading its record is a try like any other, and a look at the holdout.
            if name not in SHIPPED and rules.digest not in tried_digests(journal, unseen):
                record_trials(journal, name, starts[name], last, [Trial({}, rules, None)])
    history.store.finish()
    return update.subjects


def _prepare(history: History, v6: Strategy, strategies: Strategies) -> None:
    """Stores the derived data that the store lacks, for the records and for later backtests."""
    store = history.store
    stops = stops_of(history)
    for day in stops:
        if not store.has(COMPLETE, day):
            store.write(COMPLETE, day, lambda: b"complete")
    store.keep_only(COMPLETE, stops)
    history.prices.prepare()
    tables = [MACRO, signal_figures_of(v6), tallies_of(v6, history)]
    monthly = []
    for rules in strategies.values():
        if isinstance(rules, Strategy):
            tables += [figures_of(rules), members_of(rules.universe)]
        else:
            tables.append(candidates_of(rules, history.calendar))
            # Its record reads these of decision days only, and a formula's universe is too dear to work out daily.
            monthly.append(members_of(rules.universe))
    last = history.sessions[-1]
    is_month_over = history.calendar.shift(last, 1).month != last.month
    month_end = last if is_month_over else last.replace(day=1) - dt.timedelta(days=1)
    history.tables.prepare({**dict.fromkeys(monthly, month_end), **dict.fromkeys(tables, last)})


@dataclass
class _Update:
    """Gathers the `subjects` whose values the journal lacks, or has from other inputs."""

    known: Statistics
    history: History
    subjects: dict[str, Values] = field(default_factory=dict)

    def add_signals(self, strategy: Strategy) -> None:
        """Adds the signals' records as of each month's first session, and as of the last session.

        Agents read the figures of their month's first session, which no later import can add to.
        """
        history = self.history
        tallies = tallies_of(strategy, history)
        last = history.sessions[-1]
        since = self._first_outdated(SIGNALS, tallies.item)
        firsts = [days[0] for days in history.months[1:] if history.session_of[days[0]] >= since]
        records = signal_records(history, strategy, {*firsts, last})
        self.subjects[SIGNALS] = {day: records[day] for day in firsts}
        self.subjects[LATEST_SIGNALS] = {last: records[last]}

    def add_backtest(self, rules: Strategy | Portfolio, start: int) -> bool:
        """Adds the record of the rules' account from session `start`. Returns False if it has yet to begin."""
        history = self.history
        step: Step
        if isinstance(rules, Strategy):
            step = partial(trade_picks, rules, history)
            tables = (*figures_of(rules).item.tables, *MACRO.item.tables)
        else:
            step = partial(hold_portfolio, rules, history)
            tables = candidates_of(rules, history.calendar).item.tables
        item = Item("account", tables, rules.digest)
        progress = follow(history, item, start, step)
        if progress.first is None:
            return False
        equity = progress.equity
        kospi = history.kospi_close[progress.first :]
        worst = np.minimum.accumulate(drawdowns(equity))
        curves = history.curves(progress.first, equity, rules)

        def with_account(record: TrackRecord, days: int) -> TrackRecord:
            return replace(
                record,
                total_return=rounded(equity[days] / equity[0] - 1),
                kospi_return=rounded(kospi[days] / kospi[0] - 1),
                max_drawdown=rounded(worst[days]),
                grade=curves.grade(days),
            )

        self._add_records(backtest_subject(rules), item, progress, with_account)
        return True

    def add_sealed(self, name: str, strategy: Strategy) -> None:
        """Adds the record of the strategy's sealed picks."""
        journal = self.known.journal
        tables = members_of(strategy.universe).item.tables
        item = Item("sealed", tables, repr((name, strategy.universe)), sealed_through(journal, name))
        progress = follow(self.history, item, 0, partial(score_sealed, name, strategy, journal, self.history))
        self._add_records(sealed_subject(name), item, progress, lambda record, days: record)

    def _add_records(
        self, subject: str, item: Item, progress: Progress, complete: Callable[[TrackRecord, int], TrackRecord]
    ) -> None:
        """Adds a record for each outdated session after the first, from the trades that had closed by then.

        `complete` is given each record, and how many sessions it is after the first.
        """
        if progress.first is None:
            return
        sessions = self.history.sessions
        outcomes = progress.closed + Outcomes.of(progress.open)
        records = {}
        means = None
        for session in range(max(self._first_outdated(subject, item), progress.first + 1), len(sessions)):
            if means is None or session in outcomes.leave:
                means = outcomes.means(outcomes.leave <= session)
            record = TrackRecord(
                since=sessions[progress.first],
                through=sessions[session],
                open_trades=outcomes.open_on(session),
                total_return=None,
                kospi_return=None,
                max_drawdown=None,
                **means,
            )
            records[sessions[session]] = complete(record, session - progress.first)
        self.subjects[subject] = records

    def _first_outdated(self, subject: str, item: Item) -> int:
        """Returns the first session that was not published from the present inputs, and adds the months' new keys.

        A key covers all the months up to its own, so the search goes back only to the last that still stands.
        """
        history = self.history
        keys = INPUTS + subject

        def key(day: dt.date) -> str:
            return f"{history.store.key(item, day):x}"

        months = {days[0].replace(day=1): days for days in history.months}
        last_month = max(months)

        def stored(month: dt.date) -> str | None:
            # So that deleting the derived data has every record worked out afresh.
            if history.store.is_new:
                return None
            # The last month is outdated too while there are records beyond it, as after a new gap.
            return replace(self.known, date=month if month < last_month else dt.date.max).read(keys, str)

        outdated = list(takewhile(lambda month: stored(month) != key(months[month][-1]), reversed(months)))
        self.subjects[keys] = {month: key(months[month][-1]) for month in outdated}
        if not outdated:
            return len(history.sessions)
        # A month that has only grown has the key of the day on which it then ended.
        days = months[outdated[-1]]
        ended_with = stored(outdated[-1])
        after_unchanged = (history.session_of[day] + 1 for day in reversed(days) if key(day) == ended_with)
        return next(after_unchanged, history.session_of[days[0]])
