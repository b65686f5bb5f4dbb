"""Keeping a scan's formulas under a name, and passing its stocks on."""

import json
from pathlib import Path

from msgspec.structs import asdict, replace

from bokgi.domain.errors import BadInput, did_you_mean
from bokgi.domain.strategy_name import NAME
from bokgi.lab.scan import Scan, Screen
from bokgi.lib.desk import Desk
from bokgi.lib.records.watchlist import set_watched
from bokgi.lib.reports.render.spreadsheet import check_export, write_sheets
from bokgi.lib.store.files import replacing
from bokgi.lib.store.toml_files import read_toml

FOLDER = "scans"
EXAMPLES = {
    "near_high": Screen(where="high_proximity_52w >= 0.95 and mean(value, 20) >= 10억", rank="mean(value, 20)"),
    "volume_surge": Screen(where="ret > 0 and value >= 10억", rank="volume / mean(volume, 20)"),
    "momentum": Screen(where="market_cap >= 1조", rank="close / lag(close, 60) - 1"),
    "cheap": Screen(where="pbr < 1 and roe > 0.1 and mean(value, 20) >= 1억", rank="-pbr"),
}


def saved_names(desk: Desk) -> list[str]:
    desk.share_files()
    return sorted(path.stem for path in (desk.settings.home / FOLDER).glob("[!.]*.toml"))


def _path_of(name: str, desk: Desk) -> Path:
    """Returns where a scan of this name is kept. Raises BadInput if that is no name for a file."""
    if not NAME.fullmatch(name):
        raise BadInput("error.scan_name_wrong", name=name[:80])
    desk.share_files()
    return desk.settings.home / FOLDER / f"{name}.toml"


def _saved_screen(name: str, desk: Desk) -> Screen:
    """Reads the scan that was saved under this name."""
    path = _path_of(name, desk)
    if not path.is_file():
        names = saved_names(desk)
        raise BadInput("error.scan_unknown", name=name, near=did_you_mean(name, names), names=", ".join(names) or None)
    return read_toml(path, Screen)


def screen_of(name: str | None, where: str | None, rank: str | None, top: int | None, desk: Desk) -> Screen:
    """Returns the saved scan of this name, or else the default one, changed by the parts that are given."""
    given = {key: value for key, value in {"where": where, "rank": rank, "top": top}.items() if value is not None}
    return replace(_saved_screen(name, desk) if name else Screen(), **given)


def save_screen(name: str, screen: Screen, desk: Desk, *, overwrite: bool) -> Path:
    """Writes the screen as a file in the home, and returns its path."""
    path = _path_of(name, desk)
    if path.exists() and not overwrite:
        raise BadInput("error.book_export_exists", path=path)
    # A JSON string or number is one in TOML too.
    values = {key: json.dumps(value, ensure_ascii=False) for key, value in asdict(screen).items() if value is not None}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write("".join(f"{key} = {value}\n" for key, value in values.items()).encode())
    desk.share_files()
    return path


def export_scan(found: Scan, path: Path, *, overwrite: bool) -> None:
    """Writes the scan's rows to a .csv or .xlsx file."""
    check_export(path, overwrite=overwrite)
    table = found.frame()
    write_sheets(path, {"scan": [table.columns, *table.rows()]}, "scan")


def watch_scan(found: Scan, desk: Desk) -> None:
    """Adds the scan's stocks to the watchlist."""
    set_watched(desk.journal, {row.code: row.name for row in found.rows}, is_watched=True)
