"""Homes that share a bucket have the same strategies, prompts and calendar, and lose no edit."""

import errno
import json
import shutil

import pytest

from bokgi.lib.store.lake.objects import Folder
from bokgi.lib.store.outage import StoreUnavailable
from bokgi.lib.store.shared_files import SharedFiles

MINE = "strategies/mine.toml"


@pytest.fixture
def homes(tmp_path):
    """Two homes that agree on one file. A folder stands in for the bucket."""
    first, second = (SharedFiles(tmp_path / name, Folder(tmp_path / "bucket")) for name in ("first", "second"))
    first.home.put(MINE, b"1")
    exchange(first, second)
    return first, second


def exchange(*homes):
    for home in homes:
        home.exchange()


def files_in(home):
    return {name: home.home.get(name) for name in home.home.list() if name.endswith(".toml")}


def test_edits_of_different_files_and_a_deletion_reach_the_other_home(homes):
    first, second = homes
    first.home.put("calendar.toml", b"closed")
    first.home.put("keys.toml", b"not shared")
    second.home.put("research/prompts/한글.toml", b"prompt")
    second.home.delete([MINE])
    exchange(first, second, first)
    assert files_in(second) == {"calendar.toml": b"closed", "research/prompts/한글.toml": b"prompt"}
    assert files_in(first) == files_in(second) | {"keys.toml": b"not shared"}


def test_a_folder_that_is_gone_comes_back_and_is_deleted_nowhere(homes):
    first, second = homes
    shutil.rmtree(first.home.root / "strategies")
    exchange(first, second)
    assert files_in(first) == files_in(second) == {MINE: b"1"}


def test_a_file_changed_in_two_homes_stops_the_later_until_it_gives_way(homes):
    first, second = homes
    first.home.put(MINE, b"2")
    second.home.put(MINE, b"3")
    first.exchange()
    with pytest.raises(StoreUnavailable, match=r"second/strategies/mine\.toml has been changed both"):
        second.exchange()
    assert files_in(second) == {MINE: b"3"}
    second.home.delete([MINE])
    exchange(second, first)
    assert files_in(first) == files_in(second) == {MINE: b"2"}


def test_a_new_home_that_has_another_file_of_the_same_name_overwrites_nothing(homes, tmp_path):
    third = SharedFiles(tmp_path / "third", homes[0].bucket)
    third.home.put(MINE, b"other")
    with pytest.raises(StoreUnavailable, match="changed both"):
        third.exchange()
    third.home.put(MINE, b"1")
    third.exchange()
    assert list(third.bucket.list()) == ["files/1.json"]


def test_a_home_that_loses_the_race_to_publish_keeps_both_edits(homes, monkeypatch):
    first, second = homes
    first.home.put("teams/a.toml", b"a")
    second.home.put("teams/b.toml", b"b")
    honest = Folder.create

    def overtaken(*arguments):
        monkeypatch.undo()
        second.exchange()
        return honest(*arguments)

    monkeypatch.setattr(Folder, "create", overtaken)
    exchange(first, second)
    assert files_in(first) == files_in(second) == {MINE: b"1", "teams/a.toml": b"a", "teams/b.toml": b"b"}


def test_an_empty_bucket_deletes_nothing_from_a_home_that_used_another(homes, tmp_path):
    moved = SharedFiles(homes[0].home.root, Folder(tmp_path / "another"))
    moved.exchange()
    assert (files_in(moved), list(moved.bucket.list())) == ({MINE: b"1"}, ["files/1.json"])


def test_a_read_only_home_works_only_while_it_has_the_same_files(homes, monkeypatch):
    first, second = homes
    first.home.put(MINE, b"2")
    first.exchange()

    def read_only(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Folder, "put", read_only)
    with pytest.raises(StoreUnavailable, match="cannot be brought up to date"):
        second.exchange()
    (second.home.root / MINE).write_bytes(b"2")
    second.exchange()


@pytest.mark.parametrize("name", ["journal.sqlite", "strategies/../../out.toml", "strategies/.hidden.toml"])
def test_a_state_that_names_any_other_file_is_damage(name, homes):
    second = homes[1]
    second.bucket.put("files/2.json", json.dumps({"number": 2, "files": {name: ""}}).encode())
    with pytest.raises(StoreUnavailable, match=r"files/2\.json.* is damaged"):
        second.exchange()
    assert files_in(second) == {MINE: b"1"}
