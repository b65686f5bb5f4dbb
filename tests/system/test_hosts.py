"""Homes that share only a bucket, and NATS and PostgreSQL where they need them."""

import shutil
import signal
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bokgi.app import upkeep
from bokgi.app.backtests import backtest_names, read_backtest
from bokgi.app.backup.restoring import restore
from bokgi.app.backup.saving import save
from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here, submit
from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BadInput
from bokgi.gateway.handlers import finished_result
from bokgi.lib.records.discoveries import discovery_result
from bokgi_contracts.discovery.events import Trigger
from tests.collector.test_compaction import no_waiting, revise_macro  # noqa: F401
from tests.lib.store.test_home import KILLED
from tests.support.composed import Stack
from tests.support.markets import LATER, desk_at
from tests.support.runs import desk_in_bucket, desk_on_lake, record, send, without_paths
from tests.support.servers import eventually
from tests.support.stack import answer_of, bokgi_here, environment, finish, start
from tests.support.stored import STORED_BACKUP
from tests.support.strategies import add_strategy


@pytest.fixture(scope="module")
def stack(lake, postgres, seaweed, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("hosts"), lake, postgres, seaweed) as stack:
        yield stack.up(["gateway", "collector indicator monitor", "judge selector"]).ready()


def texts_of(result):
    return [Path(path).read_text("utf-8") for path in result.reports if path.endswith(".md")]


def test_a_strategy_written_on_one_host_gives_the_report_of_one_process_on_any_other(stack, tmp_path):
    trigger = Trigger(date=stack.unused_day(), strategy="mine")
    text = stack.desk.strategies.text("v6").replace("hold_sessions = 20", "hold_sessions = 7")
    settings = stack.desk.settings.model_dump(exclude={"home", "clock"})
    alone = desk_on_lake(tmp_path / "alone", stack.lake, clock=stack.desk.clock)
    with closing(desk_at(tmp_path / "laptop", stack.desk.clock, **settings)) as laptop:
        for desk in (alone, laptop):
            add_strategy(desk, "mine", text)
        expected = run_here(trigger, alone)
        served = submit(trigger, laptop)
        written_here = finished_result(served.run_id, laptop)

    assert served.selected
    assert without_paths(served) == without_paths(expected)
    assert record(stack.desk, trigger.date) == record(alone, trigger.date)
    assert texts_of(written_here) == texts_of(served) == texts_of(expected)
    assert written_here.reports != served.reports
    homes = {service.env["BOKGI_HOME"] for service in stack.services.values()}
    assert [Path(home, "strategies/mine.toml").read_text("utf-8") for home in homes] == [text] * 3


def test_an_outage_of_the_store_makes_services_unhealthy_and_costs_a_run_nothing(stack, undisturbed):
    day = stack.unused_day()
    services = stack.services.values()
    with stack.caught_mid_message("selector", day) as event:
        stack.seaweed.server.stop()
    try:
        eventually(lambda: sum(service.count("returned") for service in services), "a message to be returned")
        for service in services:
            health = service.get("/healthz")
            assert (health.status_code, health.json()["lake"], health.json()["journal"]) == (503, False, True)
    finally:
        stack.seaweed.resume()
    eventually(lambda: discovery_result(stack.desk.journal, event.run_id), "the result")

    assert record(stack.desk, day) == undisturbed(day)
    assert [service.ready().count("retried") + service.count("parked") for service in services] == [0] * 3
    logs = "".join(service.log.read_text("utf-8") for service in services)
    assert ("waiting for the lake" in logs, any(secret in logs for secret in stack.secrets)) == (True, False)


def test_a_host_that_cannot_work_leaves_its_messages_to_another(stack, undisturbed):
    add_strategy(stack.desk, "disputed")
    stack.desk.share_files()
    second = stack.container("judge selector").ready()
    second.process.send_signal(signal.SIGSTOP)
    Path(second.env["BOKGI_HOME"], "strategies/disputed.toml").write_text("# there")
    (stack.desk.settings.home / "strategies/disputed.toml").write_text(stack.desk.strategies.text("steady"))
    stack.desk.share_files()
    second.process.send_signal(signal.SIGCONT)

    def has_returned_one():
        day = stack.unused_day()
        send(stack.desk, day)
        assert record(stack.desk, day) == undisturbed(day)
        return second.count("returned")

    eventually(has_returned_one, "the second host to be offered a message")
    assert (second.get("/healthz").status_code, second.count()) == (503, 0)
    assert "disputed.toml has been changed both" in second.log.read_text("utf-8")
    second.kill()


def test_a_home_goes_into_a_bucket_and_back_by_a_backup(seaweed, desk, tmp_path):
    first = run_here(Trigger(date=LAST_DAY), desk)
    revise_macro(desk)
    add_strategy(desk, "mine")
    answer_of(bokgi_here({}, "backtest", "--json"))
    save(desk, tmp_path / "there.zip")
    bucket = seaweed.new_lake()
    moved, other = (desk_at(tmp_path / name, **bucket) for name in ("moved", "other"))
    restore(moved, tmp_path / "there.zip")

    assert (moved.lake.manifest(), (moved.settings.home / "lake").exists()) == (desk.lake.manifest(), False)
    assert texts_of(finished_result(first.run_id, moved)) == texts_of(first)
    assert "mine" in other.strategies.names()
    answer_of(bokgi_here(environment(other), "backtest", "--json"))
    names = backtest_names(moved)
    assert [read_backtest(moved, name).strategy for name in names] == ["v6", "v6"]
    with pytest.raises(BadInput, match=r"s3://bokgi/.* is not empty"):
        restore(desk_at(tmp_path / "again", **bucket), tmp_path / "there.zip")

    assert upkeep.compact_home(moved).versions_after == 2
    assert answer_of(bokgi_here(environment(moved), "doctor", "--json"))["damage"] == []
    assert save(moved, tmp_path / "back.zip").left_out == ()
    back = desk_at(tmp_path / "back")
    restore(back, tmp_path / "back.zip")
    assert (back.lake.manifest(), backtest_names(back)) == (moved.lake.manifest(), names)
    assert back.snapshot(LAST_DAY, 1).scan("macro").collect().equals(desk.snapshot(LAST_DAY, 1).scan("macro").collect())


def test_a_killed_restore_into_a_bucket_can_be_run_again_and_touches_no_other(seaweed, small_lake, tmp_path):
    desk = desk_at(tmp_path / "new", **seaweed.new_lake())
    command = [sys.executable, "-c", KILLED, "bokgi.app.backup.restoring _check_lake 1", "restore", STORED_BACKUP]
    assert finish(start(command, environment(desk))).returncode == -signal.SIGKILL
    shutil.copytree(desk.settings.home, tmp_path / "copy")
    other = desk_in_bucket(tmp_path / "copy", small_lake, **seaweed.new_lake())
    with pytest.raises(BadInput, match="is not empty"):
        restore(other, STORED_BACKUP)
    assert other.lake.manifest().version == 1
    other.lake.check_files()
    assert restore(desk, STORED_BACKUP).rows["runs"] == 4
    desk.lake.check_files()


def test_a_compaction_keeps_every_version_once_another_journal_has_a_run(seaweed, small_lake, tmp_path):
    bucket = seaweed.new_lake()
    mine = desk_in_bucket(tmp_path / "mine", small_lake, **bucket)
    run_here(Trigger(date=LAST_DAY), mine)
    for _ in range(2):
        revise_macro(mine)
    upkeep.compact_home(mine)
    assert mine.lake.versions() == [1, 3, 4]
    other = desk_at(tmp_path / "other", lambda: LATER + DAY, **bucket)
    assert run_here(Trigger(date=LAST_DAY), other).lake_version == 4
    revise_macro(mine)
    upkeep.compact_home(mine)
    assert mine.lake.versions() == [1, 3, 4, 5, 6]
