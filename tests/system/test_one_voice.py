"""Over a replayed month, no two outputs of one day give a holding different actions."""

from collections import defaultdict
from decimal import Decimal

import pytest

from bokgi.app.reviews import Reviewer
from bokgi.app.submit import submit
from bokgi.trader.entries import Trade, record_trade, record_transfer
from bokgi.trader.proposals import Proposer
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanTrigger
from bokgi_contracts.study.events import ResearchTrigger
from tests.briefing.support import world
from tests.support.hand_made import day
from tests.support.markets import desk_at, load
from tests.support.runs import Clock
from tests.trader.market import evening

SESSIONS = 21
TEAMS = ("quick", "panel", "debate")


def buy_some(desk, bars):
    """Six stocks: two with a stop close by, and one far over its cap."""
    record_transfer(Decimal(10**8), "KRW", day(-SESSIONS), desk)
    closes = bars.filter(date=day(-SESSIONS)).sort("code").head(6)
    for number, (code, close) in enumerate(closes.select("code", "close").rows()):
        shares = Decimal((2 * 10**7 if number == 2 else 10**6) // close + 2)
        stop = Decimal(int(close * 0.97)) if number < 2 else None
        record_trade(Trade(code, code, "KRW", "buy", shares, Decimal(close), day(-SESSIONS), stop, force=True), desk)


@pytest.mark.slow
def test_no_two_outputs_of_a_day_give_a_holding_different_actions(tmp_path):
    clock = Clock()
    clock.now = evening(day(-SESSIONS))
    tables = world()
    desk = load(desk_at(tmp_path, clock), tables)
    buy_some(desk, tables["bars"])
    seen = set()
    for number in range(SESSIONS):
        date = day(number + 1 - SESSIONS)
        clock.now = evening(date)
        said = defaultdict(dict)
        some_codes = list(Proposer(desk).advisor.facts)[number % 3 :: 3]
        # The studies come first on some days and last on others, as no output may depend on which ran before it.
        studies = [ResearchTrigger(stock=code, date=date, team=TEAMS[number % 3]) for code in some_codes]
        studied = [submit(study, desk) for study in studies] if number % 2 else []
        discovery = submit(Trigger(date=date), desk)
        plan = submit(PlanTrigger(date=date), desk)
        brief = submit(BriefTrigger(edition="evening", date=date), desk)
        for study in studied or [submit(study, desk) for study in studies]:
            said[study.instrument.code]["study"] = study.decision.action
        for review in Reviewer(desk, "review", date).reviews(None):
            said[review.code]["review"] = review.action
        reports = {"plan": plan, "evening": brief, "D8": discovery.verdicts.D8}
        for name, report in reports.items():
            for held in report.holdings:
                said[held.code][name] = held.action
        tickets = {order.ticket.code: order.ticket for order in Proposer(desk).plan()}
        for held in plan.holdings:
            assert len(said[held.code]) == 4 + (held.code in some_codes)
            assert set(said[held.code].values()) - {None} == {held.action}, (date, said[held.code])
            ticket = tickets.get(held.code)
            side = {"keep": None, "add": "buy"}.get(held.action, "sell")
            assert (ticket and ticket.side, ticket.shares if ticket else 0) == (side, held.size)
            seen.add(held.action)
    assert seen >= {"keep", "trim", "exit"}
