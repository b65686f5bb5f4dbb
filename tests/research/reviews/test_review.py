from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from polars import col

from bokgi.app.studies import study_trigger
from bokgi.app.submit import run_here, submit
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.drift import change_of, review_of
from bokgi.lib.analysis.notebook import stance_of
from bokgi.lib.analysis.thesis import Origin
from bokgi.lib.records.account.entries import append_entries
from bokgi.lib.records.account.statement import open_account
from bokgi_contracts.account.book import Filing, Fill, Ticket
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.study.reviews import Reading, Thesis
from tests.research.reviews.market import BOUGHT, FALLER, HALTED, RISER, buy, keys, postmortem, review, tables, trade
from tests.support.hand_made import T0, backdrop, day, market_tables, stock, themes


def reading(score):
    return Reading() if score is None else Reading(stance=stance_of(score), score=score)


def study(desk, code, date):
    return submit(study_trigger(code, date=date, team="panel", judge="rules", report=False), desk)


@pytest.mark.parametrize(
    ("then", "now", "change"),
    [
        (70, 61, "same"),
        (70, 60, "weaker"),
        (58, 57, "same"),
        (60, 55, "weaker"),
        (58, 42, "reversed"),
        (50, 20, "weaker"),
        (30, 80, "same"),
        (70, None, "unknown"),
    ],
)
def test_how_a_view_has_changed(then, now, change):
    assert change_of(reading(then), reading(now)) == change


def test_the_action_follows_the_views_and_a_worse_score_never_softens_it(desk):
    buy(desk, RISER)
    [held] = open_account(desk, "real").statement(T0).holdings
    thesis = Thesis(source="reconstructed", date=BOUGHT, text=phrase("thesis.gates"), views_reconstructed=True)

    def action(then, now, held=held):
        before, after = ({str(n): reading(score) for n, score in enumerate(scores)} for scores in (then, now))
        return review_of(held, T0, Origin(thesis, before), after, []).action

    assert action([70, 70, 70], [70, 70, 55]) == "keep"
    assert action([70, 70, 70], [70, 55, 55]) == action([70, 70, 70], [70, 70, 30]) == "trim"
    assert action([70, 70, 70], [70, 30, 30]) == action([70, 50, 50], [30, 50, 50]) == "exit"
    assert action([70, 70, 70], [70, None, None]) is action([], []) is None
    assert action([70], [70], replace(held, filings=(Filing(date=T0, type="dilution", title="유상증자"),))) == "trim"

    @given(st.lists(st.tuples(*[st.integers(0, 100)] * 3), min_size=1, max_size=7))
    def never_softens(views):
        then = [view[0] for view in views]
        better, worse = (action(then, [pick(view[1:]) for view in views]) for pick in (max, min))
        assert ["keep", "trim", "exit"].index(better) <= ["keep", "trim", "exit"].index(worse)

    never_softens()


def test_without_a_record_the_thesis_is_reconstructed_each_time(desk, bokgi):
    buy(desk, RISER)
    buy(desk, FALLER)
    assert "Reconstructed." in bokgi("review", "가나전자", "--date", T0)
    riser, faller = bokgi("review", "--date", T0, "--json")["reviews"]
    assert (riser["thesis"]["source"], riser["thesis"]["date"]) == ("reconstructed", str(day(-31)))
    assert [found["views"][0]["change"] for found in (riser, faller)] == ["same", "reversed"]
    assert riser["action"] == "keep"
    assert faller["action"] in ("trim", "exit")


def test_the_study_before_the_purchase_is_the_thesis_and_no_later_one(desk):
    before = study(desk, RISER, day(-33))
    study(desk, RISER, BOUGHT)
    buy(desk, RISER)
    found = review(desk)
    assert (found.thesis.source, found.thesis.run_id) == ("study", before.run_id)
    assert {view.view: view.then.score for view in found.views} == {
        report.analyst: report.score for report in before.analysts if report.stance
    }


def test_the_study_that_a_ticket_names_outranks_a_later_one(desk):
    named, _ = study(desk, RISER, day(-32)), study(desk, RISER, day(-31))
    terms = {"code": RISER, "name": "가나전자", "currency": "KRW", "side": "buy", "shares": Decimal(1)}
    price, plan = Decimal(15_000), {"source": named.run_id, "exit_date": day(-10)}
    ticket = Ticket(id="R1", date=day(-31), session=BOUGHT, limit=price, amount=price, **terms, **plan)
    fill = Fill(id="R1/1", date=BOUGHT, price=price, cash=-price, order_id="R1", **terms)
    append_entries(desk.journal, "real", lambda present: [ticket, fill])
    trade(desk, "sell", RISER, 16_500, T0, shares=1)
    found = postmortem(desk)
    assert (found.thesis.run_id, keys(found.plan[1].text)) == (named.run_id, ["conduct.late"])


def test_a_pick_is_held_against_its_gates_and_gives_a_purchase_by_hand_no_exit_date(desk_with):
    stocks = [
        stock("000010", [1000] * 67 + [1040, 1080, 1120, 1120] + [900] * 21),
        *(stock(code, [1000] * 92) for code in ("000020", "000030")),
    ]
    members = themes({"Kites": ["000010", "000020", "000030"]}, day(-30))
    desk = desk_with(market_tables(*stocks, themes=members, macro=backdrop(count=160)))
    assert run_here(Trigger(date=day(-22)), desk).selected.code == "000010"
    trade(desk, "buy", "000010", 1120, day(-21))
    found = review(desk, day(-10))
    assert (found.thesis.source, found.thesis.strategy) == ("pick", "v6")
    assert {view.view: view.change for view in found.views} == {"D1": "same", "D3": "reversed", "D4": "reversed"}
    assert (found.action, found.plan_says_exit) == ("exit", False)
    later = review(desk, day(-1))
    assert (later.thesis.exit_date, later.plan_says_exit) == (None, False)
    trade(desk, "sell", "000010", 900, day(-10))
    assert [(check.name, check.kept) for check in postmortem(desk).plan] == [("stop", None)]


def test_a_stop_that_was_reached_means_exit(desk):
    buy(desk, FALLER, stop=14_700)
    found = review(desk, day(-28))
    assert (found.action, keys(found.rationale)) == ("exit", ["decide.stop"])


def test_missing_prices_and_a_halt_give_no_verdict(desk, bokgi):
    buy(desk, HALTED)
    [found] = bokgi("review", "--json", exits=1)["reviews"]
    assert (found["action"], {view["change"] for view in found["views"]}) == (None, {"unknown"})
    assert "bokgi sync" in found["rationale"]
    assert "cannot tell - It is halted" in bokgi("review", "--date", day(-5), exits=1)


def test_later_data_changes_no_review(desk, desk_with):
    date = day(-15)
    known = {name: rows.filter(col("date") <= date) if "date" in rows else rows for name, rows in tables().items()}
    early = desk_with(known)
    buy(desk, FALLER)
    buy(early, FALLER)
    assert review(desk, date) == review(early, date)


def test_nothing_to_review_is_said_so(bokgi):
    assert "Nothing is held" in bokgi("review")
    assert "No trade has been closed" in bokgi("postmortem")
    assert "가나전자 was not held" in bokgi("review", RISER, exits=2)
    assert "No trade in 가나전자" in bokgi("postmortem", RISER, exits=2)
    assert "needs ANTHROPIC_API_KEY" in bokgi("review", "--judge", "llm", exits=2)
