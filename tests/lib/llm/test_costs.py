"""`costs`, `--estimate` and `--worth`."""

import datetime as dt

import pytest

from bokgi.lab.model_vs_rules import compare_model_with_rules
from bokgi.lib.clock import system_clock
from tests.lib.llm.helpers import CALL_USD, GANA, OTHER, THIRD, answer_of, ask, bokgi, case, printed, run
from tests.support.hand_made import T0, backdrop, day, kospi, market_tables, stock, themes
from tests.support.markets import desk_at
from tests.support.model_server import sound_answer
from tests.support.strategies import add_strategy

SIGNAL, LATE = day(-7), day(-3)
HOLD_FOUR = """
[universe]
size = 5
[gates.D1]
[gates.D3]
stock_rs_above = 0
[score]
terms = { stock_rs = 1.0 }
runner_up_margin = 99
[trade]
hold_sessions = 4
"""


def test_the_estimate_calls_nothing_and_foretells_the_run_and_the_bill(claude, home):
    assert "No model has been called" in printed("costs")
    estimate = answer_of("discover", T0, "--estimate")
    assert (claude.requests, desk_at(home).journal.run_counts()) == ([], {})
    assert estimate["usd"] == pytest.approx(
        sum(row["input_tokens"] * 2 + row["output_tokens"] * 10 for row in estimate["agents"]) / 1e6
    )
    result = answer_of("discover", T0)
    assert [row["cases"] for row in estimate["agents"] if row["calls"]] == [len(call.cases) for call in claude.asked]
    assert "about $0.00 in 0 calls" in printed("discover", T0, "--estimate")

    bill = answer_of("costs")
    assert bill["total"] == bill["today"] == bill["runs"][0]["spend"] == result["model"]["spend"]
    assert (bill["total"]["calls"], bill["total"]["input_tokens"], bill["total"]["usd"]) == (2, 2000, 0.0082)
    assert {agent: spend["usd"] for agent, spend in bill["runs"][0]["agents"].items()} == dict.fromkeys(
        ("D1", "D7"), CALL_USD
    )
    assert "모델 비용: 2회 호출, $0.0082" in printed("costs", "--lang", "ko")


def test_runs_are_listed_as_they_were_made_and_from_leaves_out_earlier_days(claude, home):
    now = system_clock()
    for run_id, days_ago in (("z", 9), ("a", 0)):
        ask(desk_at(home, clock=lambda ago=days_ago: now - dt.timedelta(ago)), cases=[case(n=days_ago)], run_id=run_id)
    bill = answer_of("costs")
    assert ([item["run_id"] for item in bill["runs"]], bill["total"]["calls"]) == (["z", "a"], 2)
    assert answer_of("costs", "--from", (now - dt.timedelta(3)).date())["total"]["calls"] == 1


def test_options_that_make_no_sense_together_are_refused(home):
    assert "The rules cost nothing" in bokgi("discover", T0, "--estimate", "--judge", "rules", exits=2).stderr
    assert "Leave out --from" in bokgi("costs", "--worth", "--from", T0, exits=2).stderr
    assert "No run has been judged" in printed("costs", "--worth")


def departing(shown):
    """Drops 000030 at D3, takes the runner-up at D7 and sells what is held, whatever the day."""
    if "candidates" in shown:
        return sound_answer(shown, picks=[OTHER])
    if "alpha" in shown:
        return sound_answer(shown, verdict="EXIT")
    return sound_answer(shown, **{"verdict": "NEUTRAL"} if shown["id"] == THIRD else {})


def test_worth_scores_each_departure_by_its_outcome(claude, desk_with, monkeypatch):
    # The entry is at the open of day -6 and the exit at that of day -2. KOSPI gains 2% between them,
    # the rules' pick 10%, Claude's 5%, and the stock that Claude dropped 1%.
    def path(code, entry, leave):
        return stock(code, [1000] * 62 + [entry] * 5 + [leave] * 3)

    stocks = [path(GANA, 1200, 1320), path(OTHER, 1100, 1155), path(THIRD, 1100, 1111)]
    tables = market_tables(*stocks, macro=backdrop(), themes=themes({"Kites": [GANA, OTHER, THIRD]}, day(-20)))
    desk = desk_with(tables | {"indices": kospi([2000] * 67 + [2040] * 3)})
    mine = add_strategy(desk, text=HOLD_FOUR)
    claude.answer = departing
    run(desk, SIGNAL, strategy=mine, judge="llm")
    run(desk, LATE, strategy=mine, judge="llm")
    # Asking again until the answer looks right changes the bill, and not the score.
    claude.answer = sound_answer
    run(desk, SIGNAL, strategy=mine, judge="llm", fresh=True)

    found = compare_model_with_rules(desk_at(desk.settings.home, model_knowledge_cutoff=SIGNAL))
    remembered, later = ({row.agent: row for row in side.agents} for side in (found.before_cutoff, found.after_cutoff))

    def tally(row):
        return row.compared, row.differed, row.pending, row.untradable, row.model_right, row.rules_right, row.gain.n

    assert tally(remembered["D1"]) == (1, 0, 0, 0, 0, 0, 0)
    assert (tally(remembered["D3"]), remembered["D3"].gain.mean) == ((3, 1, 0, 0, 1, 0, 1), pytest.approx(0.01))
    assert (tally(remembered["D7"]), remembered["D7"].gain.mean) == ((1, 1, 0, 0, 0, 1, 1), pytest.approx(-0.05))
    assert tally(later["D7"]) == (1, 1, 1, 0, 0, 0, 0)
    # Sold at the open of day -2, which is when the book would have sold it anyway.
    assert tally(later["D8"]) == (1, 1, 0, 1, 0, 0, 0)
    assert (found.before_cutoff.usd, found.after_cutoff.usd) == pytest.approx((6 * CALL_USD, 4 * CALL_USD))

    monkeypatch.setenv("BOKGI_HOME", str(desk.settings.home))
    page = printed("costs", "--worth")
    assert "it may remember them" in page
    assert "Dates after" not in page


def test_worth_scores_a_stopped_day_by_kospi_and_an_early_exit_by_the_days_left(claude, desk_with):
    # From the open of day -4: the stock loses 10% and KOSPI 5% by day -2, and KOSPI 8% by day 0.
    prices = stock(GANA, [1000] * 62 + [1200] * 5 + [1080] * 3)
    desk = desk_with(market_tables(prices, macro=backdrop()) | {"indices": kospi([2000] * 67 + [1900, 1900, 1840])})
    mine = add_strategy(desk, text=HOLD_FOUR)
    run(desk, SIGNAL, strategy=mine, judge="rules")
    claude.answer = lambda shown: sound_answer(shown, verdict="EXIT" if "alpha" in shown else "NEGATIVE")
    run(desk, day(-5), strategy=mine)
    gains = {row.agent: (row.model_right, row.gain.mean) for row in compare_model_with_rules(desk).before_cutoff.agents}
    assert gains == {"D1": (1, pytest.approx(0.08)), "D8": (1, pytest.approx(0.05))}
