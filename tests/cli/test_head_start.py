"""`bokgi discover` computes its figures while it is still loading, and no result depends on that."""

import datetime as dt
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.head_start import head_start
from bokgi.app.submit import run_here
from bokgi.domain.errors import BadInput
from bokgi.indicator.ahead import steps_ahead
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.discovery.events import Trigger
from tests.support.runs import desk_on_lake, record
from tests.support.servers import eventually

TRIGGER = Trigger(date=LAST_DAY)


@pytest.fixture
def desk(tmp_path, lake):
    with closing(desk_on_lake(tmp_path, lake)) as desk:
        yield desk


@pytest.fixture
def wait_for_the_last_step(monkeypatch):
    done = threading.Event()
    monkeypatch.setattr("bokgi.indicator.ahead.steps_ahead", lambda *given: [*steps_ahead(*given), done.set])
    return lambda: eventually(done.is_set, "the head start's last step")


def test_the_run_does_not_read_again_what_the_head_start_has(desk, undisturbed, wait_for_the_last_step, monkeypatch):
    tables = []
    scan = Snapshot.scan
    monkeypatch.setattr(Snapshot, "scan", lambda self, table, *span: tables.append(table) or scan(self, table, *span))
    with head_start(TRIGGER, desk):
        wait_for_the_last_step()
        ahead = set(tables)
        tables.clear()
        run_here(TRIGGER, desk)
    assert ahead - set(tables) >= {"financials", "intraday", "us_bars"}
    assert record(desk, LAST_DAY) == undisturbed()


def test_a_step_that_fails_changes_nothing(desk, undisturbed, wait_for_the_last_step, monkeypatch):
    failed = []
    scan = Snapshot.scan

    def fails(self, table, *span):
        failed.append(table)
        raise RuntimeError("planted fault")

    monkeypatch.setattr(Snapshot, "scan", fails)
    with head_start(TRIGGER, desk):
        wait_for_the_last_step()
        monkeypatch.setattr(Snapshot, "scan", scan)
        run_here(TRIGGER, desk)
    assert failed
    assert record(desk, LAST_DAY) == undisturbed()


@pytest.mark.parametrize(
    ("trigger", "named"),
    [
        (Trigger(date=LAST_DAY, strategy="nonesuch"), "nonesuch"),
        (Trigger(date=dt.date.min), "0001-01-01"),
        (Trigger(date=dt.date.max), "9999-12-31"),
    ],
)
def test_a_mistake_is_left_for_the_run_to_name(trigger, named, desk):
    with head_start(trigger, desk), pytest.raises(BadInput, match=named):
        run_here(trigger, desk)


def test_it_leaves_the_interpreter_as_it_was_even_after_an_error(desk):
    interval = sys.getswitchinterval()
    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), head_start(TRIGGER, desk):
        raise KeyboardInterrupt
    assert sys.getswitchinterval() == interval
    assert set(threading.enumerate()) <= threads


def test_it_begins_before_the_journal_and_the_rules_are_loaded_and_a_run_needs_no_template_engine():
    script = (
        "import sys, bokgi.cli.discovery, bokgi.app.head_start\n"
        "print('sqlalchemy' in sys.modules or 'bokgi.domain.strategy' in sys.modules)\n"
        "import bokgi.app.submit, bokgi.gateway.runs.discover\n"
        "print('sqlalchemy' in sys.modules, 'jinja2' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "True", "False"]
