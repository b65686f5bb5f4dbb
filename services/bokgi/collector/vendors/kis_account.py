"""An account at KIS, as a `Broker`.

Any KIS key can trade. So a read can only be one of `READS`, sent as a GET, and the two calls that place or cancel an
order exist only on a broker that was made with `may_order`.
"""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeVar

from pydantic import BaseModel

from bokgi.collector.vendors import kis
from bokgi.collector.vendors import kis_account_replies as replies
from bokgi.collector.vendors.failures import Malformed, VendorFailure
from bokgi.collector.vendors.kis_quotes import MORE_TO_COME, DataChanged, Status, call_service, post_once
from bokgi.collector.vendors.korean_rows import yyyymmdd
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.profile import VendorProfile
from bokgi.collector.vendors.replies import Reply, read_pages
from bokgi.domain.broker import (
    Balance,
    BrokerFailed,
    BrokerHolding,
    BrokerOrder,
    LiveQuote,
    OrderRefused,
    Receipt,
    Right,
)
from bokgi.domain.calendar import DAY
from bokgi.domain.errors import BokgiError
from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import Ticket
from bokgi_contracts.core.designations import DesignationKind

Row = TypeVar("Row", bound=BaseModel)
# Each call's path, and its transaction ids for a real account and for a practice one.
READS = {
    "balance": ("trading/inquire-balance", "TTTC8434R", "VTTC8434R"),
    "orders": ("trading/inquire-daily-ccld", "TTTC0081R", "VTTC0081R"),
    "old_orders": ("trading/inquire-daily-ccld", "CTSC9215R", "VTSC9215R"),
    "buyable": ("trading/inquire-psbl-order", "TTTC8908R", "VTTC8908R"),
    "rights": ("trading/period-rights", "CTRGA011R", ""),
    "price": ("quotations/inquire-price", "FHKST01010100", "FHKST01010100"),
}
ORDERS = {
    "buy": ("trading/order-cash", "TTTC0012U", "VTTC0012U"),
    "sell": ("trading/order-cash", "TTTC0011U", "VTTC0011U"),
    "cancel": ("trading/order-rvsecncl", "TTTC0013U", "VTTC0013U"),
}
# Older orders are under another transaction id. KIS draws the line at three months, so the two spans overlap.
RECENT = 88 * DAY
OVERLAP = 5 * DAY
TRIES_AT_A_LIST = 3
LAST_PAGE = ("D", "E")
LIMIT_ORDER = "00"
HALTED = "58"
DESIGNATIONS: dict[str, DesignationKind] = {"51": "administrative", "52": "risk", "53": "warning", "54": "caution"}
RIGHT_KINDS = {1: "rights", 2: "bonus", 3: "dividend"}
# The gateway turned the call away, or the practice account has expired. The order book's own refusals begin APBK.
TURNED_AWAY = frozenset(
    {"EGW00103", "EGW00105", "EGW00121", "EGW00122", "EGW00123", "EGW00201", "EGW00213", "EGW02004", "40910000"}
)


@dataclass(frozen=True)
class Ledger:
    """One of KIS's two ledgers. The host, the key's settings and the transaction ids only ever go together."""

    vendor: VendorProfile
    is_real: bool

    def call(self, calls: Mapping[str, tuple[str, str, str]], name: str) -> tuple[str, str]:
        """Returns a call's path and its transaction id in this ledger."""
        path, real, practice = calls[name]
        return path, real if self.is_real else practice


REAL_LEDGER = Ledger(kis.VENDOR, is_real=True)
PRACTICE_LEDGER = Ledger(
    VendorProfile(
        "kis_mock", "https://openapivts.koreainvestment.com:29443", calls_per_second=0.9, credentials=("KEY", "SECRET")
    ),
    is_real=False,
)


class KisBroker:
    """The account with this `number`, such as 12345678-01, in one ledger."""

    def __init__(self, link: Link, ledger: Ledger, number: str, *, may_order: bool) -> None:
        self._link = link
        self._ledger = ledger
        self._may_order = may_order
        main, _, product = number.partition("-")
        self._account = {"CANO": main, "ACNT_PRDT_CD": product}
        link.secrets.add(main)

    def balance(self) -> Balance:
        # KIS has refused INQR_DVSN=02 since 2026-02-10. With 01, a stock has a row for each loan date.
        fields = {"AFHR_FLPR_YN": "N", "OFL_YN": "", "INQR_DVSN": "01", "UNPR_DVSN": "01", "PRCS_DVSN": "00"}
        fields |= {"FUND_STTL_ICLD_YN": "N", "FNCG_AMT_AUTO_RDPT_YN": "N"}
        holdings: dict[str, BrokerHolding] = {}
        with self._failing_as_a_broker():
            rows, last_page = self._list("balance", replies.Page[replies.HoldingRow], fields)
            cash = last_page.json(replies.BalanceTotals).totals[0].cash
        # A stock that was sold lingers with no shares.
        for row in (row for row in rows if row.shares):
            so_far = holdings.get(row.code, BrokerHolding(row.name or row.code, ZERO, ZERO, ZERO))
            cost = so_far.cost + row.shares * row.average_cost
            holdings[row.code] = BrokerHolding(
                so_far.name, so_far.shares + row.shares, so_far.sellable + row.sellable, cost
            )
        return Balance(holdings, cash)

    def orders(self, first: dt.date, last: dt.date) -> Sequence[BrokerOrder]:
        line = self._link.now().date() - RECENT
        rows = []
        with self._failing_as_a_broker():
            if first < line:
                rows += self._order_rows("old_orders", first, min(last, line))
            if last >= line - OVERLAP:
                rows += self._order_rows("orders", max(first, line - OVERLAP), last)
        distinct = {(row.date, row.number): row for row in rows if first <= row.date <= last}
        return [_order_of(row) for _, row in sorted(distinct.items())]

    def rights(self, first: dt.date, last: dt.date) -> Sequence[Right]:
        if not self._ledger.is_real:
            return []
        fields = dict.fromkeys(("CUST_RNCNO25", "HMID", "RGHT_TYPE_CD", "PDNO", "PRDT_TYPE_CD"), "")
        fields |= {"INQR_DVSN": "03", "INQR_STRT_DT": yyyymmdd(first), "INQR_END_DT": yyyymmdd(last)}
        with self._failing_as_a_broker():
            rows, _ = self._list("rights", replies.Page[replies.RightRow], fields)
        return [right for row in rows if (right := _right_of(row))]

    def quote(self, code: str) -> LiveQuote:
        with self._failing_as_a_broker():
            reply = self._read("price", {"FID_COND_MRKT_DIV_CODE": "J", "FID_INPUT_ISCD": code})
            quoted = reply.json(replies.Single[replies.Price]).output
        designation = "liquidation" if quoted.liquidating == "Y" else DESIGNATIONS.get(quoted.state)
        return LiveQuote(quoted.price, quoted.base, quoted.state == HALTED, designation)

    def buyable(self, code: str) -> Decimal:
        fields = {"PDNO": code, "ORD_UNPR": "", "ORD_DVSN": "01", "CMA_EVLU_AMT_ICLD_YN": "N", "OVRS_ICLD_YN": "N"}
        with self._failing_as_a_broker():
            return self._read("buyable", self._account | fields).json(replies.Single[replies.Buyable]).output.amount

    def send(self, ticket: Ticket) -> Receipt:
        if not ticket.limit or ticket.limit % 1 or ticket.shares % 1 or ticket.currency != "KRW":
            raise OrderRefused("only a limit order for whole shares of a Korean stock is sent")
        terms = {"PDNO": ticket.code, "ORD_QTY": str(int(ticket.shares)), "ORD_UNPR": str(int(ticket.limit))}
        reply = self._order(ticket.side, terms)
        with self._failing_as_a_broker():
            taken = reply.json(replies.Single[replies.Taken]).output
        return Receipt(taken.number, taken.branch)

    def cancel(self, order: BrokerOrder) -> None:
        which = {"KRX_FWDG_ORD_ORGNO": order.branch, "ORGN_ODNO": order.number}
        rest = {"RVSE_CNCL_DVSN_CD": "02", "ORD_QTY": str(int(order.open_shares)), "QTY_ALL_ORD_YN": "Y"}
        self._order("cancel", which | rest | {"ORD_UNPR": "0"})

    def _order(self, name: str, fields: Mapping[str, str]) -> Reply:
        """Makes one try at placing or cancelling an order, and returns the reply if KIS took it."""
        if not self._may_order:
            raise BokgiError("error.broker_reads_only")
        body = {**self._account, **fields, "ORD_DVSN": LIMIT_ORDER, "EXCG_ID_DVSN_CD": "KRX"}
        with self._failing_as_a_broker():
            reply = post_once(self._link, *self._ledger.call(ORDERS, name), body)
            status = reply.json(Status)
        if status.result == "0":
            return reply
        cause = self._link.describe(VendorFailure(f"{status.code or f'HTTP {reply.status}'}: {status.text}"))
        # Any other code leaves open whether the order was placed.
        is_refused = status.code in TURNED_AWAY or status.code.startswith("APBK")
        raise OrderRefused(cause) if is_refused else BrokerFailed(cause)

    def _read(self, name: str, fields: Mapping[str, str], *, continued: bool = False) -> Reply:
        return call_service(self._link, *self._ledger.call(READS, name), fields, continued=continued)

    def _order_rows(self, name: str, first: dt.date, last: dt.date) -> list[replies.OrderRow]:
        fields = dict.fromkeys(("PDNO", "ODNO", "ORD_GNO_BRNO", "INQR_DVSN_1"), "")
        fields |= {"INQR_STRT_DT": yyyymmdd(first), "INQR_END_DT": yyyymmdd(last), "INQR_DVSN": "01"}
        fields |= {"SLL_BUY_DVSN_CD": "00", "CCLD_DVSN": "00", "INQR_DVSN_3": "00"}
        # An order from the app may have gone to another exchange. A practice account has only the one.
        fields["EXCG_ID_DVSN_CD"] = "ALL" if self._ledger.is_real else "KRX"
        return self._list(name, replies.Page[replies.OrderRow], fields)[0]

    def _list(self, name: str, shape: type[replies.Page[Row]], fields: Mapping[str, str]) -> tuple[list[Row], Reply]:
        """Returns the rows of every page, and the last page. A list that changes meanwhile is read from its start."""
        pages: list[Reply] = []

        def read(cursor: tuple[str, str]) -> tuple[list[Row], tuple[str, str] | None]:
            place = {"CTX_AREA_FK100": cursor[0], "CTX_AREA_NK100": cursor[1]}
            pages.append(self._read(name, {**self._account, **fields, **place}, continued=any(cursor)))
            page = pages[-1].json(shape)
            sequel = pages[-1].headers.get("tr_cont")
            if sequel not in (*MORE_TO_COME, *LAST_PAGE) and page.next.strip():
                raise Malformed("did not say whether a list goes on")
            return page.rows, (page.search, page.next) if sequel in MORE_TO_COME else None

        for _ in range(TRIES_AT_A_LIST):
            try:
                return list(read_pages(read, ("", ""))), pages[-1]
            except DataChanged:
                continue
        raise Malformed("kept changing a list while it was being read")

    @contextmanager
    def _failing_as_a_broker(self) -> Iterator[None]:
        """Turns the vendor's failure into BrokerFailed, without the keys or the account's number."""
        try:
            yield
        except VendorFailure as failure:
            raise BrokerFailed(f"KIS {self._link.describe(failure)}") from None


def _order_of(row: replies.OrderRow) -> BrokerOrder:
    return BrokerOrder(
        date=row.date,
        number=row.number,
        code=row.code,
        name=row.name or row.code,
        side="sell" if row.side == "01" else "buy",
        shares=row.shares,
        limit=row.limit or None,
        filled_shares=row.filled_shares,
        filled_amount=row.filled_amount,
        open_shares=row.open_shares,
        branch=row.branch,
        replaces=row.replaces.lstrip("0").zfill(10) if row.replaces.strip("0") else None,
        is_rejected=bool(row.rejected_shares),
    )


def _right_of(row: replies.RightRow) -> Right | None:
    """Returns the row as a right, or None for a kind that the book does not take from a broker."""
    kind = RIGHT_KINDS.get(row.kind)
    return Right(**{**vars(row), "kind": kind}) if kind else None
