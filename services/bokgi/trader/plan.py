"""Writing the evening's plan."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bokgi.domain.books import account_option
from bokgi.domain.calendar import DAY
from bokgi.domain.holding_decision import BY_URGENCY
from bokgi.domain.money import ZERO
from bokgi.domain.phrases import phrase
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.advice.facts import AccountFacts
from bokgi.lib.analysis.cautions import cautions
from bokgi.lib.desk import Desk
from bokgi.lib.market.completeness import first_incomplete_session, require_tables
from bokgi.lib.market.guards import market_stress
from bokgi.lib.records.account import alerts
from bokgi.lib.records.account.broker_link import broker_alerts
from bokgi.lib.records.account.period import period_of
from bokgi.lib.records.account.statement import accounts_of
from bokgi.lib.records.run_inputs import PlanInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import HeldReview, Ticket
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.cycle import heading
from bokgi_contracts.core.evidence import is_watch_only
from bokgi_contracts.core.messages import RunEnded, RunEvent
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.plan.events import PlanDataReady, PlanWritten
from bokgi_contracts.plan.results import DueItem, Idea, MarketDay, Plan

# What is further off than this is not yet worth a line.
AHEAD = 7 * DAY


def write_plan(event: PlanDataReady, desk: Desk) -> list[RunEvent]:
    """Returns the day's plan. The run ends as DATA_UNAVAILABLE if the lake lacks the session or the one before."""
    inputs = PlanInputs.of(event.run_id, desk)
    run = inputs.run
    snapshot = desk.lake.snapshot(run.as_of, event.lake_version)
    previous = desk.calendar().shift(run.date, -1)
    require_tables(snapshot)
    if fault := first_incomplete_session(snapshot, [previous, run.date]):
        raise fault[1]
    writer = _Writer(inputs, snapshot, Advisor(desk, inputs.account_entries, snapshot, run.date))
    plan = Plan(
        **heading(run, "WRITTEN"),
        date=run.date,
        account=period_of(writer.advisor.accounts, previous, run.date),
        market=writer.market_day(previous),
        holdings=writer.holdings,
        due=tuple(writer.due()),
        ideas=tuple(writer.ideas()),
        discovered=inputs.decision is not None,
        notes=(*event.notes, *writer.notes()),
        lake_version=event.lake_version,
    )
    return [PlanWritten(run_id=run.id, result=plan)]


def end_run(event: PlanWritten, desk: Desk) -> list[RunEnded]:
    return [RunEnded(run_id=event.run_id, status="WRITTEN")]


@dataclass(frozen=True)
class _Writer:
    inputs: PlanInputs
    snapshot: Snapshot
    advisor: Advisor

    @cached_property
    def day(self) -> dt.date:
        return self.inputs.run.date

    @cached_property
    def holdings(self) -> tuple[HeldReview, ...]:
        return tuple(sorted(self.advisor.holdings(), key=lambda held: BY_URGENCY.index(held.action or "keep")))

    def market_day(self, previous: dt.date) -> MarketDay:
        """Returns the indices' moves since the session before, and the market's state."""
        rows = self.snapshot.scan("indices", previous, self.day).select("index", "date", "close").collect()
        closes = {(index, date): close for index, date, close in rows.iter_rows()}

        def change(index: str) -> float | None:
            before = closes.get((index, previous))
            after = closes.get((index, self.day))
            return round(after / before - 1, 6) if before and after else None

        stress = market_stress(self.snapshot, self.day)
        return MarketDay(
            state="stressed" if stress else "normal",
            kospi=closes["KOSPI", self.day],
            kospi_change=change("KOSPI"),
            kosdaq_change=change("KOSDAQ"),
            reason=Phrase((stress,) if stress else ()),
        )

    def due(self) -> Iterator[DueItem]:
        """Yields what waits for the user, and then what is coming."""
        inputs = self.inputs
        for account in accounts_of(inputs.desk, [*inputs.account_entries, *inputs.order_entries], self.snapshot):
            waiting = alerts.order_alerts(account.orders(), account.ledger(self.day), self.day)
            of_broker = broker_alerts(account.book, account.entries, self.day)
            for alert in (*waiting, *account.query_alerts(self.day).values(), *of_broker.values()):
                yield DueItem(kind="order", text=Phrase((alert,)))
        for book in self.advisor.books:
            yield from self._questions(book)
        yield from self._rebalancing()
        for book in self.advisor.books:
            yield from self._dividends(book)
        yield from self._earnings()

    def _questions(self, book: AccountFacts) -> Iterator[DueItem]:
        """Yields a line for each stock with an open question, and for cash that is overdrawn."""
        statement = book.statement
        asked = (alert for alert in statement.alerts if alert.key.startswith("question."))
        for code, name in {alert.values["code"]: alert.values["name"] for alert in asked}.items():
            text = phrase("agenda.question", name=name, account=account_option(statement.book))
            yield DueItem(kind="question", text=text, code=str(code))
        for alert in alerts.cash_alerts(statement.book, statement.purses):
            yield DueItem(kind="question", text=Phrase((alert,)))

    def _rebalancing(self) -> Iterator[DueItem]:
        """Yields the followed portfolio's rebalancing, if it is due or near."""
        strategies = self.advisor.strategies
        if strategies is None or strategies.portfolio is None:
            return
        name = strategies.by_kind["portfolio"].strategy
        date = strategies.decision_day(1)
        if strategies.rebalancing is None:
            yield DueItem(kind="rebalancing", text=phrase("agenda.rebalancing_no_data", strategy=name))
        elif notes := self.advisor.rebalancing_notes():
            yield DueItem(kind="rebalancing", text=Phrase(tuple(notes)), date=self.day)
        elif self.day < date <= self.day + AHEAD:
            yield DueItem(kind="rebalancing", text=phrase("agenda.rebalancing_on", strategy=name, date=date), date=date)

    def _dividends(self, book: AccountFacts) -> Iterator[DueItem]:
        """Yields the dividends that are to be recorded, and those that go ex within the week."""
        account = account_option(book.statement.book)
        waiting = [due for due in book.statement.due if (due.pay_date or due.ex_date) <= self.day + AHEAD]
        if waiting:
            names = ", ".join(dict.fromkeys(due.name for due in waiting))
            text = phrase("agenda.dividends", names=names, count=len(waiting), account=account)
            yield DueItem(kind="dividend", text=text, date=min(due.pay_date or due.ex_date for due in waiting))
        held = {item.code: item for item in book.statement.holdings}
        for dividend in book.account.quotes.dividends(held):
            if self.day < dividend.ex_date <= self.day + AHEAD:
                name = held[dividend.code].name
                text = phrase("agenda.ex_dividend", name=name, date=dividend.ex_date, amount=f"{dividend.amount:,f}")
                yield DueItem(kind="dividend", text=text, date=dividend.ex_date, code=dividend.code)

    def _earnings(self) -> Iterator[DueItem]:
        """Yields each day within the week by which holdings report, with their names."""
        by_day: dict[tuple[dt.date, bool], list[str]] = {}
        for facts, *_ in self.advisor.facts.values():
            dossier = self.advisor.dossier(facts.held)
            if dossier and (date := dossier.next_earnings) and date <= self.day + AHEAD:
                by_day.setdefault((date, dossier.korean), []).append(facts.held.name)
        for (date, korean), names in sorted(by_day.items()):
            text = phrase("agenda.earnings_by" if korean else "agenda.earnings_on", names=", ".join(names), date=date)
            yield DueItem(kind="earnings", text=text, date=date)

    def ideas(self) -> Iterator[Idea]:
        """Yields the day's picks that the user neither holds nor is to buy for a portfolio, each with its grade."""
        if self.inputs.decision is None:
            return
        decision = self.inputs.decision.decision
        rebalanced = {code for code, request in self.advisor.strategy_requests().items() if request.portfolio}
        picks = [pick for pick in decision.picks if pick.code not in {*self.advisor.facts, *rebalanced}]
        codes = [pick.code for pick in picks]
        warnings = cautions(self.snapshot, self.day, codes)
        for pick in picks:
            trial = self.advisor.strategy_trials.get(pick.code)
            if isinstance(trial, Reason) and trial not in warnings[pick.code]:
                warnings[pick.code].append(trial)
            yield Idea(
                code=pick.code,
                name=pick.name,
                strategy=decision.strategy,
                grade=self.inputs.grade,
                followed=decision.strategy in self.inputs.followed,
                watch_only=is_watch_only(self.inputs.grade),
                overheated=any(reason.key.startswith("overheated.") for reason in warnings[pick.code]),
                size=trial.shares if isinstance(trial, Ticket) else ZERO,
                cautions=tuple(Phrase((reason,)) for reason in warnings[pick.code]),
            )

    def notes(self) -> Iterator[Reason]:
        """Yields what the plan could not check, and the kill switch if it is on."""
        books = [book for book in self.advisor.books if book.holdings]
        for name, rules in self.inputs.followed.items():
            if rules is None:
                yield Reason("agenda.unreadable", {"strategy": name})
        if any(book.halted for book in self.advisor.books):
            yield Reason("gate.kill_switch")
        if any(not book.knows_capital and book.statement.cash >= ZERO for book in books):
            yield Reason("agenda.no_capital")
        unchecked = (facts.held.name for book in books for facts in book.holdings if not facts.held.filings_checked)
        if names := ", ".join(dict.fromkeys(unchecked)):
            yield Reason("agenda.no_filings", {"names": names})
