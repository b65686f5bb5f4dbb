"""What the stack's make targets hand to compose, seen through a stand-in that records its arguments."""

import os
import re
import shutil
import stat
import subprocess
import sys

import pytest

from tests.support.servers import ROOT
from tests.support.tools import require


@pytest.fixture
def make(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    (tmp_path / "compose").write_text('printf "%s\\n" "$@"\n')

    def run(*arguments):
        command = [require("make"), "--silent", "COMPOSE=sh compose", f"PYTHON='{sys.executable}'", *arguments]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    return run


def test_up_generates_a_private_password_once_and_keeps_other_settings(make, tmp_path):
    env = tmp_path / ".env"
    assert "up" in make("up").stdout.splitlines()
    first = env.read_text()
    assert re.fullmatch(r"POSTGRES_PASSWORD=[0-9a-f]{48}", first.strip())
    assert stat.S_IMODE(env.stat().st_mode) == 0o600
    make("up")
    assert env.read_text() == first

    env.write_text("BOKGI_LANG=ko")
    make("up")
    language, password = env.read_text().split()
    assert (language, password.partition("=")[0]) == ("BOKGI_LANG=ko", "POSTGRES_PASSWORD")
    assert password != first.strip()


def test_import_mounts_a_folder_with_spaces_read_only(make, tmp_path):
    (tmp_path / "my market's 자료").mkdir()
    arguments = make("import", "DIR=my market's 자료").stdout.splitlines()
    assert f"{tmp_path.resolve()}/my market's 자료:/import:ro" in arguments
    assert arguments[-5:] == ["collector", "bokgi", "import", "/import", "--no-measure"]


@pytest.mark.parametrize("folder", [[], ["DIR=nowhere"]])
def test_import_without_a_folder_says_how_to_name_one(make, folder):
    done = make("import", *folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert "make import DIR=" in done.stderr


def test_trigger_passes_the_date_only_when_given(make):
    assert make("trigger", "DATE=2026-05-26").stdout.splitlines()[-3:] == ["trigger", "2026-05-26", "--wait"]
    assert make("trigger").stdout.splitlines()[-2:] == ["trigger", "--wait"]
