"""What holds for a run of any kind: joining, reuse, retrying, and waiting on NATS."""

import asyncio
import re
import shutil
import threading
import time
import traceback
from decimal import Decimal

import pytest
from msgspec.structs import replace
from sqlalchemy.event import listens_for

from bokgi.app.demo.world import with_world
from bokgi.app.retry import retry
from bokgi.app.wiring import ROUTES
from bokgi.gateway import intake
from bokgi.gateway.handlers import finished_result
from bokgi.gateway.intake import accept
from bokgi.lib.bus import local, nats_client
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.lessons import known_lessons
from bokgi.research.memory import store_new_lessons
from bokgi.trader.entries import Trade, record_trade
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.discovery.events import SelfCheckRequested, Trigger
from bokgi_contracts.kinds import KINDS
from bokgi_contracts.plan.events import PlanTrigger
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.study.events import DecisionReached, ResearchTrigger
from tests.support.hand_made import day
from tests.support.markets import desk_at, load, small_market
from tests.support.runs import DAILY_ROUTES, failing, serving
from tests.support.servers import Nats
from tests.support.vendor_server import keys

TRIGGERS = {
    "discover": lambda **options: Trigger(date=day(0), **options),
    "research": lambda **options: ResearchTrigger(stock="DM0003", date=day(0), **options),
    "brief": lambda **options: BriefTrigger(edition="evening", date=day(0), **options),
    "plan": lambda **options: PlanTrigger(date=day(0), **options),
    "retro": lambda **options: RetroTrigger(date=day(-4), **options),
}
ASKS_A_MODEL = pytest.mark.parametrize("trigger", [name for name in KINDS if name != "plan"], indirect=True)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    tables = with_world(small_market(companies=16, sessions=100))
    return load(desk_at(tmp_path_factory.mktemp("kinds")), tables).lake.root


@pytest.fixture
def home(lake, tmp_path):
    shutil.copytree(lake, tmp_path / "home" / "lake")
    return tmp_path / "home"


@pytest.fixture
def nats_url():
    with Nats("--jetstream") as server:
        yield server.url


@pytest.fixture(params=KINDS)
def trigger(request):
    return TRIGGERS[request.param]


def run(trigger, desk, routes=ROUTES):
    run_id = accept(trigger, desk)
    local.finish(run_id, desk, routes)
    return finished_result(run_id, desk)


def test_the_same_request_joins_the_open_run_and_then_gets_the_finished_one(home, trigger):
    desk = desk_at(home)
    opened = accept(trigger(), desk)
    assert [run(trigger(), desk).run_id for _ in range(2)] == [opened, opened]


def test_offline_does_not_join_an_interrupted_online_run(home, trigger, vendors):
    desk = desk_at(home)
    interrupted = accept(trigger(), desk)
    result = run(trigger(offline=True), desk)
    assert (desk.journal.run(interrupted).online, desk.journal.run(result.run_id).online) == (True, False)
    assert vendors.requests == []


@ASKS_A_MODEL
def test_online_and_fresh_are_not_lost_by_joining_an_interrupted_run(home, trigger, vendors):
    desk = desk_at(home)
    asked = [{"offline": True}, {}, {"fresh": True}, {}]
    runs = [desk.journal.run(accept(trigger(judge="llm", **options), desk)) for options in asked]
    assert [(run.attempt, run.online, run.fresh) for run in runs] == [
        (1, False, False),
        (2, True, False),
        (3, True, True),
        (3, True, True),
    ]


def test_offline_does_not_join_an_online_run_that_wins_the_race(home, trigger, vendors, monkeypatch):
    desk = desk_at(home)
    choose = intake._attempt_to_serve

    def overtaken(wanted, desk):
        chosen = choose(wanted, desk)
        monkeypatch.setattr(intake, "_attempt_to_serve", choose)
        accept(trigger(), desk)
        return chosen

    monkeypatch.setattr(intake, "_attempt_to_serve", overtaken)
    served = desk.journal.run(accept(trigger(offline=True), desk))
    assert (served.attempt, served.online) == (2, False)


def test_a_finished_run_is_not_reused_once_a_vendors_key_is_added(home, trigger, vendors, set_env):
    desk = desk_at(home)
    first = run(trigger(), desk)
    assert accept(trigger(), desk) == first.run_id
    set_env(keys("opendart"))
    assert desk.journal.run(accept(trigger(), desk)).attempt == 2


def test_what_changes_while_a_run_is_under_way_is_not_taken_as_read(home, trigger):
    desk = desk_at(home)

    def changing(route):
        def handler(message, desk):
            (home / "calendar.toml").write_text("closed = [2027-03-10]\n")
            return route.handler(message, desk)

        return replace(route, handler=handler) if route.takes is RunEnded else route

    run(trigger(), desk, list(map(changing, ROUTES)))
    assert desk.journal.run(accept(trigger(), desk)).attempt == 2


def test_a_discovery_whose_self_check_failed_is_run_again_by_a_retry(home):
    desk = desk_at(home)
    first = run(Trigger(date=day(0)), desk, failing(SelfCheckRequested, lambda: True))
    again = retry(desk.journal.dead_letters()[0].seq, desk)
    assert (first.verdicts.D9.verdict, desk.journal.run(again.run_id).attempt) == ("UNAVAILABLE", 2)


@ASKS_A_MODEL
def test_a_retried_dead_letter_keeps_every_option_of_its_run(home, trigger, set_env):
    set_env({"ANTHROPIC_API_KEY": "unused-while-offline"})
    desk = desk_at(home)
    request = trigger(judge="llm", fresh=True, offline=True)
    failed = desk.journal.run(run(request, desk, failing(RunEnded, lambda: True)).run_id)
    retry(desk.journal.dead_letters()[0].seq, desk)
    again = desk.journal.latest_attempt(failed.key)
    assert (again.attempt, again.fresh, again.online, again.as_of) == (2, True, False, failed.as_of)


def test_the_client_waits_as_long_as_the_gateway_lets_the_run_last(home, trigger, nats_url, monkeypatch):
    monkeypatch.setattr(nats_client, "ASK_AGAIN_SECONDS", 0.1)
    monkeypatch.setattr(nats_client, "REPORT_SECONDS", 0)
    desk = desk_at(home, nats_url=nats_url)
    impatient = desk.settings.model_copy(update={"run_deadline_seconds": 1.5})

    def slowly(route):
        def handler(message, desk):
            time.sleep(2)
            return route.handler(message, desk)

        return replace(route, handler=handler) if route.takes is RunEnded else route

    with serving(desk, list(map(slowly, DAILY_ROUTES))):
        answer = asyncio.run(nats_client.send_trigger(trigger(offline=True), impatient, wait=True))
    assert answer.result.status in ("SELECTED", "DECIDED", "WRITTEN")


def test_a_study_that_failed_teaches_no_lesson(home):
    desk = desk_at(home)
    request = ResearchTrigger(stock="DM0003", date=day(-30))
    assert run(request, desk, failing(DecisionReached, lambda: True)).status == "FAILED"
    assert store_new_lessons(desk) == 0
    run(ResearchTrigger(stock="DM0003", date=day(-30)), desk)
    assert len(known_lessons(desk.journal, desk.clock())) == 1


# A run's own rows, and the model's bill and answers, do not change what it should yield.
OWN_TABLES = {"runs", "events", "handled", "triggers", "model_calls", "model_replies", "model_answers"}
# Bookkeeping that no result depends on: which decisions await a lesson, and whether a sealed call came first.
# `origin_of` loads the runs that `thesis_runs` lists.
NOT_INPUTS = {"origin_of", "new_lessons", "_timing_notes"}


def reads_beside_the_inputs(trigger, desk, routes=ROUTES):
    """Runs it, and returns the tables of changing records that a handler read other than through its inputs."""
    found = set()
    in_handler = threading.local()

    def watched(route):
        def handler(message, desk):
            in_handler.yes = True
            try:
                return route.handler(message, desk)
            finally:
                in_handler.yes = False

        return replace(route, handler=handler)

    @listens_for(desk.journal.database.engine, "before_cursor_execute")
    def note(connection, cursor, statement, *rest):
        callers = traceback.extract_stack()
        excused = any(frame.filename.endswith("run_inputs.py") or frame.name in NOT_INPUTS for frame in callers)
        if getattr(in_handler, "yes", False) and not excused:
            found.update(set(re.findall(r"(?:FROM|JOIN) (\w+)", statement)) - OWN_TABLES)

    assert run(trigger, desk, list(map(watched, routes))).reports
    return found


def test_handlers_read_changing_records_only_through_the_inputs_that_are_digested(home, trigger):
    desk = desk_at(home)
    record_trade(Trade("DM0003", "Held", "KRW", "buy", Decimal(1), Decimal(30_000), day(-9), force=True), desk)
    requests = [trigger()]
    if isinstance(requests[0], BriefTrigger):
        requests += [BriefTrigger(edition=edition, date=day(0)) for edition in ("morning", "intraday", "close")]
    assert [reads_beside_the_inputs(request, desk) for request in requests] == [set()] * len(requests)


def test_a_handler_that_reads_the_account_by_itself_is_caught(home):
    def peeking(route):
        def handler(message, desk):
            entries_of(desk.journal, "real")
            return route.handler(message, desk)

        return replace(route, handler=handler)

    assert reads_beside_the_inputs(TRIGGERS["brief"](), desk_at(home), list(map(peeking, ROUTES))) == {"book_entries"}


def test_a_study_from_before_a_purchase_makes_the_plan_anew(home):
    desk = desk_at(home)
    record_trade(Trade("DM0003", "Held", "KRW", "buy", Decimal(1), Decimal(30_000), day(-9), force=True), desk)
    first = run(TRIGGERS["plan"](), desk)
    run(ResearchTrigger(stock="DM0003", date=day(-10)), desk)
    assert run(TRIGGERS["plan"](), desk).run_id != first.run_id
