"""A write adds about what it brought, and a compaction changes nothing that anyone can read."""

import datetime as dt
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars import col

from bokgi.app import upkeep
from bokgi.app.backup import saving
from bokgi.app.backup.restoring import restore
from bokgi.app.demo.market import LAST_DAY
from bokgi.app.submit import run_here
from bokgi.collector import compaction
from bokgi.collector.parts import MOST_FILES, write_part
from bokgi.collector.writer import write
from bokgi.domain.calendar import DAY, in_seoul
from bokgi.domain.errors import BokgiError
from bokgi.gateway.handlers import finished_result
from bokgi.lib.store.lake.manifest import LakeDamaged
from bokgi.lib.store.lake.store import Lake
from bokgi.lib.store.lake.tables import TABLES
from bokgi_contracts.discovery.events import Trigger
from tests.support.markets import LATER, desk_at, files_under, load, small_market
from tests.support.stack import answer_of, bokgi_here
from tests.support.stored import HOMES

FIRST_DAY = dt.date(2025, 1, 27)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(compaction, "SCAN_SECONDS", 0)
    monkeypatch.setattr(compaction, "VERSION_IN_USE_SECONDS", 0)
    monkeypatch.setattr("bokgi.lib.store.lake.store.PACKS_TRUSTED_SECONDS", 0)


def bars(days, codes="ABC", close=100, source="krx", provisional=False):
    rows = [
        {
            **dict.fromkeys(("open", "high", "low", "close", "volume", "value", "shares", "market_cap"), close),
            "date": FIRST_DAY + day * DAY,
            "code": code * 6,
            "market": "KOSPI",
            "change_pct": 0.0,
            "known_at": in_seoul(FIRST_DAY + day * DAY, dt.time(16)),
            "source": source,
            "provisional": provisional,
        }
        for day in days
        for code in codes
    ]
    return {"bars": pl.DataFrame(rows, schema=TABLES["bars"].stored_columns)}


def evening(day):
    return in_seoul(FIRST_DAY + day * DAY, dt.time(19))


def read(lake, version=None, table="bars", as_of=LATER):
    return lake.snapshot(as_of, version).scan(table).collect()


def compact(lake, pinned=None):
    compaction.compact(lake, lambda: lake.versions() if pinned is None else pinned)
    assert compaction.reclaim(lake) == 0


def stored_rows(lake):
    return sum(pl.read_parquet(path).height for path in lake.root.glob("bars/*.parquet"))


@pytest.fixture
def daily(tmp_path):
    """Ten days over a month's end. Each came provisional, and was made final with the next."""
    lake = Lake(tmp_path / "lake")
    for day in range(10):
        rows = [bars([day], provisional=True)["bars"], *([bars([day - 1])["bars"]] if day else [])]
        write(lake, {"bars": pl.concat(rows)}, fetched_at=evening(day))
    return lake


@pytest.mark.parametrize("seed", range(6))
def test_every_kept_version_reads_as_one_file_a_period_would_through_revisions_and_compactions(tmp_path, seed):
    chance = random.Random(seed)
    lake, whole = Lake(tmp_path / "lake"), Lake(tmp_path / "whole")
    expected = {}
    for step in range(24):
        rows = bars(
            chance.sample(range(9), chance.randint(1, 2)),
            chance.sample("ABC", chance.randint(1, 3)),
            chance.choice((100, 101)),
            chance.choice(("krx", "naver")),
            chance.random() < 0.5,
        )
        fetched_at = chance.choice((None, evening(9 + step), evening(9 + step)))
        version = write(lake, rows, fetched_at=fetched_at)[0].version
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("bokgi.collector.writer.rewrite_period", rewrite_whole)
            write(whole, rows, fetched_at=fetched_at)
        expected[version] = [read(whole, as_of=as_of) for as_of in (evening(4), evening(20), LATER)]
        if chance.random() < 0.25:
            expected = {kept: seen for kept, seen in expected.items() if kept == version or chance.random() < 0.7}
            compact(lake, expected.keys())
            assert lake.versions() == [*sorted(expected), version + 1]
    for version, seen in expected.items():
        found = [read(lake, version, as_of=as_of) for as_of in (evening(4), evening(20), LATER)]
        assert [rows.rows() for rows in found] == [rows.rows() for rows in seen]
    audits = [sorted(map(repr, one.versions_of("bars").collect().rows())) for one in (lake, whole)]
    assert audits[0] == audits[1]
    assert len({sum(part.rows for part in one.manifest().parts()) for one in (lake, whole)}) == 1
    lake.check_files()


def rewrite_whole(draft, table, period, stored, wanted):
    return [write_part(draft, table, period, wanted)]


def test_a_day_that_is_revised_once_is_written_three_times_at_most_and_packed_once_a_value(daily):
    assert stored_rows(daily) <= 3 * 30
    compact(daily)
    assert (stored_rows(daily), len(list(daily.root.glob("bars/*")))) == (30 + 27, 2)
    write(daily, bars([9, 4], close=101))
    compact(daily, pinned=())
    assert (stored_rows(daily), daily.versions()) == (30, [12, 13])


def test_a_period_has_few_files_without_any_compaction(tmp_path):
    lake = Lake(tmp_path)
    for code in "ABCDEFGHIJKLMNOPQRSTUVWXYZ":
        write(lake, bars([0], code))
        assert len(lake.manifest().parts()) <= MOST_FILES
    assert read(lake)["code"].is_sorted()
    assert read(lake).height == 26


def test_a_scan_that_has_begun_ends_and_an_old_snapshot_reads_on(daily, monkeypatch):
    snapshot = daily.snapshot(LATER, 7)
    before, begun = snapshot.scan("bars").collect(), snapshot.scan("bars")
    monkeypatch.setattr(compaction, "SCAN_SECONDS", 60)
    compaction.compact(daily, lambda: {7})
    assert compaction.reclaim(daily) > 0
    assert begun.collect().equals(before)
    monkeypatch.setattr(compaction, "SCAN_SECONDS", 0)
    compaction.reclaim(daily)
    assert daily.versions() == [7, 10, 11]
    assert snapshot.scan("bars").collect().equals(before)


def test_a_version_that_was_not_kept_is_refused_and_not_misread(daily):
    snapshot = daily.snapshot(LATER, 8)
    compact(daily, {7})
    with pytest.raises(BokgiError, match="compacted away"):
        snapshot.scan("bars")


def test_a_version_that_was_current_within_the_hour_is_kept(daily, monkeypatch):
    monkeypatch.setattr(compaction, "VERSION_IN_USE_SECONDS", 3_600)
    for version in range(1, 9):
        make_old(daily.root / f"versions/{version}.json", days=1)
    compact(daily, pinned={2})
    assert daily.versions() == [2, 8, 9, 10, 11]


def test_readers_and_a_writer_go_on_beside_compactions(daily):
    before = read(daily, 7)
    with ThreadPoolExecutor() as pool:
        writes = pool.submit(lambda: [write(daily, bars([day])) for day in range(10, 18)])
        packs = pool.submit(lambda: [compaction.compact(daily, daily.versions) for _ in range(5)])
        while not (writes.done() and packs.done()):
            assert read(daily, 7).equals(before)
    assert (len(writes.result()), len(packs.result())) == (8, 5)
    compact(daily)
    assert (read(daily, 7).equals(before), read(daily).height) == (True, 54)


KILLED = """
import os, pathlib, signal, sys
from bokgi.collector import compaction
from bokgi.lib.store.lake.store import Lake

steps = iter(range(int(sys.argv[2])))
def dying(honest):
    def step(*args, **options):
        if next(steps, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return honest(*args, **options)
    return step
pathlib.Path.replace, pathlib.Path.unlink = dying(pathlib.Path.replace), dying(pathlib.Path.unlink)
compaction.SCAN_SECONDS = compaction.VERSION_IN_USE_SECONDS = 0
lake = Lake(pathlib.Path(sys.argv[1]))
compaction.compact(lake, lambda: {3, 7})
compaction.reclaim(lake)
"""


def test_a_second_compaction_writes_nothing_and_so_has_nothing_to_wait_for(daily, monkeypatch):
    compact(daily, {7})
    files = files_under(daily.root)
    monkeypatch.setattr(compaction, "SCAN_SECONDS", 60)
    compact(daily, {7})
    assert files_under(daily.root) == files


def test_a_second_compaction_still_removes_what_a_killed_writer_left(tmp_path):
    lake = Lake(tmp_path)
    write(lake, bars([0]), fetched_at=evening(0))
    compact(lake)
    stray = shutil.copy(next(tmp_path.glob("bars/*.parquet")), tmp_path / "bars/2025-01.uncommitted.parquet")
    compact(lake)
    assert not stray.exists()


@pytest.mark.parametrize("steps", [2, 5, 6, 14], ids=["one pack", "all packs", "committed", "half deleted"])
def test_a_killed_compaction_loses_nothing_and_the_next_finishes(daily, steps):
    before = [read(daily, version).rows() for version in (3, 7, 10)]
    killed = subprocess.run([sys.executable, "-c", KILLED, daily.root, str(steps)], check=False)
    assert killed.returncode == -signal.SIGKILL
    daily.check_files()
    assert [read(daily, version).rows() for version in (3, 7, 10)] == before
    compact(daily, {3, 7, 10})
    assert [read(daily, version).rows() for version in (3, 7, 10)] == before
    assert len(list(daily.root.glob("bars/*.parquet"))) == 2


def test_damage_stops_a_compaction_before_it_retires_anything(daily):
    damaged = next(daily.root.glob("bars/*.v2.*"))
    damaged.write_bytes(damaged.read_bytes()[::-1])
    with pytest.raises(LakeDamaged, match=damaged.name):
        compact(daily)
    assert daily.manifest().version == 10


def test_a_lost_copy_of_the_current_manifest_stops_a_compaction(daily):
    (daily.root / "versions/10.json").unlink()
    with pytest.raises(LakeDamaged, match=r"10\.json"):
        compact(daily, pinned=())
    assert read(daily).height == 30


def test_an_old_manifest_put_back_hides_nothing_behind_the_deleted_versions(daily):
    compact(daily, {1})
    shutil.copy(daily.root / "versions/1.json", daily.root / "manifest.json")
    assert (daily.manifest().version, read(daily).height) == (11, 30)


def test_lost_packs_are_named(daily):
    compact(daily)
    (daily.root / daily.manifest().packs).unlink()
    with pytest.raises(LakeDamaged, match=r"packs/10\.\w+\.json is missing"):
        read(Lake(daily.root))


def test_a_period_that_lacks_an_earlier_file_is_left_and_the_others_are_packed(daily):
    before = [read(daily, version).rows() for version in (3, 10)]
    next(daily.root.glob("bars/*.v1.*")).unlink()
    compact(daily)
    assert [read(daily, version).rows() for version in (3, 10)] == before
    assert list(daily.packs(daily.manifest()).by_period) == ["bars/2025-02"]


def test_a_compaction_that_fails_removes_its_packs(daily, monkeypatch):
    before, pack = set(daily.root.glob("bars/*")), compaction._pack
    monkeypatch.setattr(compaction, "_pack", lambda *terms: pack(*terms) if terms[1].endswith("01") else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        compact(daily)
    assert set(daily.root.glob("bars/*")) == before


def revise_macro(desk, demo=False):
    row = desk.lake.versions_of("macro").sort("date", "series").tail(1).collect()
    write(desk.lake, {"macro": row.with_columns(col("value") + 1)}, demo=demo)


def make_old(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)


def test_the_command_keeps_what_runs_read_and_a_backup_of_it_restores(desk, tmp_path):
    first = run_here(Trigger(date=LAST_DAY), desk)
    seen = read(desk.lake, first.lake_version, "macro")
    for _ in range(3):
        revise_macro(desk)
    second = run_here(Trigger(date=LAST_DAY), desk)
    done = answer_of(bokgi_here({}, "compact", "--json"))
    assert (done["versions_before"], done["versions_after"]) == (4, 2)
    assert done["bytes_after"] < done["bytes_before"]
    assert run_here(Trigger(date=LAST_DAY), desk) == second
    saving.save(desk, tmp_path / "desk.zip")
    restored = desk_at(tmp_path / "restored")
    restore(restored, tmp_path / "desk.zip")
    assert read(restored.lake, first.lake_version, "macro").equals(seen)


def test_the_runs_of_another_journal_keep_their_versions(desk, tmp_path):
    run_here(Trigger(date=LAST_DAY), desk)
    revise_macro(desk)
    other = desk_at(desk.settings.home, journal_url=f"sqlite:///{tmp_path}/other.sqlite")
    assert upkeep.compact_home(other).versions_after == 2


def test_a_backup_that_a_compaction_overtakes_says_so(desk, tmp_path, monkeypatch):
    revise_macro(desk)
    dump = saving.rows.dump
    monkeypatch.setattr(saving.rows, "dump", lambda *arguments: compact(desk.lake) or dump(*arguments))
    with pytest.raises(BokgiError, match="compacted while"):
        saving.save(desk, tmp_path / "desk.zip")
    assert not (tmp_path / "desk.zip").exists()


def test_a_server_compacts_once_a_write_is_a_week_old(tmp_path):
    desk = load(desk_at(tmp_path), {"macro": small_market()["macro"]})
    revise_macro(desk)
    upkeep.compact_lake_if_due(desk)
    assert desk.lake.manifest().packs == ""
    make_old(desk.lake.root / "versions/1.json", days=8)
    upkeep.compact_lake_if_due(desk)
    assert (desk.lake.kept_versions(desk.lake.manifest()), compaction.is_due(desk.lake)) == ([2, 3], False)
    upkeep.compact_lake_if_due(desk)
    assert desk.lake.versions() == [2, 3]


def test_only_old_reports_of_runs_are_pruned_and_they_are_written_again_the_same(desk):
    old, recent = (run_here(Trigger(date=day), desk) for day in (LAST_DAY - DAY, LAST_DAY))
    folder = desk.reports / str(LAST_DAY - DAY)
    (folder / "my notes.en.md").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for path in before:
        make_old(path, days=91)
    assert upkeep.prune_reports(desk) == 6
    assert [path.name for path in folder.iterdir()] == ["my notes.en.md"]
    assert all(map(os.path.exists, recent.reports))
    finished_result(old.run_id, desk)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize("archive", sorted(HOMES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_lake_of_any_format_reads_the_same_after_a_write_and_a_compaction(archive, tmp_path):
    with tarfile.open(archive) as home:
        home.extractall(tmp_path, filter="data")
    desk = desk_at(tmp_path / "home")
    lake = desk.lake
    revise_macro(desk, lake.manifest().demo)
    before = {(one, table): read(lake, one, table) for one in lake.versions() for table in lake.manifest(one).tables}
    compact(lake)
    assert all(read(lake, *place).equals(rows) for place, rows in before.items())
    assert any(part.packed for part in lake.files_of(lake.manifest(), lake.manifest()))
