"""KRX's alerts and administrative status, from the downloads of KIND, its disclosure site. Unofficial."""

import datetime as dt
import re
from collections.abc import Iterator

from lxml import html
from pydantic import BaseModel, Field

from bokgi.collector.vendors.deliveries import deliver_rows, previous_designations
from bokgi.collector.vendors.failures import Malformed
from bokgi.collector.vendors.link import Link
from bokgi.collector.vendors.needs import Delivery, Need
from bokgi.collector.vendors.reply_fields import OptionalDay
from bokgi.collector.vendors.vendor import Vendor
from bokgi.domain.calendar import DAY

PAGE_SIZE = 3_000
# By kind: the page's menu, its download and its order.
ALERTS = {
    "caution": (1, "invstcautnisu_down", 4),
    "warning": (2, "invstwarnisu_down", 3),
    "risk": (3, "invstriskisu_down", 3),
}
# A list has the stocks that were under an alert at any time in the span.
SPAN = 7 * DAY
# An empty list is one cell, such as "조회된 결과값이 없습니다". An error page may be one cell too.
NO_ROWS = re.compile("(결과|내역|자료|데이터).{0,3} 없습니다")


class _Row(BaseModel):
    code: str = Field(alias="종목코드", pattern=r"^[0-9A-Z]{1,6}$")
    since: OptionalDay = Field(alias="지정일")
    released: OptionalDay = Field(None, alias="해제일")


def _read_list(link: Link, page: str, **form: object) -> list[_Row]:
    """Fetches one list, which comes as a web page's table. Raises `Malformed` unless it is whole."""
    paging = {"currentPageSize": PAGE_SIZE, "pageIndex": 1}
    body = link.request("POST", f"/investwarn/{page}.do", form=paging | form, markup=True).body
    if not re.search(rb"</table\s*>", body, re.IGNORECASE):
        raise Malformed("sent a page without a whole table")
    lines = html.document_fromstring(body.decode("cp949", "replace")).xpath("//tr")
    table = [[cell.text_content().strip() for cell in line.xpath("td|th")] for line in lines]
    if table and len(table[-1]) == 1 and NO_ROWS.search(table[-1][0]) and len(table) <= 2:
        return []
    if not table or not {"종목코드", "지정일"} <= set(table[0]):
        raise Malformed("sent a table that is not a list of designations")
    titles, *rows = table
    if len(rows) >= PAGE_SIZE:
        raise Malformed("sent only the first page of a list")
    return [_Row.model_validate(dict(zip(titles, row, strict=True))) for row in rows]


def _administrative(link: Link) -> list[_Row]:
    rows = _read_list(link, "adminissue", method="searchAdminIssueSub", forward="adminissue_down")
    # The market always has dozens.
    if not rows:
        raise Malformed("sent no administrative stocks")
    return rows


def _alerts(link: Link, kind: str, today: dt.date) -> list[_Row]:
    """Fetches the alerts of one kind that have not ended by today. A caution lasts for its one day."""
    menu, download, order = ALERTS[kind]
    rows = _read_list(
        link,
        "investattentwarnrisky",
        method="investattentwarnriskySub",
        menuIndex=menu,
        forward=download,
        orderMode=order,
        orderStat="D",
        startDate=str(today - SPAN),
        endDate=str(today),
    )
    if kind == "caution":
        return [row for row in rows if row.since == today]
    return [row for row in rows if row.released is None or row.released > today]


def _designations(need: Need, link: Link) -> Iterator[Delivery]:
    """Yields today's whole list, or nothing."""
    today = link.now().date()
    lists = {"administrative": _administrative(link)} | {kind: _alerts(link, kind, today) for kind in ALERTS}
    # KIND has no list of liquidation trading, and its silence is no release.
    found = {key: since for key, since in previous_designations(link)[1].items() if key[1] == "liquidation"}
    for kind, rows in lists.items():
        # A spreadsheet's cell may have lost a code's leading zeros.
        found |= {(row.code.zfill(6), kind): row.since for row in rows if (row.since or today) <= today}
    listed = [{"date": today, "code": code, "kind": kind, "since": since} for (code, kind), since in found.items()]
    yield from deliver_rows("designations", listed)


VENDOR = Vendor(
    "kind",
    "https://kind.krx.co.kr",
    {"designations": _designations},
    probe=_administrative,
    calls_per_second=1,
    concurrency=1,
    best_effort=True,
)
