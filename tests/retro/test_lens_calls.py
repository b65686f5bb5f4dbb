"""Which of the briefs' calls a lens card counts, and how it words them."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.cycle import week_cutoff
from bokgi.lib.reports.retro.cases import case_text
from bokgi.lib.reports.retro.lenses import lens_blocks
from bokgi.lib.text.words import Words
from bokgi.retro.lenses import lens_cards
from bokgi_contracts.brief.results import Premise
from bokgi_contracts.core.phrases import Phrase
from tests.retro.support import FIRST, case, marked
from tests.support.markets import desk_at

TUESDAY = FIRST + DAY


def brief(run_id, day, *built_on, **calls):
    empty = {"scorecard": (), "other_marks": (), "premises": ()}
    return {day: SimpleNamespace(run_id=run_id, date=day, built_on=built_on, replayed=False, **empty | calls)}


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    """Tuesday has a signal that rose only at the open, an outlook and a premise, from the briefs named "1"."""
    desk = desk_at(tmp_path_factory.mktemp("home"))
    signal = replace(marked(TUESDAY, None), verdict="HIT", actual=0.03, at_open=0.05)
    outlook = replace(signal, role="outlook", source="ranker")
    premise = Premise(subject="SMH", lens="sector", direction="UP", refuted_at=-0.01, basis=Phrase(), actual=0.02)

    def of(evening=1, morning=1, close=1):
        marks = {"scorecard": (signal,), "other_marks": (outlook,)}
        made = outlook if close == 1 else replace(outlook, direction="DOWN")
        briefs = {
            "evening": brief(f"evening{evening}", FIRST),
            "morning": brief(f"morning{morning}", TUESDAY, "evening1", premises=(premise,)),
            "close": brief("close", FIRST, other_calls=(made,)) | brief("today", TUESDAY, "morning1", **marks),
        }
        found = lens_cards(desk, lambda name, *_: briefs[name], lambda *_: {}, [], TUESDAY, TUESDAY, week_cutoff(FIRST))
        return {card.lens: card for card in found if card.calls}

    return of


def test_the_headline_record_is_the_one_from_the_open(cards):
    card = cards()["L_signal"]
    assert (card.n, card.right, card.missed[0].actual) == (1, 0, pytest.approx(-0.02))
    assert card.baselines["from_the_close"].hits == 1
    assert (cards()["L_theme"].right, card.baselines["always_up"].right) == (0, 0)


def test_a_signal_is_counted_and_quoted_once(cards):
    page = str(list(lens_blocks(list(cards().values()), Words("en"))))
    assert set(cards()) == {"L_signal", "L_sector", "L_theme", "L_macro"}
    assert "3 of these 3 calls" in page
    assert page.count("Missed") == 2  # The signal and the outlook.


@pytest.mark.parametrize(
    ("edition", "dropped"), [("morning", {"L_signal", "L_sector"}), ("close", {"L_theme"}), ("evening", {"L_macro"})]
)
def test_the_calls_of_a_replaced_brief_are_not_scored(cards, edition, dropped):
    assert set(cards()) - set(cards(**{edition: 2})) == dropped


@pytest.mark.parametrize(
    ("source", "target", "ending"),
    [
        ("sector", "소캠", "소캠 강세 예상, 결과는 종목 평균 대비 +2.1%p"),
        ("global", "KOSDAQ", "코스닥 상승 예상, 결과는 +2.1%"),
        ("premise", "SMH", "강세 예상, 결과는 S&P 500 대비 +2.1%p"),
        ("premise", "GLD", "상승 예상, 결과는 +2.1%"),
        ("discover", "후성", "강세 예상, 결과는 코스피 대비 +2.1%p"),
        ("plan", "NVDA", "보유·매수 의견, 결과는 지수 대비 +2.1%p"),
    ],
)
def test_a_relative_move_says_against_what(source, target, ending):
    assert case_text(case(source=source, target=target, actual=0.021), Words("ko")).endswith(ending)
