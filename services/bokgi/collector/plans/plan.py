"""What a plan needs of the lake: a brief's data, and the holdings' own."""

from collections.abc import Sequence

from bokgi.collector.plans.brief import KINDS_READ, BriefPlan
from bokgi.lib.desk import Desk
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Run

OF_HOLDINGS = ("fund_bars", "dividends", "financials")


class EveningPlan(BriefPlan):
    def fetch(self, run: Run, desk: Desk) -> Sequence[Reason]:
        from bokgi.collector.plans.downloads import notes_on
        from bokgi.collector.sync.kinds import KINDS
        from bokgi.collector.sync.watched_stocks import sync_watched

        kinds = [kind for name, kind in KINDS.items() if name in (*KINDS_READ, *OF_HOLDINGS)]
        return tuple(notes_on(sync_watched(desk, kinds, None, ())))


PLAN = EveningPlan()
