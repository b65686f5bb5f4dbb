"""`bokgi sync` as a process: killed, interrupted, and beside another."""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
from filelock import FileLock

from bokgi.lib.store.lake.tables import TABLES
from tests.support.live_market import EVENING, FIRST
from tests.support.servers import PATIENCE_SECONDS, eventually
from tests.support.syncing import stored
from tests.support.vendor_server import Response

pytestmark = pytest.mark.slow

KINDS = ("listing", "bars", "indices")
PROGRAM = f"""
import datetime, signal
from bokgi.cli.main import app
from bokgi.lib.desk import Desk
signal.signal(signal.SIGINT, signal.default_int_handler)
Desk.__init__.__defaults__ = (lambda: datetime.datetime.fromisoformat("{EVENING}+09:00"),)
"""
# The bars' files are written, but their version has not been committed.
DIE_IN_A_WRITE = """
import os
from bokgi.collector.commits import Draft
honest = Draft.commit
def commit(draft, manifest):
    if "bars" in manifest.tables:
        os.kill(os.getpid(), signal.SIGKILL)
    return honest(draft, manifest)
Draft.commit = commit
"""


@pytest.fixture
def start(live):
    with ExitStack() as processes:

        def start(fault=""):
            command = [
                sys.executable,
                "-c",
                f"{PROGRAM}{fault}app()",
                "sync",
                *KINDS,
                f"--from={FIRST}",
                "--no-measure",
            ]
            # Longer than the test's patience, so that sitting out a timeout fails it.
            environment = os.environ | {"BOKGI_VENDOR_TIMEOUT_SECONDS": "600", "BOKGI_VENDORS_OFF": "yfinance"}
            process = subprocess.Popen(
                command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        yield start


def has_the_market(live):
    return all(
        stored(live.desk, name)
        .select(TABLES[name].columns.names())
        .sort(TABLES[name].key)
        .equals(live.tables[name].sort(TABLES[name].key))
        for name in ("bars", "indices")
    )


def test_a_sync_killed_in_a_write_leaves_a_whole_lake_and_resumes(live, start):
    assert start(DIE_IN_A_WRITE).wait(PATIENCE_SECONDS) == -signal.SIGKILL
    assert (stored(live.desk, "instruments").height, stored(live.desk, "bars").height) == (40, 0)
    live.server.sent_bytes, file_bytes = 0, len(live.server.handlers["marcap"].year(2025, FIRST.replace(year=2026)))

    live.sync(*KINDS, first=FIRST)

    assert has_the_market(live)
    assert live.report.kinds[0].state == "current"
    assert live.server.sent_bytes < file_bytes


def test_ctrl_c_waits_for_neither_a_hung_vendor_nor_another_sync_and_keeps_what_came(live, start):
    live.spoil("marcap", Response(hang=True), "2026")
    with FileLock(live.desk.lake.root / "locks" / "indices.lock"):
        process = start()
        eventually(lambda: list((live.home / "cache").glob("marcap/[!.]*")), "last year's file")
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)

    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert stored(live.desk, "bars")["date"].max().year == 2025
    live.serve(live.tables)
    live.sync(*KINDS, first=FIRST)
    assert has_the_market(live)


def test_two_syncs_at_once_download_each_file_once(live, start):
    processes = [start(), start()]

    assert [process.wait(PATIENCE_SECONDS) for process in processes] == [0, 0]
    assert has_the_market(live)
    assert set(
        Counter(call for call in live.take_calls() if call[0] == "marcap" or "/index/year" in call[1]).values()
    ) == {1}


def test_a_sync_into_a_bucket_leaves_another_host_nothing_to_download(live, seaweed, tmp_path):
    bucket = seaweed.new_lake()
    live.desk = live.new_desk(tmp_path / "first", **bucket)
    live.sync(*KINDS, first=FIRST)
    assert live.take_calls()

    live.desk = live.new_desk(tmp_path / "second", **bucket)
    live.sync(*KINDS, first=FIRST)

    assert (has_the_market(live), live.take_calls()) == (True, [])
