"""A sync that also follows the stocks that a person has named."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import replace

from bokgi.collector.sync.kinds import KINDS, Kind
from bokgi.collector.sync.report import SyncReport
from bokgi.collector.sync.runner import Sync
from bokgi.collector.sync.scopes import user_scope
from bokgi.domain.errors import BokgiError, sentence
from bokgi.domain.resolver import US_SUFFIX, UnknownStock
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import open_real_accounts
from bokgi.lib.records.instruments import find_instrument
from bokgi.lib.records.watchlist import watched

US_SYMBOL = re.compile(r"[A-Z]{1,5}(-[A-Z])?")
FUND_CODE = re.compile(r"([0-9][0-9A-Z]{5})(\.KS)?")


def sync_watched(
    desk: Desk,
    kinds: Sequence[Kind],
    first: dt.date | None,
    names: Sequence[str],
    *,
    refresh: bool = False,
    unhurried: bool = False,
) -> SyncReport:
    """Syncs the kinds for the named stocks, BOKGI_WATCH, the watchlist and what the real account holds.

    `unhurried` says that no run is waiting, so a best-effort vendor has time for many stocks.
    """
    names = [*names, *filter(None, map(str.strip, desk.settings.watch.split(",")))]
    listings = _sync_listings(desk, first) if names else None
    stocks = [*(_resolve_stock(name, desk) for name in names), *watched(desk.journal), *_held_in_account(desk)]
    sync = Sync(desk, user_scope(desk, first, stocks), kinds, refresh=refresh)
    if unhurried:
        sync.chains.be_patient()
    report = sync.run()
    return report.after(listings) if listings else report


def ask_about(name: str, desk: Desk) -> None:
    """Fetches what it takes for the lake to know this stock, if there is one."""
    _sync_listings(desk, None)
    fund = FUND_CODE.fullmatch(name)
    scope = replace(user_scope(desk), stocks=(fund[1] if fund else _resolve_stock(name, desk),))
    Sync(desk, scope, [KINDS["us_fundamentals"], KINDS["fund_bars"]]).run()


def _sync_listings(desk: Desk, first: dt.date | None) -> SyncReport:
    """Syncs the Korean and US listings, and fails if there is still no Korean one."""
    listings = Sync(desk, user_scope(desk, first), [KINDS["listing"], KINDS["us_listing"]]).run()
    if "instruments" not in desk.lake.manifest().tables:
        causes = "; ".join(map(str, listings.kinds[0].failures)) or sentence("error.sync_no_vendor_on")
        raise BokgiError("error.sync_no_listing", causes=causes)
    return listings


def _held_in_account(desk: Desk) -> list[str]:
    """Returns the stocks that the real accounts hold."""
    return list({code: None for account in open_real_accounts(desk) for code in account.ledger().positions})


def _resolve_stock(name: str, desk: Desk) -> str:
    """Returns the KRX code or US symbol that a user's word stands for.

    Only Yahoo can say whether there is a US symbol that the SEC's list lacks, as it does most funds.
    """
    symbol = name.upper().removesuffix(US_SUFFIX).replace(".", "-")
    says_us = name.upper().endswith(US_SUFFIX)
    if says_us and US_SYMBOL.fullmatch(symbol):
        return symbol
    try:
        return find_instrument(desk, name).code
    except UnknownStock:
        listed_by_sec = desk.lake.snapshot(desk.clock()).scan("us_instruments").drop_nulls("cik").head(1).collect()
        if name.isupper() and US_SYMBOL.fullmatch(symbol) and listed_by_sec.is_empty():
            return symbol
        raise
