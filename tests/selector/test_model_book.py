"""A run reads only the part of the model book that can matter, and finds what the whole book would show."""

import datetime as dt
from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace
from sqlalchemy import event

from bokgi.app.submit import run_here
from bokgi.collector.sync.scopes import held_stocks
from bokgi.gateway.intake import first_attempt
from bokgi.gateway.runs.discover import POLICY
from bokgi.lib.records.model_book import BookDay, EarlierDays, _supersedes, model_book, own_decision
from bokgi.monitor.package import positions_package
from bokgi_contracts.core.runs import ANSWERS
from bokgi_contracts.discovery.agents.selection import MacroCall
from bokgi_contracts.discovery.events import DecisionMade, ReportPublished, RunStarted, Trigger
from bokgi_contracts.discovery.results import Decision, Pick, bare_result
from bokgi_contracts.plan.events import PlanTrigger
from tests.support.hand_made import CALENDAR, T0, day, halt, market_tables, stock
from tests.support.markets import desk_at
from tests.support.runs import desk_on_lake, rows
from tests.support.stored import HOMES, unpack

SESSIONS = 150
MACRO = MacroCall(verdict="POSITIVE", confidence="MED")
# From when to when each stock is halted, in sessions before T0.
HALTS = {"000010": (0, 0), "000020": (120, -1), "000030": (100, 3), "000040": (90, 60), "000050": (7, 4)}
DELISTED = "000060"


@pytest.fixture(scope="module")
def lake(desk_with):
    stocks = [
        stock(code, [halt(1000) if first >= ago > last else 1000 for ago in reversed(range(SESSIONS))])
        for code, (first, last) in HALTS.items()
    ]
    gone = stock(DELISTED, [1000] * 60 + [halt(1000)] * (SESSIONS - 63), day(-3))
    return desk_with(market_tables(*stocks, gone, listings={DELISTED: {"delisting_date": day(-2)}})).lake.root


def decision(strategy, codes, hold):
    picks = tuple(Pick(code=code, name=code, final_score=1) for code in codes)
    return Decision(strategy=strategy, status="SELECTED" if picks else "NO_CANDIDATE", picks=picks, hold_sessions=hold)


class Planter:
    """Records finished discoveries as the services would, without doing their work."""

    def __init__(self, desk):
        self.desk = desk
        self.draft = first_attempt(Trigger(date=T0), desk)
        self.count = 0

    def __call__(self, date, own, *others, status=None, sealed=False, ignore_macro=False):
        journal = self.desk.journal
        self.count += 1
        run = replace(self.draft, date=date, strategy=own.strategy, attempt=self.count, ignore_macro=ignore_macro)
        journal.accept(Trigger(date=date), run)
        terms = {name: getattr(own, name) for name in ("status", "picks", "hold_sessions")}
        made = DecisionMade(run_id=run.id, macro=MACRO, others=others, **terms)
        journal.commit(RunStarted(run_id=run.id), "selector", [made])
        result = replace(bare_result(run, status or own.status, None), sealed=sealed)
        journal.commit(
            made, "gateway", [ReportPublished(run_id=run.id, result=result)], POLICY.writes(result, self.desk)
        )


def whole_book(desk, strategy, before=dt.date.max):
    """Returns the book as it follows from every run, without the index."""
    days = {}
    for run_id, sealed in rows(desk, "SELECT run_id, sealed FROM outcomes WHERE status != 'FAILED' ORDER BY seq"):
        run = desk.journal.run(run_id)
        made = desk.journal.event(run_id, DecisionMade)
        if made and run.date < before and not run.ignore_macro:
            for one in (own_decision(made, run.strategy), *made.others):
                later = BookDay(run.date, bool(sealed), run_id, run.strategy == strategy, made.macro, one)
                if one.strategy == strategy and one.status in ANSWERS and _supersedes(later, days.get(run.date)):
                    days[run.date] = later
    return tuple(days[date] for date in sorted(days))


@pytest.mark.parametrize("seed", range(4))
def test_positions_are_those_of_the_whole_book_in_any_order_of_runs(seed, lake, tmp_path):
    random = Random(seed)
    desk = desk_on_lake(tmp_path / "home", lake)
    plant = Planter(desk)
    dates = [day(-ago) for ago in random.sample(range(SESSIONS - 5), 30)]
    holds = (1, 5, 20, 60) if seed % 2 else (1, 5)
    plant(day(-125), decision("v6", ["000020"], 5), sealed=True)
    for date in random.choices(dates, k=50):
        names = random.sample(["v6", "mine"], random.randint(1, 2))
        picks = (random.sample([*HALTS, DELISTED], random.randint(0, 2)) for _ in names)
        plant(
            date,
            *(decision(name, codes, random.choice(holds)) for name, codes in zip(names, picks, strict=True)),
            status=random.choice([None] * 6 + ["FAILED", "DATA_UNAVAILABLE"]),
            sealed=random.random() < 0.3,
            ignore_macro=random.random() < 0.1,
        )

    strategy = desk.strategies.get("v6")
    for today in (day(-57), day(-random.randrange(1, 50)), T0):
        market = desk.market(today, desk.lake.manifest().version, strategy)
        book = EarlierDays.read(desk.journal, "v6", today, CALENDAR)
        whole = EarlierDays(desk.journal, "v6", dt.date.min, whole_book(desk, "v6", today), None)
        package = positions_package(book, market, MACRO, strategy.macro_gate)
        assert package == positions_package(whole, market, MACRO, strategy.macro_gate)
        not_due = (one for one in whole.recent if one.date >= CALENDAR.shift(today, -one.decision.hold_sessions))
        assert set(held_stocks(today, desk)) == {pick.code for one in not_due for pick in one.decision.picks}
    assert day(-125) < book.since
    assert day(-125) in [held.signal_date for held in package.blocks.positions]


def test_an_old_date_that_is_decided_anew_calls_for_a_new_attempt_and_a_later_one_does_not(lake, tmp_path):
    desk = desk_on_lake(tmp_path / "home", lake)
    plant = Planter(desk)
    digests = []
    for ago, codes, hold in ((125, ["000020"], 5), (125, [], 5), (0, ["000010"], 200)):
        plant(day(-ago), decision("v6", codes, hold))
        digests.append(first_attempt(Trigger(date=T0), desk).inputs_digest)
    assert digests[0] != digests[1] == digests[2]


def test_a_discovery_and_a_plan_take_no_more_steps_in_the_journal_after_many_earlier_runs(small_lake, tmp_path):
    def steps(earlier):
        desk = desk_on_lake(tmp_path / str(earlier), small_lake)
        plant = Planter(desk)
        for ago in reversed(range(earlier)):
            plant(day(-50 - ago), decision("v6", ["DM0001"], 5), decision("mine", ["DM0002"], 5))
        taken = []
        engine = desk.journal.database.engine
        event.listen(engine, "checkout", lambda sqlite, *_: sqlite.set_progress_handler(lambda: taken.append(1), 1))
        assert run_here(Trigger(date=T0), desk).status in ANSWERS
        assert run_here(PlanTrigger(date=T0), desk).status == "WRITTEN"
        return len(taken)

    assert steps(40) == steps(2)


@pytest.mark.parametrize("archive", sorted(HOMES.glob("*journal000[126]*")), ids=lambda path: path.name)
def test_an_upgrade_indexes_the_stored_decisions(archive, tmp_path):
    unpack(archive, tmp_path)
    with closing(desk_at(tmp_path / "home")) as desk:
        assert model_book(desk.journal)
        for strategy in desk.strategies.names():
            assert tuple(model_book(desk.journal, strategy)) == whole_book(desk, strategy)
