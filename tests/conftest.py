import gc
import os
import shutil
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import Engine, event

from bokgi.collector.files.importer import import_files
from bokgi.lib.clock import system_clock
from bokgi.lib.store.journal import database
from tests.support.markets import SHARED, desk_at, load, small_market
from tests.support.model_server import ModelServer
from tests.support.vendor_server import VendorServer

pytest_plugins = ["tests.support.server_fixtures"]
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# As the command does: a test process holds many long-lived objects, which would be scanned over and over.
gc.set_threshold(200_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"real_lake", "seaweed"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # Their files are the longest, and at the end they would leave the other workers idle.
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/web/", "tests/system/")))


def pytest_collection_finish():
    # Hypothesis and pytest ask for full collections, which would scan every module and test each time.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def without_waiting_for_the_disk():
    """No test cuts the power, and a killed process loses nothing that it has written."""

    def skip_syncs(connection, record):
        if isinstance(connection, sqlite3.Connection):
            connection.execute("PRAGMA synchronous=OFF")

    event.listen(Engine, "connect", skip_syncs)
    with (
        patch("os.fsync", lambda descriptor: None),
        patch.object(database, "SYNCHRONOUS", dict.fromkeys(database.SYNCHRONOUS, "OFF")),
    ):
        yield


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("BOKGI_", "ANTHROPIC_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BOKGI_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("BOKGI_OFFLINE", "1")


@pytest.fixture
def vendors(isolated_environment, monkeypatch):
    """Takes the test online, with every vendor's address pointing at one local server."""
    with closing(VendorServer()) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def claude(isolated_environment, monkeypatch, tmp_path):
    """A key, and a local Messages API for it."""
    # It speaks plain HTTP, and each client would otherwise spend longer loading certificates than calling.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with closing(ModelServer()) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def set_env(isolated_environment, monkeypatch):
    def set_all(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.fixture(scope="session")
def small_lake(tmp_path_factory):
    return load(desk_at(tmp_path_factory.mktemp("small")), small_market()).lake.root


@pytest.fixture
def desk(small_lake, tmp_path):
    """The small market, in the home that BOKGI_HOME names."""
    shutil.copytree(small_lake, tmp_path / "home" / "lake")
    return desk_at(tmp_path / "home")


@pytest.fixture(scope="session")
def desk_with(tmp_path_factory):
    """Makes a desk with these tables in a home of its own, as often as a test likes."""
    return lambda tables, **options: load(desk_at(tmp_path_factory.mktemp("home"), **options), tables)


@pytest.fixture(scope="session")
def real_lake(tmp_path_factory):
    if not (SHARED / "market").is_dir():
        pytest.skip("the real market data is not beside this checkout")
    home = desk_at(tmp_path_factory.mktemp("real"))
    import_files([SHARED / "market"], home.lake, home.calendar())
    return home.lake.root


@pytest.fixture
def real_desk(real_lake, tmp_path):
    """The real market with an empty journal. The lake is shared: do not write to it."""
    home = tmp_path / "home"
    home.mkdir()
    (home / "lake").symlink_to(real_lake)
    return desk_at(home, clock=system_clock)
