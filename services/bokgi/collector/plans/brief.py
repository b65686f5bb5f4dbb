"""What a brief needs of the lake."""

import datetime as dt
from collections.abc import Sequence

from bokgi.collector.ledger import read_ledger
from bokgi.collector.plans.data_plan import DataPlan
from bokgi.domain.cycle import US
from bokgi.lib.desk import Desk
from bokgi.lib.records.run_inputs import BriefInputs
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Run

KINDS_READ = (
    "listing",
    "bars",
    "indices",
    "macro",
    "us_bars",
    "themes",
    "designations",
    "disclosures",
    "market_flows",
    "macro_news",
    "us_options",
    "news",
    "flows",
)
# After this, whatever was public at the brief's hour has had time to arrive.
SETTLED = dt.timedelta(days=1)
# The intraday brief follows a signal's first members, and the market's largest stocks.
WATCHED_MEMBERS = 5
WATCHED_LARGEST = 15


class BriefPlan(DataPlan):
    def is_covered(self, run: Run, desk: Desk) -> bool:
        snapshot = desk.lake.snapshot(run.as_of)
        moment = min(run.as_of, desk.clock())
        if snapshot.latest_day("bars") != desk.calendar().finished_session(None, moment):
            return False
        # A home that has only ever been given files is not taken online for a day that they reach.
        if not read_ledger(desk.lake):
            return True
        night = US.finished_session(None, moment)
        sectors = snapshot.scan("us_bars", night, night).filter(symbol="SMH").head(1).collect()
        return desk.clock() - run.as_of > SETTLED and sectors.height > 0

    def fetch(self, run: Run, desk: Desk) -> Sequence[Reason]:
        from bokgi.collector.plans.downloads import notes_on, sync_half_hours
        from bokgi.collector.sync.kinds import KINDS
        from bokgi.collector.sync.watched_stocks import sync_watched

        notes = tuple(notes_on(sync_watched(desk, [KINDS[name] for name in KINDS_READ], None, ())))
        if run.strategy == "intraday":
            notes += sync_half_hours(run.date, _intraday_stocks(run, desk), desk)
        return notes


def _intraday_stocks(run: Run, desk: Desk) -> tuple[str, ...]:
    """Returns the codes whose half-hour bars the intraday brief reads."""
    from bokgi.lib.records.account.statement import holdings_at

    snapshot = desk.lake.snapshot(run.as_of)
    previous = desk.calendar().shift(run.date, -1)
    listed = snapshot.scan("bars", previous, previous).select("code", "market_cap").collect()
    largest = listed.top_k(WATCHED_LARGEST, by="market_cap")["code"]
    inputs = BriefInputs(run, desk)
    morning = inputs.earlier_brief("morning")
    signals = morning.signals if morning else ()
    members = (code for signal in signals for code in signal.members[:WATCHED_MEMBERS])
    held = (
        held.code for held in holdings_at(desk, inputs.account_entries, snapshot, run.date) if held.currency == "KRW"
    )
    watched = set(listed["code"]) & set(inputs.watchlist)
    return tuple(sorted({*held, *watched, *members, *largest}))


PLAN = BriefPlan()
