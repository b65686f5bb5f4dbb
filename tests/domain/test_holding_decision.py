"""The order in which a holding's facts decide, and the way back under the limits."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import NODEFAULT
from msgspec.structs import fields, replace

from bokgi.domain.holding_decision import Ruling, ThesisCheck, decide
from bokgi.domain.limits import TOLERANCE, Caps, Stake, way_back
from bokgi_contracts.account.book import Filing, Held, TeamRating
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation
from bokgi_contracts.core.phrases import Phrase

DAY = dt.date(2026, 6, 23)
BOUGHT = dt.date(2026, 6, 1)
HELD = replace(
    Held(**{field.name: None for field in fields(Held) if field.default is NODEFAULT}),
    shares=Decimal(9),
    opened=BOUGHT,
    close=Decimal(100),
)
OVER = Ruling("trim", "limit", Phrase(), Decimal(2))
CAPS = Caps(Decimal("0.1"), Decimal("0.25"), Decimal("0.06"))


@dataclass
class Facts:
    held: Held = HELD
    next_session: dt.date = DAY
    over_limit: Ruling | None = None
    by_strategy: Ruling | None = None
    was_just_traded: bool = False
    trimmed_on: dt.date | None = None
    thesis_says: str | None = "keep"
    teams: tuple = ("HOLD", "HOLD")
    room: Decimal | Reason = Decimal(3)

    @property
    def thesis(self):
        return ThesisCheck(self.thesis_says, Phrase())

    @property
    def ratings(self):
        return [TeamRating("team", rating) for rating in self.teams]

    @property
    def purchase(self):
        return self.room


def holding(**changes):
    return replace(HELD, **changes)


def designated(kind, since):
    return holding(designations=(Designation(kind=kind, since=since, as_of=DAY),))


BUY = ("BUY", "OVERWEIGHT")
STOPPED = holding(stop_hit_on=DAY, stop_hit_level=Decimal(101))


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (Facts(STOPPED, teams=BUY, over_limit=OVER), ("exit", "stop", 9)),
        (Facts(replace(STOPPED, halted=True)), ("exit", "stop", 9)),
        (Facts(holding(exit_date=DAY), teams=BUY), ("exit", "exit_date", 9)),
        (Facts(holding(target=Decimal(100))), ("exit", "target", 9)),
        (Facts(holding(target=Decimal(101))), ("keep", "thesis", 0)),
        (Facts(holding(filings=(Filing(date=DAY, type="distress", title="x"),)), teams=BUY), ("exit", "distress", 9)),
        (Facts(designated("administrative", DAY)), ("exit", "distress", 9)),
        (Facts(designated("administrative", dt.date(2025, 1, 2))), ("keep", "thesis", 0)),
        (Facts(designated("liquidation", dt.date(2025, 1, 2))), ("exit", "distress", 9)),
        (Facts(holding(halted=True), thesis_says="exit", over_limit=OVER), ("keep", "no_trading", 0)),
        (Facts(over_limit=OVER, teams=BUY), ("trim", "limit", 2)),
        (Facts(over_limit=OVER, thesis_says="exit"), ("exit", "thesis", 9)),
        (Facts(thesis_says="trim", teams=BUY), ("trim", "thesis", 5)),
        (Facts(thesis_says="trim", trimmed_on=BOUGHT), ("keep", "thesis", 0)),
        (Facts(holding(shares=Decimal(1)), thesis_says="trim"), ("keep", "thesis", 0)),
        (Facts(holding(portfolio_shares=Decimal(5)), thesis_says="exit"), ("trim", "thesis", 4)),
        (Facts(thesis_says=None, teams=BUY), ("keep", "no_data", 0)),
        (Facts(teams=BUY), ("add", "opinions", 3)),
        (Facts(teams=BUY, room=Reason("gate.position")), ("keep", "opinions", 0)),
        (Facts(teams=("BUY", "SELL")), ("keep", "thesis", 0)),
        (Facts(teams=("BUY", "NO_TRADE")), ("keep", "thesis", 0)),
        (Facts(teams=("SELL", "SELL")), ("trim", "opinions", 5)),
        (Facts(teams=("SELL", "SELL"), was_just_traded=True), ("keep", "opinions", 0)),
        (Facts(holding(horizon="long"), teams=("SELL", "SELL")), ("keep", "opinions", 0)),
    ],
)
def test_the_first_fact_that_calls_for_a_trade_decides(facts, expected):
    ruling = decide(facts)
    assert (ruling.action, ruling.basis, ruling.shares) == expected


def stake(code, weight, risk="0", group=None, shares=1_000):
    return Stake(code, Decimal(shares), Decimal(weight), Decimal(risk), group)


def test_a_small_rise_past_a_cap_is_left_alone_and_a_clear_breach_brings_all_back():
    assert way_back([stake("a", "0.115")], CAPS) == {}
    cuts = way_back([stake("a", "0.11"), stake("b", "0.2"), stake("c", "0.09")], CAPS)
    assert {code: (cut.shares, cut.reason.key) for code, cut in cuts.items()} == {
        "a": (100, "decide.over_position"),
        "b": (505, "decide.over_position"),
    }


PERCENT = st.integers(1, 30).map(lambda percent: Decimal(percent) / 100)


@given(st.lists(st.tuples(PERCENT, PERCENT, st.sampled_from(["x", "y", None])), min_size=1, max_size=8))
def test_after_the_way_back_no_cap_is_broken(drawn):
    stakes = [stake(str(n), weight, weight * fall, group, 10**6) for n, (weight, fall, group) in enumerate(drawn)]
    cuts = way_back(stakes, CAPS)
    kept = {one.code: 1 - cuts[one.code].shares / one.shares if one.code in cuts else 1 for one in stakes}
    slack = 1 if cuts else TOLERANCE
    assert max(one.weight * kept[one.code] for one in stakes) <= CAPS.position * slack
    assert sum(one.risk * kept[one.code] for one in stakes) <= CAPS.heat * slack
    for group in "xy":
        assert sum(one.weight * kept[one.code] for one in stakes if one.group == group) <= CAPS.group * slack
