"""`bokgi runs`, dead letters of any kind, and the gauges' cost."""

import datetime as dt
from contextlib import closing

import pytest
from msgspec.structs import replace
from sqlalchemy import event, insert

from bokgi.app.backup.restoring import restore
from bokgi.app.demo.market import LAST_DAY
from bokgi.app.serving.gauges import GAUGES
from bokgi.app.serving.metrics import AtEachScrape
from bokgi.app.studies import study_trigger
from bokgi.app.submit import run_here, submit
from bokgi.gateway.intake import accept, first_attempt
from bokgi.lib.store import wire
from bokgi.lib.store.journal import schema
from bokgi_contracts.account.events import OrderReported
from bokgi_contracts.discovery.events import D1Packages, Trigger
from bokgi_contracts.study.events import ResearchStarted
from tests.support.markets import desk_at
from tests.support.runs import failing
from tests.support.stack import answer_of, bokgi_here
from tests.support.stored import STORED_BACKUP


@pytest.fixture
def desk(tmp_path):
    """In the home that BOKGI_HOME names."""
    with closing(desk_at(tmp_path / "home")) as desk:
        restore(desk, STORED_BACKUP)
        yield desk


def bokgi(*arguments):
    return bokgi_here({}, *arguments)


def listed(*options):
    return [run["run_id"] for run in answer_of(bokgi("runs", "--json", *options))["runs"]]


def scraped(desk):
    metrics = AtEachScrape(desk, GAUGES).collect()
    return {(sample.name, *sample.labels.values()): sample.value for metric in metrics for sample in metric.samples}


def test_runs_of_any_kind_are_listed_from_the_latest_and_filtered(desk):
    trigger = Trigger(date=LAST_DAY, strategy="trend")
    other = desk.journal.accept(trigger, replace(first_attempt(trigger, desk), kind="brief"))
    days = [f"discover.2026-03-{day}.v6.rules.1" for day in (31, 30, 27, 26)]
    assert sorted(listed()) == sorted([other, *days])
    assert listed("--kind", "discover") == listed("--status", "selected") == days
    assert listed("--kind", "brief") == listed("--status", "OPEN") == listed("--strategy", "trend") == [other]
    assert listed("--from", "2026.3.27", "--to", "20260330") == days[1:3]
    assert [answer_of(bokgi("runs", "--json", "--limit", limit))["more"] for limit in (4, 5)] == [True, False]
    assert all(run_id in bokgi("runs", "--lang", "ko").stdout for run_id in days)


def test_a_run_shows_where_it_waits_or_why_it_failed(desk):
    waiting = answer_of(bokgi("runs", accept(Trigger(date=LAST_DAY, strategy="trend"), desk), "--json"))
    assert (waiting["run"]["status"], waiting["run"]["seconds"]) == ("OPEN", None)
    assert [(s["name"], s["unhandled"], s["seconds"]) for s in waiting["stages"]] == [("run.started", 1, None)]

    failed = run_here(Trigger(date=LAST_DAY, ignore_macro=True), desk, failing(D1Packages, lambda: True))
    shown = answer_of(bokgi("runs", failed.run_id, "--json"))
    self_check = ["request.self_check", "package.d9", "verdict.d9"]
    stages = ["run.started", "data.ready", *self_check, "request.packages/D1", "package.d1", "run.ended"]
    assert [stage["name"] for stage in shown["stages"]] == stages
    assert "planted fault" in shown["message"]
    assert "Dead letter 1: RuntimeError: planted fault" in bokgi("runs", failed.run_id).stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["discover.2026-03-31.v6.rules"], "Did you mean 'discover.2026-03-31.v6.rules.1'"),
        (["x", "--status", "OPEN"], "not both"),
        (["--from", "2026-03-31", "--to", "2026-03-01"], "is after"),
    ],
)
def test_bad_usage_is_explained(desk, arguments, advice):
    done = bokgi("runs", *arguments)
    assert (done.returncode, advice in done.stderr) == (2, True)


def test_dead_letter_of_another_kind_of_run_is_retried_as_that_kind_on_its_own_date(desk):
    desk.clock = lambda: dt.datetime.combine(LAST_DAY, dt.time(13), dt.UTC)
    failed = submit(study_trigger("DM0007"), desk, failing(ResearchStarted, lambda: True))
    assert scraped(desk)["bokgi_unanswered_runs", "research"] == 1
    retried = answer_of(bokgi("deadletters", "retry", 1, "--json"))["run"]
    assert (retried["run_id"], retried["status"]) == (failed.run_id[:-1] + "2", "DECIDED")
    assert ("bokgi_unanswered_runs", "research") not in scraped(desk)


def test_dead_letter_that_starts_no_run_goes_to_its_handler_again(desk):
    answer_of(bokgi("paper", "start", "--from", "2026-03-26", "--json"))
    order, *_ = answer_of(bokgi("orders", "list", "--paper", "--json"))["orders"]
    for order_id in ("R99", order["id"]):
        message = OrderReported(order_id=order_id, state="rejected")
        desk.journal.park("trader", message.subject(), wire.encode(message), "the trader was confused", None)
    assert "There is no order 'R99'" in bokgi("deadletters", "retry", 1).stderr
    assert answer_of(bokgi("deadletters", "retry", 2, "--json")) == {"handled": 2}
    after, *_ = answer_of(bokgi("orders", "list", "--paper", "--json"))["orders"]
    assert (order["state"], after["state"]) == ("proposed", "rejected")


def test_a_scrape_does_the_same_work_however_large_the_journal(desk):
    def add_old_runs(numbers):
        long_ago = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
        row = {"kind": "other", "date": long_ago.date(), "day": long_ago.date(), "attempt": 1, "reserved_micro_usd": 1}
        row |= dict.fromkeys(("started_at", "finished_at", "parked_at", "recorded_at"), long_ago)
        row |= dict.fromkeys(("strategy", "body", "status", "consumer", "subject", "error", "agent", "model"), "x")
        row |= {"ignore_macro": False, "sealed": False}
        rows = [row | dict.fromkeys(("id", "key", "run_id"), f"other.{number}") for number in numbers]
        with desk.journal.database.writing("test") as connection:
            for table in (schema.runs, schema.outcomes, schema.events, schema.dead_letters, schema.model_calls):
                connection.execute(insert(table), rows)

    def steps_of_a_scrape():
        steps.clear()
        assert {value for key, value in scraped(desk).items() if key[0] == "bokgi_gauges_read"} == {1}
        return len(steps)

    steps = []

    @event.listens_for(desk.journal.database.engine, "checkout")
    def count_sqlites_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    add_old_runs(range(2_000))
    small = steps_of_a_scrape()
    add_old_runs(range(2_000, 10_000))
    assert steps_of_a_scrape() == pytest.approx(small, rel=0.05)


def test_gauges_that_cannot_be_read_are_named_and_cost_the_others_nothing(desk):
    (desk.settings.home / "calendar.toml").write_text("closed = soon")
    figures = scraped(desk)
    assert (figures["bokgi_gauges_read", "data"], figures["bokgi_gauges_read", "discovery"]) == (0, 1)
    assert figures["bokgi_discovery_funnel", "universe"] > 0
    assert not any(name == "bokgi_data_sessions_behind" for name, *_ in figures)
