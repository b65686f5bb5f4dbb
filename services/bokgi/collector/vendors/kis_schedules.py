"""The depository's schedules, through KIS: dividends, bonus and rights issues, and changes of par value.

Its schedules of mergers and of capital reductions are not read. They round their ratios to two decimals, which would
give a holder the wrong number of shares.
"""

import datetime as dt
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, Field

from bokgi.collector.vendors.deliveries import deliver_rows
from bokgi.collector.vendors.failures import Malformed
from bokgi.collector.vendors.kis_quotes import MORE_TO_COME, ScheduleOutput, call_service
from bokgi.collector.vendors.korean_rows import dividend_row, ex_date_of, record_dates, yyyymmdd
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.needs import Delivery, Need
from bokgi.collector.vendors.reply_fields import Day, Figure, Line, OptionalDay
from bokgi.domain.calendar import DAY

# By schedule: its transaction, and the further fields that it wants.
SCHEDULES = {
    "dividend": ("HHKDB669102C0", {"GB1": "0", "HIGH_GB": ""}),
    "bonus-issue": ("HHKDB669101C0", {}),
    # 2 asks by record date, and 1 by subscription date.
    "paidin-capin": ("HHKDB669100C0", {"GB1": "2"}),
    "rev-split": ("HHKDB669105C0", {"MARKET_GB": "0"}),
}
# The `tr_cont` headers that mean that rows were left out. A reply this long is distrusted even without one.
LONG_REPLY = 100
COMMON_SHARES = "01"
RATIO_DECIMALS = 8


class _Entry(BaseModel):
    code: Line = Field(alias="sht_cd")
    record_date: Day
    share_class: Line = Field("", alias="stk_kind")

    def is_about(self, code: str) -> bool:
        """Whether the row is for this very share. Some schedules name the class, and some number it."""
        numbered_otherwise = self.share_class.isdigit() and self.share_class != COMMON_SHARES
        is_preferred = "우선" in self.share_class or numbered_otherwise
        return self.code == code and not (is_preferred and code.endswith("0"))


class _Dividend(_Entry):
    amount: Figure = Field(alias="per_sto_divi_amt")
    pay_date: OptionalDay = Field(alias="divi_pay_dt")


class _Issue(_Entry):
    new_shares_pct: Figure = Field(alias="fix_rate")
    price: Figure = Field(None, alias="fix_price")
    ex_date: OptionalDay = Field(None, alias="right_dt")
    listed: OptionalDay = Field(None, alias="list_date")


class _ParChange(_Entry):
    par_before: Figure = Field(alias="inter_bf_face_amt")
    par_after: Figure = Field(alias="inter_af_face_amt")
    listed: OptionalDay = Field(alias="list_dt")


Entry = TypeVar("Entry", bound=_Entry)


def _fetch_schedule(
    link: Link, name: str, shape: type[ScheduleOutput[Entry]], code: str, first: dt.date, last: dt.date
) -> list[Entry]:
    """Fetches the stock's rows with a record date from `first` to `last`.

    The schedules cannot be paged, so the span of a reply that may be cut short is asked for in halves.
    """
    transaction, fields = SCHEDULES[name]
    params = {"CTS": "", "F_DT": yyyymmdd(first), "T_DT": yyyymmdd(last), "SHT_CD": code, **fields}
    reply = call_service(link, f"ksdinfo/{name}", transaction, params)
    rows = reply.json(shape).rows
    if reply.headers.get("tr_cont") not in MORE_TO_COME and len(rows) < LONG_REPLY:
        return [row for row in rows if row.is_about(code)]
    if first == last:
        raise Malformed(f"sent only part of its {name} schedule")
    middle = first + (last - first) // 2
    earlier = _fetch_schedule(link, name, shape, code, first, middle)
    return earlier + _fetch_schedule(link, name, shape, code, middle + DAY, last)


def dividends(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the cash dividends of the need's stock. An amount that has yet to be decided comes as 0."""
    span = record_dates(need, link.calendar)
    rows = [
        dividend_row(need.subject, row.record_date, row.pay_date, row.amount, link.calendar)
        for row in _fetch_schedule(link, "dividend", ScheduleOutput[_Dividend], need.subject, *span)
        if row.amount
    ]
    yield from deliver_rows("dividends", rows)


def actions(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the stock's actions that have taken effect.

    One that is still to come may be put off, and would then be stored under both of its dates.
    """
    reported = (*_issues(need, link, "bonus-issue"), *_issues(need, link, "paidin-capin"), *_splits(need, link))
    rows = [{"date": date, "code": need.subject, **terms} for date, terms in reported if date <= need.last]
    yield from deliver_rows("actions", rows)


def _issues(need: Need, link: Link, name: str) -> Iterator[tuple[dt.date, dict[str, object]]]:
    """Yields the ex-date and the terms of each bonus issue, or of each rights issue, that holders take part in."""
    for row in _fetch_schedule(link, name, ScheduleOutput[_Issue], need.subject, *record_dates(need, link.calendar)):
        if not row.new_shares_pct:
            continue
        ex_date = row.ex_date or ex_date_of(row.record_date, link.calendar)
        new_shares = row.new_shares_pct / 100
        if name == "bonus-issue":
            yield ex_date, {"kind": "bonus", "ratio": round(1 + new_shares, RATIO_DECIMALS), "listed": row.listed}
        else:
            offer = {"new_ratio": round(new_shares, RATIO_DECIMALS), "amount": row.price or None}
            yield ex_date, {"kind": "rights", **offer}


def _splits(need: Need, link: Link) -> Iterator[tuple[dt.date, dict[str, object]]]:
    """Yields the day on which trading resumes, and the terms, of each split and reverse split."""
    span = record_dates(need, link.calendar)
    for row in _fetch_schedule(link, "rev-split", ScheduleOutput[_ParChange], need.subject, *span):
        # A change to or from shares without a par value says nothing of their number.
        if row.listed and row.par_before and row.par_after and row.par_before != row.par_after:
            yield row.listed, {"kind": "split", "ratio": row.par_before / row.par_after}
