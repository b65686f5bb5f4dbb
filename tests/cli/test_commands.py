import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from bokgi.lib.store.lake.tables import TABLES
from tests.support.hand_made import T0, backdrop, day, market_tables, one_leader, stock, themes
from tests.support.markets import desk_at, files_under, load, write_files

CANDIDATE = "code name final_score primary_theme stock_rs theme_rs rs_vs_theme accel_ratio ofm_cvd_z ea_z"


def test_import_then_status_shows_each_tables_span_and_staleness(bokgi, tmp_path):
    folder = write_files(one_leader(), tmp_path / "files")
    bars = bokgi("import", folder, "--json")["tables"][0]
    assert {"table": "bars", "rows": 210, "added": 210, "replaced": 0}.items() <= bars.items()
    assert "unchanged" in bokgi("import", folder).stdout

    tables = {table["table"]: table for table in bokgi("status", "--json")["tables"]}
    bars = tables["bars"]
    assert (bars["rows"], bars["first"], bars["last"], bars["stale"]) == (210, str(day(-69)), str(T0), True)
    assert (len(tables), tables["news"]["rows"], tables["news"]["last"]) == (len(TABLES), 0, None)
    assert all(text in bokgi("status").stdout for text in (str(T0), "stale", "empty"))


def test_an_import_needs_no_folder_for_reports_and_leaves_a_sound_home(bokgi, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "reports").touch()
    assert bokgi("import", write_files(one_leader(), tmp_path / "files"), "--json")["tables"][0]["added"] == 210
    assert "No damage was found" in bokgi("doctor").stdout


def test_status_of_an_empty_home_says_how_to_begin(bokgi):
    assert "bokgi import" in bokgi("status").stdout


def test_discover_prints_its_result_as_json(bokgi, home):
    result = bokgi("discover", T0, "--json")
    assert (result["date"], result["status"]) == (str(T0), "SELECTED")
    assert (result["macro"]["verdict"], result["macro"]["regime"]) == ("POSITIVE", "L_UP_S_UP_BULL")
    assert result["funnel"] == {"universe": 6, "D2": 5, "D3": 4, "D4": 3, "D5": 2, "D6": 2}
    assert [candidate["name"] for candidate in result["candidates"]] == ["Winner", "Second"]
    assert result["selected"] == result["candidates"][0]
    assert set(CANDIDATE.split()) <= set(result["selected"])
    assert [position["name"] for position in result["positions"]] == ["Winner"]
    assert all(Path(path).is_relative_to(home) for path in result["reports"])
    assert json.loads(Path(result["reports"][2]).read_bytes()) | {"reports": result["reports"]} == result


def test_every_spelling_of_a_date_is_the_same_run(bokgi, home):
    assert len({bokgi("discover", date, "--json")["run_id"] for date in ("2026-03-31", "20260331", "2026.3.31")}) == 1


def test_the_language_comes_from_the_option_then_the_environment(bokgi, home, monkeypatch):
    monkeypatch.setenv("BOKGI_LANG", "ko")
    korean, english = bokgi("discover", T0).stdout, bokgi("discover", T0, "--lang", "en").stdout
    assert ("유니버스" in korean, ".ko.html" in korean) == (True, True)
    assert english.startswith("2026-03-31: Winner (000010) is selected")


@pytest.mark.parametrize(
    ("macro", "options", "status", "code"),
    [((-1, -1), [], "MACRO_PASS", 0), ((0, 0), [], "NEEDS_REVIEW", 1), ((0, 0), ["--ignore-macro"], "NO_CANDIDATE", 0)],
)
def test_the_exit_code_says_whether_there_is_an_answer(macro, options, status, code, bokgi, tmp_path):
    tables = market_tables(stock("000010", [1000] * 61), themes=themes({"Kites": ["000010"]}), macro=backdrop(*macro))
    load(desk_at(tmp_path / "home"), tables)
    assert bokgi("discover", T0, *options, "--json", exits=code)["status"] == status
    assert status in bokgi("discover", T0, *options, exits=code).stdout


@pytest.mark.parametrize("agent", [f"D{number}" for number in range(1, 9)])
def test_one_agent_alone_gives_the_verdict_that_it_gave_in_the_run(agent, bokgi, home):
    arguments = ["judge", agent.lower(), "--date", T0, "--code", "000010.KS"]
    alone = bokgi(*arguments, "--json")
    assert alone["verdict"] == bokgi("discover", T0, "--json")["verdicts"][agent]
    assert alone["verdict"]["reasoning"]
    assert alone["package"]["package_id"] in bokgi(*arguments, "--lang", "ko").stdout


@pytest.mark.parametrize(
    ("name", "stopped_at", "words"),
    [
        ("Winner", None, "was selected"),
        ("Second", None, "ranked 2 of 2"),
        ("Sold", "D5", "threshold >= 0.45 (not met)"),
        ("Follower", "D4", "Place in the theme: 4, threshold <= 3 (not met)"),
        ("Laggard", "D3", "-14.2 pts, threshold > +0.0 pts (not met)"),
        ("Flat", "D2", "Closes above the value area: 0, threshold >= 2 (not met)"),
        ("Preferred", "universe", "not a common share"),
        ("Halted", "universe", "did not trade"),
        ("Suspect", "universe", "+100.0%"),
        ("New", "universe", "has 5 bars, and needs 20"),
        ("Absent", "universe", "no bar"),
    ],
)
def test_why_names_the_stop_with_its_numbers_beside_the_thresholds(name, stopped_at, words, bokgi, home):
    assert bokgi("why", name, T0, "--json")["stopped_at"] == stopped_at
    assert words in bokgi("why", name, T0).stdout


def test_why_stops_at_d1_unless_told_to_ignore_it(bokgi, tmp_path):
    load(desk_at(tmp_path / "home"), one_leader(macro=backdrop(-1, -1)))
    assert bokgi("why", "000010", T0, "--json")["stopped_at"] == "D1"
    assert bokgi("why", "000010", T0, "--ignore-macro", "--json")["stopped_at"] is None


def test_why_gives_the_rank_of_a_stock_that_trades_too_little(bokgi, tmp_path):
    stocks = (stock(f"{number:05}0", [1000] * 61, volume=1000 - number) for number in range(201))
    load(desk_at(tmp_path / "home"), market_tables(*stocks))
    found = bokgi("why", "002000", T0, "--json")
    [check] = found["steps"][0]["checks"]
    assert (found["stopped_at"], check["value"], check["threshold"]) == ("universe", 201, 200)


def test_positions_lists_only_picks_that_had_been_entered_by_the_date(bokgi, home):
    assert bokgi("positions", day(-1), "--json")["positions"] == []
    assert [(p["code"], p["entry_date"]) for p in bokgi("positions", T0, "--json")["positions"]] == [
        ("000010", str(T0))
    ]
    assert "Winner (000010)" in bokgi("positions", T0).stdout


def test_export_writes_the_same_rows_as_parquet_and_json(bokgi, home, tmp_path):
    out = tmp_path / "out"
    assert len(bokgi("export", out, "--json")["files"]) == 6
    tables = {name: pl.read_parquet(out / f"{name}.parquet") for name in ("entries", "candidates", "verdicts")}
    assert tables["entries"].select("date", "code").rows() == [(day(-1), "000010"), (T0, "000010")]
    assert tables["candidates"].filter(date=T0)["name"].to_list() == ["Winner", "Second"]
    assert tables["verdicts"].filter(date=T0, agent="D5", code="000030")["verdict"].item() == "NEGATIVE"
    for name, rows in tables.items():
        assert json.loads((out / f"{name}.json").read_bytes()) == json.loads(rows.write_json())


def test_an_empty_book_exports_empty_tables_with_their_columns(bokgi, desk, tmp_path):
    bokgi("export", tmp_path / "out")
    entries = pl.read_parquet(tmp_path / "out" / "entries.parquet")
    assert (entries.height, entries.schema["date"]) == (0, pl.Date)
    assert json.loads((tmp_path / "out" / "entries.json").read_bytes()) == []


@pytest.mark.slow
def test_the_demo_is_marked_on_every_page_and_leaves_the_real_home_alone(bokgi, home, tmp_path, monkeypatch):
    def real_files():
        return {path: content for path, content in files_under(home).items() if not path.is_relative_to(home / "demo")}

    before = real_files()
    monkeypatch.setenv("BOKGI_JOURNAL_URL", f"sqlite:///{tmp_path / 'real.sqlite'}")
    result = bokgi("demo", "--json")
    assert (result["status"], result["demo"], bool(result["positions"])) == ("SELECTED", True, True)
    assert (real_files(), (tmp_path / "real.sqlite").exists()) == (before, False)

    pages = [path for path in (home / "demo").rglob("*") if path.suffix in (".md", ".html")]
    assert len(pages) > 4
    assert all("DEMO" in page.read_text("utf-8") for page in pages)

    monkeypatch.delenv("BOKGI_JOURNAL_URL")
    monkeypatch.setenv("BOKGI_HOME", str(home / "demo"))
    for arguments in (
        ["status"],
        ["discover", T0],
        ["positions", T0],
        ["why", "DM0001", T0],
        ["judge", "D1", "--date", T0],
    ):
        assert "DEMO" in bokgi(*arguments).stdout
    assert "never mix" in bokgi("import", write_files(one_leader(), tmp_path / "files"), exits=2).stderr


def test_a_terminal_that_cannot_show_hangul_gets_the_report_anyway(home):
    done = subprocess.run(
        [sys.executable, "-m", "bokgi", "discover", str(T0), "--lang", "ko"],
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Winner" in done.stdout
