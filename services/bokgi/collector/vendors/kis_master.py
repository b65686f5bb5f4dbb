"""KRX's alerts and administrative status, from the master files that KIS publishes for anyone.

A line is a code, an ISIN and a name, and then fields of fixed width. The files are only of the present.
"""

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

from polars import col

from bokgi.collector.vendors.deliveries import deliver_rows, previous_designations
from bokgi.collector.vendors.failures import Malformed
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.needs import Delivery, Need
from bokgi.collector.vendors.vendor import Vendor


class _Layout(NamedTuple):
    """The width of a line's fixed fields, and where among them its flags begin."""

    width: int
    flags: int


LAYOUTS = {"KOSPI": _Layout(width=227, flags=61), "KOSDAQ": _Layout(width=221, flags=56)}
CODE_WIDTH = 9
# Shares, REITs, funds that list as companies, receipts and foreign shares. Warrants and notes are left out.
GROUPS = ("ST", "RT", "IF", "MF", "DR", "FS")
LIQUIDATION = {"N": None, "Y": "liquidation"}
ADMINISTRATIVE = {"N": None, "Y": "administrative"}
ALERTS = {"00": None, "01": "caution", "02": "warning", "03": "risk"}
# A file with less of the lake's listing is not the whole board.
LEAST_SHARE = 0.8


def _read_board(link: Link, board: str) -> dict[str, list[str]]:
    """Fetches one board's file, and returns each stock's designations by its code."""
    layout = LAYOUTS[board]
    files = link.get(f"/common/master/{board.lower()}_code.mst.zip").unzipped()
    stocks = {}
    for line in b"".join(files.values()).decode("cp949", "replace").splitlines():
        fields = line[-layout.width :]
        if not fields.startswith(GROUPS):
            continue
        flags = fields[layout.flags :]
        try:
            kinds = (LIQUIDATION[flags[:1]], ADMINISTRATIVE[flags[1:2]], ALERTS[flags[2:4]])
        except KeyError:
            raise Malformed(f"sent a {board} file whose flags are not where they were") from None
        stocks[line[:CODE_WIDTH].strip()] = [kind for kind in kinds if kind]
    return stocks


def _require_whole_board(link: Link, board: str, count: int) -> None:
    """Raises `Malformed` if the file has too few stocks: those left out would seem to have been released."""
    listing = link.snapshot().scan("instruments").filter(col("market").str.starts_with(board), kind="common")
    listed = listing.filter(col("delisting_date").is_null()).collect().height
    if count == 0 or count < LEAST_SHARE * listed:
        raise Malformed(f"sent only {count:,} {board} stocks")


def _designations(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields today's whole list, or nothing. A first day is known only from the lists before."""
    today = link.now().date()
    previous_date, previous = previous_designations(link)
    is_unbroken = previous_date is not None and previous_date >= link.calendar.shift(today, -1)

    def since(code: str, kind: str) -> dt.date | None:
        # Across a gap in the lists, a stock may have been released and designated again.
        return previous.get((code, kind), today) if is_unbroken else None

    rows = []
    for board in LAYOUTS:
        stocks = _read_board(link, board)
        _require_whole_board(link, board, len(stocks))
        rows += [
            {"date": today, "code": code, "kind": kind, "since": since(code, kind)}
            for code, kinds in stocks.items()
            for kind in kinds
        ]
    yield from deliver_rows("designations", rows)


VENDOR = Vendor(
    "kis_master",
    "https://new.real.download.dws.co.kr",
    {"designations": _designations},
    probe=lambda link: _read_board(link, "KOSPI"),
    calls_per_second=2,
    best_effort=True,
)
