"""The home is its owner's alone, and a write that fails or is killed leaves nothing in it."""

import os
import signal
import stat
import sys
from contextlib import closing

import pytest

from bokgi.app.backup.restoring import restore
from bokgi.domain.parsing import parse_toml
from bokgi.lib.store import files
from bokgi.lib.store.files import replacing
from bokgi.lib.text.words import Words
from tests.support.markets import desk_at, files_under, small_market, write_files
from tests.support.stack import answer_of, bokgi_here, finish, start
from tests.support.stored import STORED_BACKUP

# Dies at the given call of a function, as in "os fsync 3".
KILLED = """
import importlib, itertools, os, signal, sys
from bokgi.cli.main import app
module, name, last = sys.argv.pop(1).split()
honest = getattr(importlib.import_module(module), name)
calls = itertools.count(1)
def deadly(*arguments):
    if next(calls) == int(last):
        os.kill(os.getpid(), signal.SIGKILL)
    return honest(*arguments)
setattr(sys.modules[module], name, deadly)
app()
"""
# No file may grow beyond 8 KB, which stands for a full disk.
CRAMPED = """
import resource, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (8_192, 8_192))
from bokgi.cli.main import app
app()
"""
# Permissions do not bind root, unless it gives up its capabilities.
UNPRIVILEGED = """
import ctypes, os
if os.geteuid() == 0:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
from bokgi.cli.main import app
app()
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's unnamed files or capabilities")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    return write_files(small_market(), tmp_path_factory.mktemp("market"))


def run(script, home, *arguments):
    return finish(start([sys.executable, "-c", script, *map(str, arguments)], {"BOKGI_HOME": str(home)}))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def data_files(folder):
    return {path: data for path, data in files_under(folder).items() if path.suffix != ".lock"}


@pytest.mark.parametrize("outside", [False, True])
def test_the_home_and_the_journal_are_private_when_new_and_are_made_so_when_opened(outside, home, tmp_path):
    journal = (tmp_path if outside else home) / "journal.sqlite"
    paths = [home, journal, tmp_path / f"{journal}-wal", tmp_path / f"{journal}-shm"]
    url = f"sqlite:///{journal}" if outside else None
    with closing(desk_at(home, journal_url=url)) as desk:
        desk.journal.open_runs()
        assert list(map(mode, paths)) == [0o700, 0o600, 0o600, 0o600]
        (home / "notes.txt").write_text("the user's own")
        for path in paths:
            path.chmod(mode(path) | 0o055)
        with closing(desk_at(home, journal_url=url)) as later:
            later.journal.open_runs()
        assert list(map(mode, paths)) == [0o700, 0o600, 0o600, 0o600]
    assert mode(home / "notes.txt") == 0o644


def test_a_restored_home_and_an_export_are_private(home, tmp_path):
    assert bokgi_here({}, "restore", STORED_BACKUP).returncode == 0
    assert bokgi_here({}, "account", "export", tmp_path / "book.csv").returncode == 0
    assert {mode(path) for path in (*data_files(home), tmp_path / "book.csv")} == {0o600}
    assert mode(home) == 0o700


def test_a_folder_that_all_users_share_is_not_closed_to_them(home):
    home.mkdir()
    home.chmod(0o1777)
    assert bokgi_here({}, "status").returncode == 0
    assert (mode(home), mode(home / "journal.sqlite")) == (0o1777, 0o600)


def test_help_makes_no_home(home):
    assert bokgi_here({}, "status", "--help").returncode == 0
    assert not home.exists()


@linux_only
@pytest.mark.parametrize("command", ["import", "halt"])
def test_a_read_only_home_is_named_with_the_fix(command, home, market):
    home.mkdir(mode=0o500)
    done = run(UNPRIVILEGED, home, command, *([market / "indices.parquet"] if command == "import" else []))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert str(home) in done.stderr
    assert Words("en").sentence(files.NO_ACCESS) in done.stderr
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("first", [True, False])
def test_an_import_onto_a_full_disk_leaves_the_lake_as_it_was(first, home, market):
    if not first:
        assert bokgi_here({}, "import", market / "indices.parquet", "--no-measure").returncode == 0
    before = data_files(home)
    done = run(CRAMPED, home, "import", market / "themes.parquet", market / "bars.parquet")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"{home}/lake/bars/" in done.stderr
    # A first write leaves the manifest of an empty lake.
    assert {
        path: data for path, data in data_files(home).items() if not first or path.name != "manifest.json"
    } == before


def test_the_next_compaction_removes_the_parts_of_a_killed_write(home, market, monkeypatch):
    monkeypatch.setattr("bokgi.collector.compaction.SCAN_SECONDS", 0)
    assert run(KILLED, home, "os fsync 4", "import", market / "bars.parquet").returncode == -signal.SIGKILL
    lake = desk_at(home).lake
    assert (lake.manifest().version, len(list(lake.root.glob("bars/*.parquet")))) == (0, 2)
    assert bokgi_here({}, "import", market / "themes.parquet", "--no-measure").returncode == 0
    assert bokgi_here({}, "compact").returncode == 0
    assert lake.objects.list().keys() == {*lake.committed_files(lake.manifest()), "manifest.json"}


@linux_only
def test_a_killed_backup_leaves_no_file(home, tmp_path):
    restore(desk_at(home), STORED_BACKUP)
    done = run(KILLED, home, "zlib compressobj 5", "backup", tmp_path / "backups" / "desk.zip")
    assert done.returncode == -signal.SIGKILL
    assert list((tmp_path / "backups").iterdir()) == []


def test_a_killed_restore_is_no_empty_account_and_can_be_run_again(home):
    assert run(KILLED, home, "shutil copyfileobj 5", "restore", STORED_BACKUP).returncode == -signal.SIGKILL
    assert "run `bokgi restore` again" in bokgi_here({}, "account").stderr
    assert bokgi_here({}, "restore", STORED_BACKUP).returncode == 0
    assert sum(answer_of(bokgi_here({}, "status", "--json"))["runs"].values()) == 4


def test_without_unnamed_files_a_later_write_removes_an_abandoned_draft_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    for name in (f".{'a' * 32}.tmp", ".mine.tmp"):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    with replacing(tmp_path / "slow") as slow, replacing(tmp_path / "quick"):
        slow.write(b"whole")
    assert {path.name for path in tmp_path.iterdir()} == {".mine.tmp", "slow", "quick"}
    assert ((tmp_path / "slow").read_bytes(), mode(tmp_path / "slow")) == (b"whole", 0o600)


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "[" * 5_000 + "]" * 5_000,
        "a = " + "[" * 200 + "]" * 200,
        "a = " + "{b = " * 5_000 + "1" + "}" * 5_000,
        "a" + ".a" * 30_000 + " = 1",
        "[walk_forward.grid" + ' . "a"' * 5_000 + "]",
    ],
    ids=["arrays", "fewer arrays", "tables", "dotted key", "dotted table"],
)
def test_deep_toml_is_refused_by_name(text, home):
    with pytest.raises(ValueError, match="nested too deeply"):
        parse_toml(text)
    (home / "strategies").mkdir(parents=True)
    (home / "strategies" / "deep.toml").write_text(text)
    done = bokgi_here({}, "backtest", "--strategy", "deep")
    assert (done.returncode, "deep.toml" in done.stderr, "nested too deeply" in done.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("name", "command"), [("calendar.toml", "status"), ("teams/deep.toml", "research DM0002 --team deep")]
)
@pytest.mark.parametrize("text", ["a = " + "[" * 5_000, "a" + ".a" * 30_000 + " = 1"], ids=["arrays", "dotted key"])
def test_the_other_toml_files_are_refused_in_the_same_way(name, command, text, desk):
    path = desk.settings.home / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    done = bokgi_here({}, *command.split())
    assert (done.returncode, f"{path} is wrong: it is nested too deeply" in done.stderr) == (2, True)
