"""Writers and compactions that race, in a folder and in a bucket, lose nothing and double nothing."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from bokgi.collector import compaction, writer
from bokgi.collector.commits import Draft
from bokgi.collector.writer import write
from bokgi.lib.store.lake.store import Lake
from bokgi.lib.store.outage import StoreUnavailable
from tests.collector.test_compaction import bars, compact, no_waiting, read  # noqa: F401
from tests.support.markets import desk_at, small_market
from tests.support.servers import PATIENCE_SECONDS
from tests.support.stack import PROGRAMS, variables

WRITER = """
import sys
from bokgi.collector import compaction
from bokgi.collector.writer import write
from bokgi.lib.desk import Desk
from bokgi.lib.settings import load_settings
from tests.collector.test_compaction import bars

lake = Desk(load_settings()).lake
print(flush=True)
input()
for day in range(10):
    print(write(lake, bars([day], sys.argv[1]))[0].version)
    if sys.argv[1] == "C" and day % 3 == 0:
        compaction.compact(lake, lake.versions)
"""


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.slow)])
def open_lake(request, tmp_path):
    """Opens the one lake as another process would, or another host."""
    if request.param == "folder":
        return lambda host: Lake(tmp_path / "lake")
    bucket = request.getfixturevalue("seaweed").new_lake()
    return lambda host: desk_at(tmp_path / host, **bucket).lake


def before_first(monkeypatch, owner, name, interruption):
    """Lets something else happen just before the first call of a function."""
    honest = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, honest)
        interruption()
        return honest(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def codes(lake, version=None):
    return "".join(code[0] for code in read(lake, version)["code"])


def strays(lake):
    present = {name for name in lake.objects.list() if "/" in name}
    return present - set(lake.committed_files(lake.manifest()))


def macro():
    return {"macro": small_market()["macro"].head(3).with_columns(known_at=bars([0])["bars"]["known_at"][0])}


def test_the_loser_of_a_race_merges_again_and_leaves_no_file_behind(open_lake, monkeypatch):
    mine, other = open_lake("mine"), open_lake("other")
    before_first(monkeypatch, Draft, "commit", lambda: write(other, bars([0], "AB")))
    manifest, [change] = write(mine, bars([0], "BC"))
    assert (manifest.version, change.added, codes(other), codes(mine, 1)) == (2, 1, "ABC", "AB")
    assert strays(mine) == set()


def test_a_winner_that_wrote_another_table_costs_no_second_merge(open_lake, monkeypatch):
    mine, other = open_lake("mine"), open_lake("other")

    def win():
        write(other, macro())
        monkeypatch.delattr(writer, "_merge_table")

    before_first(monkeypatch, Draft, "commit", win)
    manifest = write(mine, bars([0]))[0]
    assert {period.name[:4]: period.version for period in manifest.periods()} == {"macr": 1, "bars": 2}
    assert (codes(other), read(other, table="macro").height) == ("ABC", 3)


@pytest.mark.parametrize("step", [(writer, "_merge_table"), (Draft, "commit")], ids=["reading", "committing"])
def test_a_writer_whose_files_a_compaction_deletes_begins_again(step, open_lake, monkeypatch):
    mine, other = open_lake("mine"), open_lake("other")
    write(mine, bars([0], "A"))
    write(mine, bars([0], "B"))
    before_first(monkeypatch, *step, lambda: compact(other))
    assert write(mine, bars([0], "C"))[0].version == 4
    assert codes(other) == "ABC"
    other.check_files()


def test_a_writer_that_slept_until_its_number_was_deleted_has_not_committed(open_lake, monkeypatch):
    mine, other = open_lake("mine"), open_lake("other")
    write(mine, bars([0], "A"))

    def move_on():
        write(other, bars([0], "B"))
        write(other, bars([0], "C"))
        compact(other, pinned={1})
        assert other.versions() == [1, 3, 4]

    before_first(monkeypatch, Draft, "commit", move_on)
    assert write(mine, bars([0], "D"))[0].version == 5
    assert (codes(other), other.kept_versions(other.manifest())) == ("ABCD", [1, 3, 4, 5])


def test_a_compaction_that_loses_to_a_writer_packs_its_rows_too(open_lake, monkeypatch):
    mine, other = open_lake("mine"), open_lake("other")
    write(mine, bars([0], "A"))
    write(mine, bars([0], "B"))
    before_first(monkeypatch, Draft, "commit", lambda: write(other, bars([0], "B", close=101)))
    compact(mine)
    assert [read(other, version)["close"].to_list() for version in (1, 2, 3, 4)] == [
        [100],
        [100, 100],
        *[[100, 101]] * 2,
    ]
    assert (len(other.objects.list("bars")), strays(other)) == (1, set())


def test_a_compaction_that_loses_to_another_leaves_it_at_that(open_lake, monkeypatch):
    mine, other = open_lake("mine"), open_lake("other")
    write(mine, bars([0], "A"))
    write(mine, bars([0], "B"))
    before_first(monkeypatch, Draft, "commit", lambda: compact(other))
    compact(mine)
    assert (mine.versions(), codes(mine), strays(mine)) == ([1, 2, 3], "AB", set())


def test_a_commit_whose_answer_is_lost_keeps_its_files(tmp_path, monkeypatch):
    lake = Lake(tmp_path)
    write(lake, bars([0], "A"))
    honest = type(lake.objects).create

    def unanswered(*arguments):
        honest(*arguments)
        raise StoreUnavailable("no answer")

    monkeypatch.setattr(type(lake.objects), "create", unanswered)
    with pytest.raises(StoreUnavailable):
        write(lake, bars([0], "B"))
    assert codes(lake) == "AB"


def test_the_current_version_is_found_without_listing_the_versions(open_lake, monkeypatch):
    lake = open_lake("mine")
    for code in "ABC":
        write(lake, bars([0], code))
    compact(lake, pinned={1})
    write(lake, bars([0], "D"))
    monkeypatch.delattr(Lake, "versions")
    assert open_lake("other").manifest().version == 5


def test_threads_that_write_at_once_each_get_a_version(tmp_path):
    lake = Lake(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        versions = pool.map(lambda code: write(lake, bars([0], code))[0].version, "ABCDEF")
    assert (sorted(versions), codes(lake), strays(lake)) == ([1, 2, 3, 4, 5, 6], "ABCDEF", set())


def test_processes_in_three_homes_write_one_month_and_compact_it_at_once(seaweed, tmp_path):
    bucket = seaweed.new_lake()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = {
        code: subprocess.Popen(
            [sys.executable, "-c", WRITER, code],
            env=PROGRAMS | variables(bucket | {"home": tmp_path / code}),
            **options,
        )
        for code in "ABC"
    }
    for process in writers.values():
        process.stdout.readline()
    for process in writers.values():
        print(file=process.stdin, flush=True)
    versions = {code: process.communicate(timeout=PATIENCE_SECONDS)[0].split() for code, process in writers.items()}

    lake = desk_at(tmp_path / "reader", **bucket).lake
    assert len({version for own in versions.values() for version in own}) == 30
    for code, own in versions.items():
        seen = [read(lake, int(version)).filter(pl.col("code") == code * 6).height for version in own]
        assert seen == list(range(1, 11))
    assert compaction.reclaim(lake) == 0
    assert sorted(codes(lake)) == sorted("ABC" * 10)
    lake.check_files()
