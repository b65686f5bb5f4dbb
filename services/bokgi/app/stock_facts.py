"""One Korean stock's figures and bars, as they were known on an evening."""

import datetime as dt
from typing import Any

from msgspec import Struct

from bokgi.app.frames import bars_frame, korean_codes
from bokgi.app.status import is_demo
from bokgi.app.stocks import HEADLINES, NEWS_DAYS
from bokgi.domain.errors import BokgiError
from bokgi.domain.formulas.evaluation import Population
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.parser import parse_formula
from bokgi.lab.scan import Figure
from bokgi.lab.span import Span
from bokgi.lib.desk import Desk
from bokgi.lib.market.guards import flags_of
from bokgi.lib.market.stock_data import RESULTS, StockData
from bokgi_contracts.core.flags import Flagged
from bokgi_contracts.core.news import NewsItem

QUARTER_DAYS = 3 * 365
QUARTERS = 8
FILING_DAYS = 90
FILINGS = 20
LATEST_BARS = 60
Row = dict[str, Any]


class StockFacts(Flagged, frozen=True, kw_only=True):
    """What `bokgi facts --json` prints. `figures` has each field of formulas, null where the stock lacks it."""

    date: dt.date
    code: str
    name: str
    demo: bool
    figures: dict[str, Figure]
    quarters: list[Row]
    """Single quarters' results in won, oldest first."""
    filings: list[Row]
    headlines: list[NewsItem]


class StockBars(Struct, frozen=True, kw_only=True):
    """What `bokgi bars --json` prints. The bars are oldest first."""

    code: str
    name: str
    demo: bool
    adjusted: bool
    bars: list[Row]


def stock_facts(desk: Desk, stock: str, day: dt.date | None) -> StockFacts:
    """Returns the stock's figures, results, filings and headlines on `day`, by default the lake's latest session."""
    [code] = korean_codes(desk, [stock])
    market = Span(desk).market_on(day)
    formulas = {f"figure {name}": parse_formula(name, None) for name in FIELDS}
    panel = market.panel(list(formulas.values()))
    rows = panel.table(Population(f"stock {code}", panel.bars["code"] == code), **formulas)
    if rows.is_empty():
        raise BokgiError("scan.no_bar_on", stock=stock, date=market.last)
    data = StockData(market.snapshot, code, korean=True)
    return StockFacts(
        **flags_of(market.snapshot, market.last, [code])[code].flags(),
        date=market.last,
        code=code,
        name=market.names.get(code, code),
        demo=market.snapshot.manifest.demo,
        figures=dict(zip(FIELDS, rows.select(*formulas).row(0), strict=True)),
        quarters=data.quarters(QUARTER_DAYS).tail(QUARTERS).select("period_end", "basis", *RESULTS).to_dicts(),
        filings=data.filings(FILING_DAYS).head(FILINGS).drop("text").to_dicts(),
        headlines=data.articles(NEWS_DAYS).used[:HEADLINES],
    )


def stock_bars(desk: Desk, stock: str, first: dt.date | None, last: dt.date | None, *, adjusted: bool) -> StockBars:
    """Returns the stock's daily bars as they were known on the evening of `last`. Without `first`, the latest few."""
    [code] = korean_codes(desk, [stock])
    bars = bars_frame(desk, [code], first, last, adjusted=adjusted)
    if bars.is_empty():
        raise BokgiError("scan.no_bars", codes=code)
    shown = bars if first else bars.tail(LATEST_BARS)
    return StockBars(
        code=code,
        name=bars["name"][-1] or code,
        demo=is_demo(desk),
        adjusted=adjusted,
        bars=shown.drop("code", "name", "market").to_dicts(),
    )
