"""A journal or a lake that is not as it was written is named as damaged, and left as it is."""

import json
import random
import shutil
import sqlite3
import tarfile
from contextlib import closing, suppress
from zipfile import ZipFile

import pytest
from polars import col

from bokgi.app.backup.restoring import restore
from bokgi.app.backup.saving import save
from bokgi.collector.writer import write
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.lib.store.lake.manifest import LakeDamaged
from tests.support.markets import LATER, desk_at, files_under
from tests.support.servers import Postgres
from tests.support.stack import answer_of, bokgi_here
from tests.support.stored import HOMES


@pytest.fixture
def desk(tmp_path):
    """A home with an account, from before there were checksums. It is the one that BOKGI_HOME names."""
    with tarfile.open(HOMES / "lake2-journal0005.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(desk_at(tmp_path / "home")) as desk:
        yield desk


@pytest.fixture
def lake(desk):
    """At version 2, with checksums."""
    revise(desk.lake)
    return desk.lake


def first_row(lake):
    return lake.versions_of("macro").sort("date", "series").head(1).collect()


def revise(lake, rows=None):
    rows = first_row(lake) if rows is None else rows
    return write(lake, {"macro": rows.with_columns(col("value") + 1)}, demo=True)[0]


def flip(path, at=None, bit=0):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 1 << bit
    path.write_bytes(content)


def first_part(lake, table):
    return lake.root / min(part.file for part in lake.manifest().tables[table].values())


def contents(home):
    """Returns the files, less the log and the index that SQLite makes to read."""
    files = files_under(home)
    return {path: data for path, data in files.items() if data and not path.name.endswith("-shm")}


@pytest.mark.parametrize("kept", [None, 0, 1, 100, 4096, 50_000, -4096, -1])
def test_a_deleted_or_cut_journal_is_no_empty_account(kept, desk, tmp_path):
    home = desk.settings.home
    assert bokgi_here({}, "halt").returncode == 0
    journal = home / "journal.sqlite"
    if kept is None:
        journal.unlink()
    else:
        journal.write_bytes(journal.read_bytes()[:kept])
    before = contents(home)
    for command in (["account"], ["resume"], ["backup", tmp_path / "backup.zip"]):
        done = bokgi_here({}, *command)
        assert (done.returncode, "is damaged" in done.stderr, "bokgi restore" in done.stderr) == (1, True, True)
    assert contents(home) == before
    assert not (tmp_path / "backup.zip").exists()

    assert f"move away {journal}* and any {home / 'journal.created'}." in done.stderr
    for path in [*home.glob("journal.sqlite*"), home / "journal.created"]:
        shutil.move(path, tmp_path)
    assert answer_of(bokgi_here({}, "status", "--json"))["runs"] == {}


def test_a_journal_lost_before_the_home_recorded_it_is_damage_and_its_log_is_kept(desk):
    journal = desk.settings.home / "journal.sqlite"
    log = desk.settings.home / "journal.sqlite-wal"
    journal.write_bytes(b"")
    log.write_bytes(b"the latest entries")
    assert "has been emptied" in bokgi_here({}, "account").stderr
    journal.unlink()
    assert "is missing" in bokgi_here({}, "account").stderr
    assert log.read_bytes() == b"the latest entries"


def test_a_running_process_does_not_go_on_with_a_deleted_journal(desk):
    assert desk.journal.database.answers()
    (desk.settings.home / "journal.sqlite").unlink()
    assert not desk.journal.database.answers()
    with pytest.raises(BokgiError, match="is missing"):
        desk.journal.open_runs()


@pytest.mark.parametrize("left", [".journal.sqlite.new", "journal.sqlite"])
def test_what_a_kill_leaves_of_a_new_journal_is_no_damage(left, tmp_path):
    with closing(sqlite3.connect(tmp_path / left)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    with closing(desk_at(tmp_path)) as desk:
        assert desk.journal.open_runs() == []
    assert not list(tmp_path.glob(".*"))


def test_an_emptied_postgresql_database_is_damage_and_another_database_is_new(tmp_path):
    with Postgres() as postgres:
        url = postgres.new_database()
        with closing(desk_at(tmp_path, journal_url=url)) as desk:
            with desk.journal.database.writing("test") as connection:
                connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            with pytest.raises(BokgiError, match="is damaged"):
                desk.journal.open_runs()
        with pytest.raises(BokgiError, match=r"has been emptied.*delete .*\.created"):
            desk_at(tmp_path, journal_url=url).journal.open_runs()
        with closing(desk_at(tmp_path, journal_url=postgres.new_database())) as other:
            assert other.journal.open_runs() == []


def test_a_journal_whose_index_is_damaged_is_not_backed_up(desk, tmp_path):
    journal = desk.settings.home / "journal.sqlite"
    with closing(sqlite3.connect(journal)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE type = 'index' AND tbl_name = 'runs'"
        page = connection.execute(query).fetchone()[0]
    flip(journal, page * 4096 - 5)
    with pytest.raises(BokgiError, match="is damaged"):
        save(desk, tmp_path / "backup.zip")


@pytest.mark.parametrize("writes", [0, 1])
@pytest.mark.parametrize("left", [None, b"", b'{"a":' * 100_000], ids=["gone", "emptied", "nested"])
def test_a_lost_copy_of_the_manifest_is_done_without_and_the_next_write_replaces_it(left, writes, desk):
    lake = desk.lake
    copy = lake.root / "manifest.json"
    whole = revise(lake) if writes else lake.manifest()
    copy.unlink()
    if left is not None:
        copy.write_bytes(left)
    assert lake.manifest() == whole
    lake.check_files()
    assert revise(lake).version == json.loads(copy.read_bytes())["version"] == whole.version + 1


def test_parts_without_any_manifest_are_not_an_empty_lake(lake):
    (lake.root / "manifest.json").unlink()
    shutil.rmtree(lake.root / "versions")
    with pytest.raises(LakeDamaged, match="from a backup"):
        lake.manifest()


def test_a_copy_of_the_manifest_that_has_fallen_behind_hides_no_version(lake):
    latest = revise(lake)
    shutil.copy(lake.root / "versions/1.json", lake.root / "manifest.json")
    assert lake.manifest() == latest
    assert revise(lake).version == 4
    lake.check_files()


def test_any_flipped_bit_in_a_manifest_is_found_or_changes_nothing(lake):
    whole = lake.manifest()
    path = lake.root / "versions/2.json"
    content = path.read_bytes()
    chance = random.Random(1)
    for at in [*chance.sample(range(len(content)), 200), *range(len(content) - 32, len(content))]:
        flip(path, at, chance.randrange(8))
        with suppress(LakeDamaged):
            assert lake.manifest(2) == whole
        path.write_bytes(content)


def test_an_old_lake_gets_checksums_at_its_next_write_but_not_for_a_damaged_file(desk):
    lake = desk.lake
    assert {part.crc32 for part in lake.manifest().parts()} == {None}
    damaged = first_part(lake, "bars")
    flip(damaged, -1)
    assert [lake.root / part.file for part in revise(lake).parts() if part.crc32 is None] == [damaged]
    with pytest.raises(LakeDamaged, match="cannot be decoded"):
        lake.check_files()


def test_a_flipped_bit_is_found_by_a_read_a_write_a_check_and_a_backup(desk, lake, tmp_path):
    rows = first_row(lake)
    path = first_part(lake, "macro")
    flip(path)
    before = contents(lake.root)
    uses = (lambda: revise(lake, rows), lake.check_files, lambda: save(desk, tmp_path / "backup.zip"))
    for use in uses:
        with pytest.raises(LakeDamaged, match=f"{path} fails its checksum"):
            use()
    assert contents(lake.root) == before
    flip(first_part(lake, "bars"))
    with pytest.raises(LakeDamaged, match="fails its checksum"):
        lake.snapshot(LATER).scan("bars")


def test_a_damaged_file_of_an_earlier_version_is_found_and_can_be_given_up(lake):
    before = set(lake.manifest().parts())
    [replaced] = before - set(revise(lake).parts())
    path = lake.root / replaced.file
    flip(path)
    with pytest.raises(LakeDamaged, match="Only earlier versions"):
        lake.check_files()
    path.unlink()
    lake.check_files()


def test_a_backup_of_a_file_that_was_already_damaged_is_not_restored(desk, lake, tmp_path):
    save(desk, tmp_path / "good.zip")
    damaged = first_part(lake, "bars")
    flip(damaged)
    name = f"home/{damaged.relative_to(desk.settings.home).as_posix()}"
    with ZipFile(tmp_path / "good.zip") as good, ZipFile(tmp_path / "bad.zip", "w") as bad:
        for member in good.namelist():
            bad.writestr(member, damaged.read_bytes() if member == name else good.read(member))
    with pytest.raises(BadInput, match=r"its lake/bars/\S+ fails its checksum. Nothing was restored"):
        restore(desk_at(tmp_path / "new"), tmp_path / "bad.zip")
    assert files_under(tmp_path / "new" / "lake") == {}


def test_a_manifest_is_still_plain_json_that_earlier_releases_refuse(lake):
    assert json.loads((lake.root / "manifest.json").read_bytes())["format"] == 3
