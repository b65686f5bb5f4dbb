"""How the `bokgi` process ends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FULL_DISK = Path("/dev/full")
PROGRAM = """
import atexit, sys, threading, time
import bokgi.cli.main
from bokgi.__main__ import main

def command(prog_name):
    atexit.register(print, "handler")
    threading.Thread(target=lambda: (time.sleep(0.1), print("thread"))).start()
    print("answer")
    {ending}

bokgi.cli.main.app = command
main()
"""


def run(ending, stdout=subprocess.PIPE):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    script = PROGRAM.format(ending=ending)
    return subprocess.run(
        [sys.executable, "-c", script], stdout=stdout, stderr=subprocess.PIPE, text=True, env=buffered
    )


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(0)", 0), ("sys.exit(2)", 2), ("1 / 0", 1)])
def test_threads_and_exit_handlers_finish_and_all_output_is_written(ending, status):
    done = run(ending)
    assert done.returncode == status
    assert sorted(done.stdout.split()) == ["answer", "handler", "thread"]


@pytest.mark.skipif(not FULL_DISK.exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_no_success():
    with FULL_DISK.open("w") as full:
        done = run("sys.exit(0)", stdout=full)
    assert done.returncode != 0
    assert "No space left" in done.stderr
