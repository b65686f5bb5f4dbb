"""Homes that hold one of everything, beside what their own version showed of them."""

import datetime as dt
import re
from pathlib import Path

import pytest
from sqlalchemy import select

from bokgi.app.wiring import ROUTES
from bokgi.gateway.handlers import finished_result
from bokgi.lib.bus import local
from bokgi.lib.bus.sweeper import sweep
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_answers import stored_attempts
from bokgi.lib.records.run_history import run_detail
from bokgi.lib.settings import load_settings
from bokgi.lib.store.journal.schema import REVISION, model_answers
from bokgi.lib.store.lake.manifest import FORMAT
from tests.research.support import bokgi
from tests.support.markets import desk_at
from tests.support.stored import HOMES, unpack

# Of a holding: it used to start at the close of a day on whose open the shares were bought.
CORRECTED = ("kospi_return",)
SUPERSEDED = ("lake2-journal0007-full.tar.xz",)
FIGURE = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?")


def stored_home(path):
    """Returns the home as a parameter. One whose format was neither released nor is current is for the slow tests."""
    return pytest.param(path, id=path.name, marks=[pytest.mark.slow] if path.name in SUPERSEDED else [])


@pytest.fixture(params=[stored_home(path) for path in sorted(HOMES.glob("*-full.tar.xz"))])
def shown(request, tmp_path, set_env):
    """Unpacks the home where BOKGI_HOME points, with the clock where that version left it."""
    shown = unpack(request.param, tmp_path)
    set_env({"BOKGI_CLOCK": shown["left_at"]})
    return shown


def as_then(now, then):
    """`now` without the fields that have been added since, and with those that were wrong then as they were."""
    if isinstance(then, dict) and isinstance(now, dict):
        kept = {name: as_then(value, then[name]) for name, value in now.items() if name in then}
        return kept | {name: then[name] for name in CORRECTED if name in then and "shares" in then}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def test_there_is_a_home_of_the_current_formats():
    assert (HOMES / f"lake{FORMAT}-journal{REVISION}-full.tar.xz").exists()


def test_it_shows_the_same_accounts_orders_lessons_and_prescriptions(shown):
    for command, then in shown["commands"].items():
        assert as_then(bokgi(*command.split(), "--json"), then) == then, command


def test_its_reports_are_rebuilt_with_every_figure_that_they_had(shown):
    desk = Desk(load_settings())
    for name, then in shown["reports"].items():
        run_id = name.removesuffix(".en.md")
        page = Path(finished_result(run_id, desk).reports[0]).read_text("utf-8")
        # A fall that rounds to zero has lost its minus sign.
        assert set(FIGURE.findall(then)) - {"-0.0"} <= set(FIGURE.findall(page)), name
    assert {name.partition(".")[0] for name in shown["reports"]} >= set(shown["paid_for"])


def test_its_paid_answers_open_without_a_key(shown):
    journal = Desk(load_settings()).journal
    with journal.database.reading() as connection:
        keys = connection.scalars(select(model_answers.c.key)).all()
    answers = [attempt.answer for attempts in stored_attempts(journal, keys).values() for attempt in attempts]
    assert len(answers) == len(keys) > 0

    for name in shown["reports"]:
        if name.partition(".")[0] in shown["paid_for"] and ".rules." not in name:
            result = finished_result(name.removesuffix(".en.md"), Desk(load_settings()))
            page = Path(result.reports[0]).read_text("utf-8")
            assert any(answer["reasoning"]["en"] in page for answer in answers if answer), name


@pytest.mark.parametrize("overdue", [False, True])
def test_its_open_runs_are_finished_in_time_and_closed_once_overdue(shown, tmp_path, overdue, monkeypatch):
    monkeypatch.delenv("BOKGI_CLOCK")
    left_at = dt.datetime.fromisoformat(shown["left_at"])
    desk = desk_at(tmp_path / "home", lambda: left_at + dt.timedelta(days=overdue))
    left_open = desk.journal.open_runs()
    sweep(desk, ROUTES)
    for run in left_open:
        local.finish(run.id, desk, ROUTES)
    answers = {"discover": "SELECTED", "research": "DECIDED", "brief": "WRITTEN", "retro": "WRITTEN"}
    statuses = {run.kind: run_detail(desk.journal, run.id).run.status for run in left_open}
    assert statuses == (dict.fromkeys(answers, "FAILED") if overdue else answers)
    assert (desk.journal.open_runs(), desk.journal.dead_letters()) == ([], [])
