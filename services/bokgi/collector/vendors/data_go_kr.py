"""The public data portal, data.go.kr: cash dividends as the depository has them."""

import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import unquote

from pydantic import AliasPath, BaseModel, BeforeValidator, Field

from bokgi.collector.vendors.deliveries import deliver_rows
from bokgi.collector.vendors.failures import Faltered, Malformed, QuotaSpent, Refused, VendorFailure
from bokgi.collector.vendors.korean_rows import dividend_row, record_dates
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.needs import Delivery, Need
from bokgi.collector.vendors.replies import Reply, read_pages
from bokgi.collector.vendors.reply_fields import Day, Figure, Line, OptionalDay
from bokgi.collector.vendors.vendor import Vendor

PATH = "/1160100/GetStocDiviInfoService_V2/getDiviInfo_V2"
PAGE_ROWS = 5_000
# The gateway's errors come as XML even when JSON was asked for, and the service's own as JSON.
RESULT_CODE = re.compile(rb"(?:returnReasonCode|resultCode)\W+(\d+)")
SUCCESS = 0
FAILURES: dict[int, tuple[type[VendorFailure], str]] = {
    **dict.fromkeys((1, 2, 4, 5), (Faltered, "has trouble of its own")),
    20: (Refused, "has not approved this key for dataset 15043284"),
    22: (QuotaSpent, "has no calls left for this key today"),
    30: (Refused, "does not accept the key, which may take an hour or two to become valid"),
    31: (Refused, "says that the key has expired"),
}
# A preferred share's code ends in 5, 7 or 9, where its ISIN has 1, 2 or 3.
ISIN_CLASSES = {"5": "1", "7": "2", "9": "3"}


class _Row(BaseModel):
    isin: Line = Field(alias="isinCd")
    loaded: Day = Field(alias="basDt")
    record_date: OptionalDay = Field(alias="dvdnBasDt")
    pay_date: OptionalDay = Field(None, alias="cashDvdnPayDt")
    amount: Figure = Field(alias="stckGenrDvdnAmt")


class _Page(BaseModel):
    total: int = Field(validation_alias=AliasPath("response", "body", "totalCount"))
    # A single row comes without its list.
    rows: Annotated[list[_Row], BeforeValidator(lambda rows: [rows] if isinstance(rows, dict) else rows)] = Field(
        [], validation_alias=AliasPath("response", "body", "items", "item")
    )


def isin_of(code: str) -> str:
    """Returns the ISIN of a Korean company's share, such as KR7005930003 for 005930."""
    body = f"KR7{code[:5]}{ISIN_CLASSES.get(code[5], code[5])}00"
    digits = "".join(str(int(character, 36)) for character in body)
    # Luhn's check digit.
    weighted = (int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(digits)))
    return f"{body}{-sum(number // 10 + number % 10 for number in weighted) % 10}"


def _raise_reported_failure(reply: Reply) -> None:
    """Raises the failure that the reply reports."""
    found = RESULT_CODE.search(reply.body)
    if found and (code := int(found[1])) != SUCCESS:
        failure, text = FAILURES.get(code, (Malformed, "rejected the request"))
        raise failure(f"{text} (code {code})")


def _fetch_page(link: Link, **query: object) -> _Page:
    # The portal shows each key twice, plain and URL-encoded, and either may have been copied.
    key = unquote(link.key())
    link.secrets.add(key)
    params = {"serviceKey": key, "resultType": "json", **query}
    return link.get(PATH, params, check=_raise_reported_failure).json(_Page)


def _fetch_rows(link: Link, isin: str) -> list[_Row]:
    """Fetches every row about the share, page by page."""
    received = 0

    def read(number: int) -> tuple[list[_Row], int | None]:
        nonlocal received
        page = _fetch_page(link, isinCd=isin, pageNo=number, numOfRows=PAGE_ROWS)
        received += len(page.rows)
        if received < page.total and not page.rows:
            raise Malformed("sent fewer rows than it announced")
        return page.rows, number + 1 if received < page.total else None

    # Its clients filter by `isinCd`, but its specification does not promise to.
    return [row for row in read_pages(read, 1) if row.isin == isin]


def _dividends(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields the cash dividends of the need's stock. Of several loads of one, the newest counts."""
    first, last = record_dates(need, link.calendar)
    rows = sorted(_fetch_rows(link, isin_of(need.subject)), key=lambda row: (row.loaded, row.amount or 0))
    newest = {row.record_date: row for row in rows if row.record_date and first <= row.record_date <= last}
    dividends = [
        dividend_row(need.subject, record_date, row.pay_date, row.amount, link.calendar)
        for record_date, row in newest.items()
        if row.amount
    ]
    yield from deliver_rows("dividends", dividends)


VENDOR = Vendor(
    "data_go_kr",
    "https://apis.data.go.kr",
    {"dividends": _dividends},
    probe=lambda link: _fetch_page(link, pageNo=1, numOfRows=1),
    calls_per_second=5,
    credentials=("KEY",),
    signup="free at https://www.data.go.kr/data/15043284/openapi.do",
)
