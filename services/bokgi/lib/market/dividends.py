"""The cash dividends that were known at a snapshot's instant."""

import datetime as dt
from collections.abc import Iterable

from polars import col

from bokgi.domain.money import to_decimal
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.actions import Dividend


def read_dividends(snapshot: Snapshot, codes: Iterable[str], first: dt.date) -> list[Dividend]:
    """Returns these stocks' dividends that have gone ex since `first`, by stock and then oldest first."""
    rows = snapshot.scan("dividends", first, snapshot.as_of.date()).filter(col("code").is_in(list(codes)))
    ordered = rows.sort("code", "ex_date").select("code", "ex_date", "pay_date", "amount").collect()
    return [
        Dividend(code=code, ex_date=ex_date, pay_date=pay_date, amount=to_decimal(amount))
        for code, ex_date, pay_date, amount in ordered.iter_rows()
    ]
