"""What is worth a notification. It is read from the journal each time, so nothing depends on a message arriving."""

import datetime as dt
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from msgspec.structs import asdict

from bokgi.domain.books import id_in
from bokgi.domain.calendar import DAY, SEOUL, in_seoul
from bokgi.domain.holdings import stop_alert
from bokgi.gateway.notify import digests, outbox
from bokgi.gateway.notify.channels import Channel
from bokgi.gateway.notify.outbox import OUTBOX, Note
from bokgi.gateway.schedule.overview import clock_time
from bokgi.gateway.schedule.progress import SlotProgress, due_slots, is_schedule_on
from bokgi.gateway.schedule.timetable import LOOK_LASTS
from bokgi.lib.bus.delivery import describe_error
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.broker_link import broker_alerts, broker_news
from bokgi.lib.records.account.entries import count_entries, real_books
from bokgi.lib.records.account.statement import open_account
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.records.plans import stored_plan
from bokgi.lib.reports.account.holdings import format_money
from bokgi.lib.reports.brief.intraday import ALARMS, holding_line
from bokgi.lib.store.outage import StoreUnavailable
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import MOCK, PAPER, Book, Held, Order
from bokgi_contracts.brief.results import Brief, Watched
from bokgi_contracts.core.common import Reason
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.retro.results import Retro
from bokgi_contracts.schedule.events import TROUBLES

ALERT_LASTS = 3 * DAY
# How long the account of a backlog waits for the rest of it.
BACKLOG_PATIENCE = dt.timedelta(hours=1)
# How long a pick waits for the next try at its plan. Shorter than any rest, so a plan that fails holds up no pick.
PLAN_PATIENCE = dt.timedelta(minutes=5)
# A large move is notified again each time that it has gone this much further.
MOVE_STEP = 0.05
log = logging.getLogger(__name__)


def notify(channel: Channel, desk: Desk) -> None:
    """Queues whatever is new for the channel, and sends its next waiting message."""
    for note in NoteFinder(desk, channel.name).notes():
        outbox.post(note, channel.name, desk)
    outbox.send_next(channel, desk)


@dataclass(frozen=True)
class BookState:
    """What notifications need of an account: holdings, proposed tickets, queries by id, and its broker's news."""

    holdings: Sequence[Held]
    proposed: Sequence[Order]
    queries: dict[str, Reason]
    from_broker: dict[str, tuple[Reason, ...]]


@dataclass
class NoteFinder:
    """Finds, at one instant, what a channel has not yet been told."""

    desk: Desk
    channel: str

    def __post_init__(self) -> None:
        self.now = self.desk.clock()
        self.words = Words(self.desk.settings.lang)
        self.today = self.now.astimezone(SEOUL).date()
        self.entries = OUTBOX.read(self.desk.journal)
        self.queued_keys = outbox.queued_keys(self.entries, self.channel)

    def notes(self) -> Iterator[Note]:
        """Yields every new note, the most urgent kinds first.

        A calendar or a lake that cannot be read stops the desk too, which is itself worth a message a day.
        """
        sources = (
            self._stop_hits,
            self._broker_news,
            self._queried_fills,
            self._results,
            self._new_tickets,
            self._postponed_discoveries,
            self._schedule_troubles,
            self._uncertain_deliveries,
        )
        for source in sources:
            try:
                yield from list(source())
            except StoreUnavailable:
                raise
            except Exception as error:
                if (key := f"stalled/{self.today}") not in self.queued_keys:
                    log.exception("could not compose a notification")
                    yield self._alert([key], [self.words("notify.stalled"), describe_error(error)])

    @cached_property
    def slots(self) -> list[SlotProgress]:
        """Returns the schedule's slots that have come due, or none if the schedule is off."""
        return due_slots(self.desk) if is_schedule_on(self.desk) else []

    def _alert(self, keys: Sequence[str], lines: Sequence[str]) -> Note:
        """Returns a note that stays worth sending for three days."""
        return Note(tuple(keys), lines, self.now + ALERT_LASTS)

    def _results(self) -> Iterator[Note]:
        """Yields the result of each scheduled run that was on time, while it can be acted on: never a replay."""
        for state in self.slots:
            slot = state.slot
            ending = state.settled
            if not (ending and ending.outcome == "DONE" and ending.run_id):
                continue
            # A look at the session that began just before its deadline may still have found a stop.
            useful_until = slot.deadline + LOOK_LASTS if slot.job == "intraday" else slot.deadline
            if self.now >= useful_until or slot.id in self.queued_keys:
                continue
            if result := discovery_result(self.desk.journal, ending.run_id):
                if not self._plan_tells_pick(slot.date):
                    yield Note((slot.id,), list(digests.pick_lines(result, self.words)), slot.deadline)
            elif published := self.desk.journal.published(ending.run_id):
                written = published.result
                if isinstance(written, Plan):
                    yield Note((slot.id,), list(digests.plan_lines(written, self.words)), slot.deadline)
                elif isinstance(written, Retro):
                    yield Note((slot.id,), list(digests.retro_lines(written, self.words)), slot.deadline)
                elif isinstance(written, Brief) and written.edition == "intraday":
                    yield from self._intraday_alerts(written)
                elif isinstance(written, Brief):
                    yield Note((slot.id,), list(digests.brief_lines(written, self.words)), slot.deadline)

    def _plan_tells_pick(self, day: dt.date) -> bool:
        """Returns whether the day's plan has its pick, or is about to. The pick then needs no message of its own."""
        for state in self.slots:
            if (state.slot.job, state.slot.date) == ("plan", day):
                ending = state.settled
                if ending is None:
                    return state.resting_until is None or state.resting_until <= self.now + PLAN_PATIENCE
                is_sent = ending.outcome == "DONE" and ending.run_id is not None
                return is_sent and stored_plan(self.desk.journal, ending.run_id or "").discovered
        return False

    def _intraday_alerts(self, brief: Brief) -> Iterator[Note]:
        """Yields a note for each alarm that holdings have: a stop hit, a stop near, a large move, or no price.

        Silence would be taken for calm, so a stop that nobody is watching is reported too.
        """
        words = self.words
        holdings = brief.watch.holdings if brief.watch else ()
        for state in (*ALARMS, "NOT_WATCHED"):
            found = {
                _alarm_key(brief.date, held): held
                for held in holdings
                if held.state == state and (held.stop or state in ALARMS)
            }
            new = {key: held for key, held in found.items() if key not in self.queued_keys}
            if not new:
                continue
            if state in ALARMS and brief.watch and brief.watch.through:
                lines = [holding_line(held, words) for held in new.values()]
                lines.append(words("notify.through", time=clock_time(brief.watch.through)))
            else:
                lines = [words("notify.unwatched", **asdict(held)) for held in new.values()]
            yield Note(tuple(new), lines, in_seoul(brief.date + DAY, dt.time()))

    def _stop_hits(self) -> Iterator[Note]:
        """Yields one note for the real holdings that have newly hit their stops."""
        lines = {}
        for held in (held for book in self._books() for held in book.holdings):
            key = f"stop/{id_in(held.account, held.code)}/{held.stop_hit_on}"
            if (alert := stop_alert(held)) and key not in self.queued_keys:
                level = format_money(held.stop_hit_level, held.currency, self.words)
                lines[key] = self.words.reason(Reason(alert.key, {**alert.values, "stop": level}))
        if lines:
            yield self._alert(list(lines), list(lines.values()))

    def _broker_news(self) -> Iterator[Note]:
        """Yields one note for the fills, the failed orders and the differences that have newly come from a broker."""
        news = {f"broker/{key}": reasons for book in self._books() for key, reasons in book.from_broker.items()}
        if new := {key: reasons for key, reasons in news.items() if key not in self.queued_keys}:
            yield self._alert(list(new), [self.words.reasons(reasons) for reasons in new.values()])

    def _queried_fills(self) -> Iterator[Note]:
        """Yields one note for the entries that have newly been queried."""
        alerts = {f"query/{entry_id}": alert for book in self._books() for entry_id, alert in book.queries.items()}
        if new := {key: alert for key, alert in alerts.items() if key not in self.queued_keys}:
            yield self._alert(
                list(new), [*digests.bullet_lines([self.words.reason(alert) for alert in new.values()], self.words)]
            )

    def _new_tickets(self) -> Iterator[Note]:
        """Yields one note for the new tickets, in any account, that await approval."""
        orders = (order for book in self._books() for order in book.proposed)
        waiting = {f"ticket/{order.id}": order for order in orders if order.ticket.session >= self.today}
        if new := {key: order for key, order in waiting.items() if key not in self.queued_keys}:
            lines = [
                self.words("notify.tickets", count=len(new)),
                *digests.bullet_lines([digests.ticket_line(order, self.words) for order in new.values()], self.words),
                self.words("order.next_proposed", id=next(iter(new.values())).id),
            ]
            last = max(order.ticket.session for order in new.values())
            yield Note(tuple(new), lines, in_seoul(last + DAY, dt.time()))

    def _books(self) -> list[BookState]:
        """Returns the state of each account that has entries."""
        desk = self.desk
        counts = {book: count_entries(desk.journal, book) for book in (*real_books(desk.journal), PAPER, MOCK)}
        return [
            _read_book(desk, book, self.today, entries, desk.lake.manifest().stamp, desk.session(None))
            for book, entries in counts.items()
            if entries
        ]

    def _postponed_discoveries(self) -> Iterator[Note]:
        """Yields a note for a discovery that is waiting to be tried again, with the cause."""
        for state in self.slots:
            slot = state.slot
            wait = state.postponed
            key = f"waiting/{state.slot.id}"
            if (
                slot.job == "discover"
                and state.resting_until
                and self.now < slot.deadline
                and key not in self.queued_keys
            ):
                title = self.words("notify.waiting", date=slot.date, time=clock_time(slot.deadline))
                causes = [self.words.reason(wait.problem)] if wait and wait.problem else []
                yield Note((key,), [title, *causes], slot.deadline)

    def _schedule_troubles(self) -> Iterator[Note]:
        """Yields one note for the slots that went wrong. During a backlog it waits, up to an hour, for the rest."""
        words = self.words
        new = {}
        for state in self.slots:
            key = f"trouble/{state.slot.id}"
            settled = state.settled
            is_recent_trouble = settled and settled.outcome in TROUBLES and self.now - settled.at < ALERT_LASTS
            if settled and is_recent_trouble and key not in self.queued_keys:
                new[key] = (state.slot, settled)
        backlog = any(not state.settled and self.now >= state.slot.deadline for state in self.slots)
        can_wait = (
            self.now >= slot.deadline and self.now - ending.at < BACKLOG_PATIENCE for slot, ending in new.values()
        )
        if not new or (backlog and all(can_wait)):
            return
        lines = []
        for outcome in TROUBLES:
            if slots := [slot for slot, ending in new.values() if ending.outcome == outcome]:
                jobs = ", ".join(dict.fromkeys(words(f"job.{slot.job}") for slot in slots))
                span = " – ".join(dict.fromkeys(clock_time(slot.due) for slot in (slots[0], slots[-1])))
                lines.append(words(f"notify.{outcome}", count=len(slots), jobs=jobs, span=span))
        problems = {ending.problem.key: ending.problem for _, ending in new.values() if ending.problem}
        causes = digests.bullet_lines([words.reason(problem) for problem in problems.values()], words)
        yield self._alert(list(new), [*lines, *causes, words("notify.see_schedule")])

    def _uncertain_deliveries(self) -> Iterator[Note]:
        """Yields a notice for each message that may or may not have arrived, unless it was such a notice."""
        for part in outbox.parts_of(self.entries, self.channel):
            queued = part.queued
            key = f"doubt/{part.queued.keys[0]}"
            is_news = key not in self.queued_keys and self.now < queued.expires and not key.startswith("doubt/doubt/")
            if part.state(self.now) == "unknown" and is_news:
                yield Note((key,), [self.words("notify.doubt"), queued.title], queued.expires)


@lru_cache(maxsize=16)
def _read_book(desk: Desk, book: Book, today: dt.date, *inputs: object) -> BookState:
    """Reads the book, and again only when `inputs` change."""
    account = open_account(desk, book)
    proposed = [order for order in account.orders().values() if order.state == "proposed"]
    holdings = account.statement(today).holdings if book not in (PAPER, MOCK) else ()
    news = dict(broker_news(account.entries, today - ALERT_LASTS))
    news |= {key: (alert,) for key, alert in broker_alerts(book, account.entries, today).items()}
    if book == MOCK:
        news = {key: (Reason("broker.practice"), *reasons) for key, reasons in news.items()}
    return BookState(holdings, proposed, account.query_alerts(today), news)


def _alarm_key(day: dt.date, held: Watched) -> str:
    """Returns the key under which a holding's intraday state is notified once."""
    key = f"watch/{day}/{held.name}/{held.state}"
    return f"{key}/{int((held.move or 0) / MOVE_STEP)}" if held.is_large else key
