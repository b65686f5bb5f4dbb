"""Real servers, and a desk on them, for any test."""

import pytest

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import desk_at, load, small_market
from tests.support.runs import BRISK, Clock, desk_on_lake, record
from tests.support.servers import Nats, Postgres, Seaweed


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed():
    with Seaweed() as server:
        yield server


@pytest.fixture
def nats_server():
    with Nats("--jetstream") as server:
        yield server


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    """Has more companies than one batch holds, so that a gate has parts to join. Do not write to it."""
    return load(desk_at(tmp_path_factory.mktemp("small")), small_market(companies=60)).lake.root


@pytest.fixture(scope="session")
def undisturbed(lake, tmp_path_factory):
    """What one process records for the last day, or for another, when nothing goes wrong."""
    records = {}

    def record_of(day=LAST_DAY):
        if day not in records:
            desk = desk_on_lake(tmp_path_factory.mktemp("undisturbed"), lake)
            run_here(Trigger(date=day), desk)
            records[day] = record(desk, day)
        return records[day]

    return record_of


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def nats_desk(tmp_path, lake, clock, nats_server, postgres):
    urls = {"nats_url": nats_server.url, "journal_url": postgres.new_database()}
    desk = desk_on_lake(tmp_path / "home", lake, clock=clock, **urls, **BRISK)
    yield desk
    desk.journal.database.engine.dispose()
