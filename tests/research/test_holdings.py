"""A study of a stock that the user holds."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from bokgi.lib.records.account.entries import append_entries
from bokgi_contracts.account.book import Fill, StopSet
from tests.research.market import BARE_FUND, DAY, GANA, LOSER, ago, prices
from tests.research.support import calls_of, page, study

BOUGHT = ago(10)


def buy(desk, code=GANA, date=BOUGHT, *, book="real", stop=None):
    terms = {"shares": Decimal(10), "price": Decimal(40_000), "cash": Decimal(-400_000), "stop": stop and Decimal(stop)}
    fill = Fill(id=f"{code}/{date}", date=date, code=code, name=code, currency="KRW", side="buy", **terms)
    append_entries(desk.journal, book, lambda present: [fill])


def test_only_the_real_position_of_that_date_is_an_input(desk):
    unheld = study(desk)
    buy(desk, LOSER)
    buy(desk, book="paper")
    buy(desk, date=ago(-3))
    assert (study(desk).run_id, unheld.decision.holding, unheld.decision.action) == (unheld.run_id, None, None)

    buy(desk, stop=30_000)
    held = study(desk, report=True)
    assert replace(held.decision, holding=None, action=None, holding_advice=None) == unheld.decision
    assert (held.decision.action, held.decision.holding.shares) == ("keep", 10)
    assert held.decision.holding.unrealised_return == pytest.approx(prices(GANA)[-1] / 40_000 - 1, abs=0.003)
    assert "Held since 2026-02-10, at an average cost of 40,000 won. Your stop is 30,000 won." in page(held)
    assert "consider raising it" in page(held)
    assert all(text in page(held, "ko.md") for text in ("10주", "평균 단가는 40,000원"))

    append_entries(
        desk.journal, "real", lambda present: [StopSet(id="stop", date=DAY, code=GANA, stop=Decimal(99_000))]
    )
    result = study(desk, report=True)
    stopped = result.decision
    assert page(result).partition("\n")[0].endswith("exit (you hold it)")
    assert page(result).index("who does not hold it") < page(result).index("Entry")
    assert (stopped.rating, stopped.action) == (unheld.decision.rating, "exit")
    assert "reached your stop of 99,000 on 2026-02-20" in stopped.holding_advice


def test_claude_decides_knowing_the_position_and_the_analysts_do_not(claude, desk):
    buy(desk, stop=30_000)
    assert study(desk, team="panel").decision.action == "keep"
    [chair], [analyst] = calls_of(claude, "chair"), calls_of(claude, "technical")
    assert [chair.cases[0][f"holding.{name}"] for name in ("average_cost", "stop")] == [40_000, 30_000]
    assert "holding" not in analyst.cases[0]


def test_a_holding_without_any_price_has_no_return(desk):
    buy(desk, BARE_FUND)
    result = study(desk, BARE_FUND, report=True)
    assert (result.decision.holding.unrealised_return, "would return" in page(result)) == (None, False)
