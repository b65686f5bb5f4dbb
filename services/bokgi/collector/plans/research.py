"""What one stock's study needs of the lake."""

from collections.abc import Sequence

from bokgi.collector.ledger import read_ledger
from bokgi.collector.plans.data_plan import DataPlan
from bokgi.domain.calendar import DAY, SEOUL
from bokgi.lib.desk import Desk
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.order import order_of

KOREAN_KINDS = (
    "fund_bars",
    "flows",
    "short_sales",
    "news",
    "filing_texts",
    "insiders",
    "dividends",
    "actions",
    "macro_news",
)
US_KINDS = (
    "macro",
    "us_bars",
    "us_news",
    "us_filings",
    "us_insiders",
    "us_financials",
    "us_fundamentals",
    "us_dividends",
    "social",
    "macro_news",
)
US_HISTORY = 2 * 365 * DAY


class StudyPlan(DataPlan):
    def is_covered(self, run: Run, desk: Desk) -> bool:
        return not order_of(run).fetch or _files_cover(run, desk)

    def fetch(self, run: Run, desk: Desk) -> Sequence[Reason]:
        from bokgi.collector.plans.downloads import notes_on, sync_date
        from bokgi.collector.sync.kinds import KINDS, Scope
        from bokgi.collector.sync.runner import Sync

        listing = order_of(run).listing
        is_korean = listing.country == "KR"
        last = min(run.as_of, desk.clock()).astimezone(SEOUL).date()
        scope = Scope(run.date - US_HISTORY, last, desk.calendar().shift(last + DAY, -1), (listing.code,))
        market_notes = sync_date(run.date, desk) if is_korean else ()
        kinds = [KINDS[name] for name in (KOREAN_KINDS if is_korean else US_KINDS)]
        return (*market_notes, *notes_on(Sync(desk, scope, kinds).run()))


def _files_cover(run: Run, desk: Desk) -> bool:
    """Returns whether the home has only ever been given files, and they have the stock's bars for the day."""
    listing = order_of(run).listing
    snapshot = desk.lake.snapshot(run.as_of)
    if listing.country == "KR":
        bars = snapshot.scan("bars", run.date, run.date)
        if listing.kind in ("etf", "etn"):
            bars = snapshot.scan("stock_bars", run.date, run.date).filter(code=listing.code)
    else:
        bars = snapshot.scan("us_bars", run.date, run.date).filter(symbol=listing.code)
    return not read_ledger(desk.lake) and bars.head(1).collect().height > 0


PLAN = StudyPlan()
