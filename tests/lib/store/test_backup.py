import datetime as dt
import json
import random
import shutil
import stat
import tarfile
from pathlib import Path
from zipfile import ZipFile

import pytest
from polars import col
from sqlalchemy import Boolean, Date, Float, Integer, insert, select
from typer.testing import CliRunner

from bokgi.app.backup import saving
from bokgi.app.backup.restoring import restore
from bokgi.app.backup.saving import save
from bokgi.app.demo.market import LAST_DAY
from bokgi.cli.main import app
from bokgi.collector.writer import write
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.gateway.handlers import finished_result
from bokgi.gateway.intake import accept
from bokgi.lib.records.model_book import model_book
from bokgi.lib.store.backup import rows
from bokgi.lib.store.backup.contents import INDEX
from bokgi.lib.store.journal import schema
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import desk_at, files_under
from tests.support.servers import Postgres
from tests.support.stack import answer_of, bokgi_here
from tests.support.stored import HOMES, STORED_BACKUP
from tests.support.strategies import add_strategy


def journal_of(desk):
    with desk.journal.database.reading() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in schema.metadata.sorted_tables
        }


def files_of(desk):
    files = {str(path.relative_to(desk.settings.home)): data for path, data in files_under(desk.settings.home).items()}
    return {name: data for name, data in files.items() if not (name.startswith("journal.") or name.endswith(".lock"))}


def reports_of(desk):
    paths = [path for day in model_book(desk.journal) for path in finished_result(day.run_id, desk).reports]
    return {Path(path).name: Path(path).read_text("utf-8").replace(str(desk.reports), "") for path in paths}


def fill_empty_tables(desk):
    """Whatever tables there come to be, each gets a row of awkward values."""
    instant = dt.datetime(2026, 3, 31, 23, 59, 1, 234567, dt.UTC)
    values = {Boolean: True, Date: LAST_DAY, Float: float("inf"), Integer: 2**31 - 1, schema.Instant: instant}
    with desk.journal.database.writing("test") as connection:
        for table in schema.metadata.sorted_tables:
            if not connection.execute(select(table).limit(1)).all():
                row = {
                    column.name: next(
                        (v for kind, v in values.items() if isinstance(column.type, kind)), '복기\r\n"\\\u2028'
                    )
                    for column in table.c
                    if column is not table.autoincrement_column
                }
                connection.execute(insert(table), row)


def rewritten(path, change):
    """The stored backup with its index and members as `change` leaves them."""
    with ZipFile(STORED_BACKUP) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members[INDEX])
    change(index, members)
    with ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, json.dumps(index) if name == INDEX else data)
    return path


@pytest.fixture
def desk(tmp_path):
    """Four days of discoveries, in the home that BOKGI_HOME names."""
    with tarfile.open(HOMES / "lake2-journal0005.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    desk = desk_at(tmp_path / "home")
    yield desk
    desk.close()


@pytest.fixture
def empty(tmp_path):
    desk = desk_at(tmp_path / "new" / "home")
    yield desk
    desk.close()


def test_backup_restored_through_postgresql_into_an_empty_home_gives_the_same_reports(desk, empty, tmp_path):
    add_strategy(desk)
    for name in ("prompts/d1.toml", "research/prompts/bull.toml", "teams/우리 팀.toml", "calendar.toml"):
        (desk.settings.home / name).parent.mkdir(parents=True, exist_ok=True)
        (desk.settings.home / name).write_text(f"# {name}", "utf-8")
    reports = reports_of(desk)
    fill_empty_tables(desk)
    save(desk, tmp_path / "first.zip")
    with Postgres() as postgres:
        stack = desk_at(tmp_path / "stack", journal_url=postgres.new_database("stack"))
        postgres.execute("ALTER DATABASE stack SET timezone = 'Asia/Seoul'")
        restore(stack, tmp_path / "first.zip")
        assert journal_of(stack) == journal_of(desk)
        save(stack, tmp_path / "second.zip")
        _check_it_goes_on_and_backs_up_at_one_instant(stack, tmp_path / "third.zip")
        with pytest.raises(BadInput, match=r"journal at .* is not empty"):
            restore(desk_at(tmp_path / "other", journal_url=postgres.url("stack")), tmp_path / "first.zip")
        stack.close()
    restore(empty, tmp_path / "second.zip")
    assert (journal_of(empty), files_of(empty)) == (journal_of(desk), files_of(desk))
    shutil.rmtree(empty.reports)
    assert reports_of(empty) == reports
    assert len(reports) == 24


def _check_it_goes_on_and_backs_up_at_one_instant(desk, path):
    """A run is opened after the first table has been read, so any that is read later could show a part of it."""
    before, member = {name: len(found) for name, found in journal_of(desk).items()}, rows.table_member

    def interfering(name):
        if name == schema.metadata.sorted_tables[1].name:
            accept(Trigger(date=LAST_DAY, strategy="trend"), desk)
        return member(name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "table_member", interfering)
        assert save(desk, path).rows == before
    assert len(journal_of(desk)["events"]) == before["events"] + 1


def test_sqlite_is_backed_up_at_one_instant_and_holds_no_writer_up(desk, tmp_path):
    _check_it_goes_on_and_backs_up_at_one_instant(desk, tmp_path / "backup.zip")


def test_lake_that_is_written_during_a_backup_restores_whole(desk, empty, tmp_path, monkeypatch):
    add, macro = saving._add_file, desk.lake.versions_of("macro").head(1).collect()

    def add_then_write(archive, name, content):
        add(archive, name, content)
        if name.startswith(("lake/manifest", "lake/macro")):
            write(desk.lake, {"macro": macro.with_columns(col("value") + desk.lake.manifest().version)}, demo=True)
        return name

    monkeypatch.setattr(saving, "_add_file", add_then_write)
    before = desk.lake.manifest(), desk.lake.versions_of("macro").collect()
    save(desk, tmp_path / "backup.zip")
    restore(empty, tmp_path / "backup.zip")
    assert desk.lake.manifest().version > before[0].version
    assert empty.lake.manifest() == before[0]
    assert empty.lake.versions_of("macro").collect().equals(before[1])


def test_backup_of_an_older_journal_restores_through_the_migrations(empty, tmp_path):
    def as_of_the_first_format(index, members):
        first = ("runs", "triggers", "events", "handled", "outcomes", "dead_letters")
        index |= {"journal_format": "0001", "tables": {name: index["tables"][name] for name in first}}

    restore(empty, rewritten(tmp_path / "old.zip", as_of_the_first_format))
    picks = [day.decision.picks[0].code for day in model_book(empty.journal)]
    assert (picks, len(reports_of(empty))) == (["DM0002", "DM0007", "DM0007", "DM0007"], 24)
    assert journal_of(empty)["book_entries"] == []
    assert desk_at(empty.settings.home).journal.open_runs() == []


def stray(name):
    def change(index, members):
        index["files"].append(name)
        members[f"home/{name}"] = b"stray"

    return change


def lake_file(index):
    return next(name for name in index["files"] if name.endswith(".parquet"))


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        *((stray(name), "does not hold") for name in ("../out", "lake/../../out", "lake/..\\..\\out", "lake/C:out")),
        *((stray(name), "does not hold") for name in ("/lake/out", "journal.sqlite", "lake//out", "")),
        (lambda index, members: index.update(format=2), "Upgrade bokgi"),
        (lambda index, members: index.update(journal_format="9999"), "Upgrade bokgi"),
        (lambda index, members: index.update(journal_format="0000"), "damaged"),
        (lambda index, members: index["tables"]["runs"].update(rows=5), "runs has 4 of its 5 rows"),
        (lambda index, members: index["tables"]["runs"]["columns"].reverse(), "damaged"),
        (lambda index, members: members.pop(INDEX), "was interrupted"),
        (lambda index, members: members.pop(f"home/{lake_file(index)}"), "damaged"),
        (lambda index, members: index["files"].remove(lake_file(index)), "missing or cut off"),
    ],
)
def test_archive_that_is_not_as_written_is_refused_and_leaves_the_home_empty(empty, tmp_path, change, advice):
    with pytest.raises(BokgiError, match=advice):
        restore(empty, rewritten(tmp_path / "bad.zip", change))
    assert (files_of(empty), list(tmp_path.rglob("out"))) == ({}, [])
    assert not any(journal_of(empty).values())


def test_cut_or_damaged_bytes_are_refused_or_change_nothing(tmp_path):
    good, chance = STORED_BACKUP.read_bytes(), random.Random(1)
    whole = desk_at(tmp_path / "whole")
    restore(whole, STORED_BACKUP)
    refused = 0
    for number in range(36):
        # The zip's directory is at its end, and has no checksum.
        at = chance.randrange(len(good) - 3_000 if number % 3 else 0, len(good))
        damaged = (
            good[:at] if number % 4 == 0 else good[:at] + bytes([good[at] ^ chance.randrange(1, 256)]) + good[at + 1 :]
        )
        (tmp_path / "bad.zip").write_bytes(damaged)
        desk = desk_at(tmp_path / str(number))
        try:
            restore(desk, tmp_path / "bad.zip")
            assert (journal_of(desk), files_of(desk)) == (journal_of(whole), files_of(whole))
        except BadInput:
            refused += 1
            assert not desk.settings.home.exists()
    assert refused > 18


def test_commands_overwrite_nothing_and_say_what_was_left_out(desk, empty, tmp_path):
    file, new_home = tmp_path / "백업 1.zip", {"BOKGI_HOME": str(empty.settings.home)}
    (desk.settings.home / "keys.txt").write_text("private")
    assert "nothing to back up" in bokgi_here(new_home, "backup", file).stderr
    assert "Not in the backup: keys.txt." in bokgi_here({}, "backup", file).stdout
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    before = file.read_bytes(), files_of(desk)
    for command, advice in (("backup", "exists already"), ("restore", "is not empty")):
        done = bokgi_here({}, command, file)
        assert (done.returncode, advice in done.stderr) == (2, True)
    assert (file.read_bytes(), files_of(desk)) == before
    assert answer_of(bokgi_here(new_home, "restore", file, "--json"))["rows"]["runs"] == 4


def test_backup_can_be_piped_into_restore(desk, empty):
    piped = CliRunner().invoke(app, ["backup", "-"]).stdout_bytes
    done = CliRunner().invoke(app, ["restore", "-"], input=piped, env={"BOKGI_HOME": str(empty.settings.home)})
    assert done.exit_code == 0
    assert (journal_of(empty), files_of(empty)) == (journal_of(desk), files_of(desk))


def test_lake_with_a_file_missing_is_not_passed_off_as_backed_up(desk, tmp_path):
    next(desk.lake.root.rglob("*.parquet")).unlink()
    with pytest.raises(BokgiError, match="missing or cut off"):
        save(desk, tmp_path / "backups" / "backup.zip")
    assert list((tmp_path / "backups").iterdir()) == []
