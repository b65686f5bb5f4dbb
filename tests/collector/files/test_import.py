import json

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

from bokgi.app.submit import run_here
from bokgi.domain.errors import BadInput, BokgiError
from bokgi.gateway.handlers import finished_result
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.store.lake.tables import TABLES
from bokgi_contracts.discovery.events import Trigger
from tests.support.exports import bring, stored
from tests.support.hand_made import T0, day, one_leader, stock, themes
from tests.support.markets import desk_at, every_table, files_under, write_files

EVERY_TABLE = every_table(companies=4, sessions=45)


@pytest.fixture
def home(tmp_path):
    return desk_at(tmp_path / "home")


@pytest.mark.parametrize("name", TABLES)
def test_parquet_csv_and_xlsx_all_give_the_rows_that_were_written(name, tmp_path):
    rows = EVERY_TABLE[name].tail(200)
    rows.write_csv(tmp_path / f"{name}.csv")
    rows.write_parquet(tmp_path / f"{name}.parquet")
    # Excel knows no time zones, and keeps 15 digits.
    rows.with_columns(pl.selectors.datetime().dt.replace_time_zone(None)).write_excel(tmp_path / f"{name}.xlsx")
    for form in ("csv", "parquet", "xlsx"):
        desk = desk_at(tmp_path / form)
        bring(desk, tmp_path / f"{name}.{form}")
        assert_frame_equal(stored(desk, name), rows.sort(TABLES[name].key), check_exact=form != "xlsx", rel_tol=1e-9)


def test_importing_twice_changes_nothing_even_in_the_other_format(home, tmp_path):
    tables = EVERY_TABLE
    bring(home, write_files(tables, tmp_path / "first"))
    before = files_under(home.lake.root)
    for name, rows in tables.items():
        rows.reverse().write_csv(tmp_path / f"{name}.csv")

    for again in (bring(home, tmp_path / "first"), bring(home, tmp_path)):
        assert again.lake_version == 1
        assert [(change.added, change.replaced) for change in again.tables] == [(0, 0)] * len(TABLES)
    assert files_under(home.lake.root) == before


def test_a_revision_keeps_the_old_version_and_the_old_decision_replays(home, tmp_path):
    tables = one_leader()
    bring(home, write_files(tables, tmp_path / "first"))
    old = run_here(Trigger(date=T0), home)
    reports = files_under(home.reports / str(T0))

    revised = tables["bars"].filter(code="000010", date=T0).with_columns(volume=0)
    [change] = bring(home, write_files({"bars": revised}, tmp_path / "second")).tables
    new = run_here(Trigger(date=T0), home)

    assert (change.added, change.replaced) == (1, 1)
    assert [stored(home, "bars", v).filter(code="000010", date=T0)["volume"].item() for v in (1, 2)] == [1000, 0]
    assert (old.status, old.lake_version, new.status, new.lake_version) == ("SELECTED", 1, "NO_CANDIDATE", 2)
    assert discovery_result(home.journal, old.run_id) == old
    for path in reports:
        path.unlink()

    assert finished_result(old.run_id, home) == old
    assert {path: path.read_bytes() for path in reports} == reports


def test_a_theme_snapshot_replaces_its_date_whole_and_leaves_other_dates(home, tmp_path):
    earlier = themes({"Kites": ["000010", "000020"]}, day(-2))
    first = pl.concat([earlier, themes({"Kites": ["000010", "000020"], "Tops": ["000030"]}, T0)])
    second = themes({"Kites": ["000010"]}, T0)
    bring(home, write_files({"themes": first}, tmp_path / "first"))
    bring(home, write_files({"themes": second}, tmp_path / "second"))
    assert_frame_equal(stored(home, "themes"), pl.concat([earlier, second]))


def test_one_table_may_come_in_several_overlapping_files(home, tmp_path):
    bars = stock("000010", [1000, 1010, 1020])
    bars.head(2).write_csv(tmp_path / "bars_2025.csv")
    bars.tail(2).write_parquet(tmp_path / "Bars (1).parquet")
    (tmp_path / "notes.txt").write_text("mine")
    done = bring(home, tmp_path)
    assert_frame_equal(stored(home, "bars"), bars)
    assert [note.partition(":")[0] for note in done.notes] == ["notes.txt"]


BARS = stock("000010", [1000, 1010, 1020])


@pytest.mark.parametrize(
    ("bars", "message"),
    [
        (BARS.rename({"close": "clsoe"}), "lacks the column 'close'. Is it 'clsoe'?"),
        (BARS.with_columns(close=pl.Series(["1000", "x", "x"])), "row [23]: close is 'x'"),
        (BARS.with_columns(volume=pl.Series([1, None, 1])), "row [23]: volume is empty"),
        (BARS.with_columns(volume=0.5), "volume is .*0.5.*not a whole number"),
        (BARS.with_columns(volume=-1), "cannot be negative"),
        (BARS.with_columns(high=900), "between low and high"),
        (BARS.with_columns(market_cap=col("market_cap") // 1_000_000), "in won"),
        (BARS.with_columns(market=pl.lit("\x1b[2JNYSE")), "market is '.2JNYSE'"),
        (
            pl.concat([BARS, BARS.tail(1).with_columns(col("volume") + 7)]),
            "row [34] and .* row [45] give different values",
        ),
        (BARS.clear(), "has no rows"),
    ],
)
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_one_bad_file_among_good_ones_is_named_and_nothing_is_written(bars, message, form, home, tmp_path):
    themes({"Kites": ["000010"]}).write_csv(tmp_path / "themes.csv")
    getattr(bars, f"write_{form}")(tmp_path / f"bars.{form}")
    with pytest.raises(BadInput, match=f"bars.{form}.*{message}"):
        bring(home, tmp_path / "themes.csv", tmp_path / f"bars.{form}")
    assert not home.lake.root.exists()


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_parquet_file_leaves_the_lake_as_it_was(kept, home, tmp_path):
    path = write_files({"bars": BARS}, tmp_path / "files") / "bars.parquet"
    bring(home, path)
    before, whole = files_under(home.lake.root), path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(BadInput, match="cut off" if kept else "is empty"):
        bring(home, path)
    assert files_under(home.lake.root) == before


def test_a_bars_csv_cut_anywhere_inside_its_last_row_is_refused(home, tmp_path):
    whole, path = BARS.write_csv().rstrip("\n"), tmp_path / "bars.csv"
    for end in range(whole.rindex("\n") + 2, len(whole)):
        path.write_text(whole[:end])
        with pytest.raises(BadInput, match="row 4"):
            bring(home, path)


def test_rows_on_a_day_that_the_calendar_has_closed_are_noted(home, tmp_path):
    bars = BARS.head(1).with_columns(date=pl.date(2026, 3, 2))
    [note] = bring(home, write_files({"bars": bars}, tmp_path / "files")).notes
    assert "2026-03-02" in note


def test_a_lake_of_a_newer_format_is_refused_by_name_and_left_alone(home, tmp_path):
    bring(home, write_files({"bars": BARS.head(1)}, tmp_path / "first"))
    (home.lake.root / "manifest.json").write_text(json.dumps({"format": 99, "tables": "of another shape"}))
    before = files_under(home.lake.root)
    with pytest.raises(BokgiError, match=r"has format 99.*Upgrade bokgi"):
        bring(home, write_files({"bars": BARS}, tmp_path / "second"))
    with pytest.raises(BokgiError, match="has format 99"):
        home.snapshot(T0)
    assert files_under(home.lake.root) == before
