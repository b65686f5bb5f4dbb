"""How reports become a rating, and what each setting changes."""

import re

import pytest

from bokgi.domain.errors import BadInput
from bokgi.lib.analysis import tally
from bokgi.lib.analysis.notebook import stance_of
from bokgi_contracts.study.results import AnalystReport, Team
from tests.research.market import BANK, DAY, GANA, LOSER, ago, between, table
from tests.research.support import bokgi, content, page, report_of, study, with_settings
from tests.support.markets import load

QUICK = {"fundamental": 50, "technical": 30, "news": 20}
PANEL = dict.fromkeys(("technical", "macro", "flow", "risk"), 25)


def counted(weights, vote, scores):
    team = Team(analysts=weights, vote=vote)
    reports = [
        AnalystReport(analyst=name, status="abstained")
        if score is None
        else AnalystReport(analyst=name, status="reported", score=score, stance=stance_of(score))
        for name, score in zip(weights, scores, strict=True)
    ]
    count = tally.count(reports, team)
    return count, "NO_TRADE" if any(tally.no_quorum(reports, count, team)) else tally.vote(reports, count, team)[0]


@pytest.mark.parametrize(
    ("scores", "score", "weighted", "unanimous"),
    [
        ((80, 60, 60), 70, "BUY", "BUY"),
        ((80, 60, 30), 64, "OVERWEIGHT", "HOLD"),
        ((50, 60, 45), 52, "HOLD", "HOLD"),
        ((40, 40, 50), 42, "UNDERWEIGHT", "HOLD"),
        ((30, 30, 30), 30, "SELL", "SELL"),
        # Counted as a neutral 50, the absent one would make this 66.
        ((70, 70, None), 70, "BUY", "BUY"),
        ((None, 80, 60), 72, "BUY", "BUY"),
        ((None, 90, None), None, "NO_TRADE", "NO_TRADE"),
        ((None, None, None), None, "NO_TRADE", "NO_TRADE"),
    ],
)
def test_weighted_and_unanimous_votes(scores, score, weighted, unanimous):
    count, rating = counted(QUICK, "weighted", scores)
    assert (count.score, rating, counted(QUICK, "unanimous", scores)[1]) == (score, weighted, unanimous)


@pytest.mark.parametrize(
    ("scores", "outcome", "rating", "clashes"),
    [
        ((70, 70, 70, 60), "Pass", "BUY", 0),
        ((70, 70, None, 50), "Pass", "OVERWEIGHT", 0),
        ((99, 99, 99, 40), "Gray Zone", "HOLD", 1),
        ((70, 50, 50, 50), "Gray Zone", "HOLD", 0),
        ((30, 30, 50, 50), "Fail", "UNDERWEIGHT", 0),
        ((30, 30, 30, 30), "Fail", "SELL", 0),
        ((99, 99, 99, 20), "Fail", "UNDERWEIGHT", 1),
        ((70, None, None, None), None, "NO_TRADE", 0),
    ],
)
def test_a_panel_is_counted_and_never_averaged(scores, outcome, rating, clashes):
    count, rated = counted(PANEL, "panel", scores)
    assert (count.panel, rated, len(count.disagreements), count.score) == (outcome, rating, clashes, None)


def test_an_abstainers_weight_goes_to_the_others(desk):
    result = study(desk, BANK, report=True)
    assert "News. This rests on 80% of the team's weight." in page(result)
    assert (report_of(result, "news").status, report_of(result, "news").score) == ("abstained", None)
    assert (result.tally.weight_present, result.tally.weights) == (0.8, {"fundamental": 0.625, "technical": 0.375})


def test_with_under_half_the_weight_there_is_no_trade_and_no_debate(desk):
    result = study(desk, "BARE")
    assert (result.decision.rating, result.decision.size, result.tally.score) == ("NO_TRADE", 0, None)
    assert "only 30% of the team's weight" in result.decision.rationale
    assert study(with_settings(desk, research_weights="news=11"), "BARE", "debate").turns == ()


@pytest.mark.parametrize("team", ["quick", "panel", "debate"])
def test_every_team_ends_in_the_one_decision_schema(desk, team):
    printed = bokgi("research", "가나전자", "--date", DAY, "--team", team, "--json")
    decision = printed["decision"]
    assert decision["rating"] in ("BUY", "OVERWEIGHT")
    fields = ("confidence", "time_horizon", "entry_logic", "exit_logic", "position_sizing", "risk_limits")
    assert all(decision[name] for name in (*fields, "catalysts", "invalidators"))
    assert (printed["instrument"]["primary_symbol"], printed["instrument"]["currency"]) == ("000010.KS", "KRW")
    assert len(printed["analysts"]) == {"quick": 3, "panel": 4, "debate": 7}[team]


def test_a_sell_keeps_nothing_and_so_has_no_stop(desk):
    decision = study(desk, LOSER).decision
    assert (decision.rating, decision.size, decision.position_sizing) == ("SELL", 0, "Hold none.")
    assert "stop" not in decision.exit_logic


def test_a_split_panel_shows_who_disagrees(desk):
    sold = [(day, GANA, -30_000, -30_000, 9.0) for day in between(ago(60))]
    result = study(load(desk, {"stock_flows": table("stock_flows", sold)}), GANA, "panel", report=True)
    assert (result.tally.panel, result.decision.rating) == ("Gray Zone", "HOLD")
    assert re.search(r"They disagree: \w+ is bullish at \d+, and Flow bearish at 14", page(result))


def test_the_rounds_set_who_speaks_and_what_is_weighed(desk):
    usual, short = (
        study(desk, GANA, "debate"),
        study(with_settings(desk, debate_rounds=1, risk_rounds=3), GANA, "debate"),
    )
    risk = ["aggressive", "conservative", "neutral"]
    for result, debate, sizing in ((usual, 2, 2), (short, 1, 3)):
        voices = [*["bull", "bear"] * debate, "research_manager", "trader", *risk * sizing, "portfolio_manager"]
        assert [turn.voice for turn in result.turns] == voices
        argued = [point for turn in result.turns for point in turn.argued]
        assert len(argued) == len(set(argued))
    assert usual.decision.rationale != short.decision.rationale


def test_weights_and_the_vote_change_a_finished_study_and_nothing_else_does(desk):
    usual = study(desk, BANK)
    assert study(desk, BANK).run_id == usual.run_id
    reweighted = study(with_settings(desk, research_weights="fundamental=10, technical=90"), BANK)
    assert reweighted.tally.weights == pytest.approx({"fundamental": 0.1, "technical": 0.9})
    fundamental = with_settings(desk, research_weights="fundamental=90, technical=10")
    weighted, unanimous = study(fundamental, BANK), study(with_settings(fundamental, research_vote="unanimous"), BANK)
    ratings = [result.decision.rating for result in (usual, reweighted, weighted, unanimous)]
    assert ratings == ["HOLD", "UNDERWEIGHT", "OVERWEIGHT", "HOLD"]
    assert "not unanimous" in unanimous.decision.rationale
    assert content(study(desk, BANK)) == content(usual)


def own_team(desk, text):
    (desk.settings.home / "teams").mkdir()
    (desk.settings.home / "teams" / "mine.toml").write_text(text)


def test_a_team_is_only_a_file(desk):
    own_team(desk, 'analysts = { flow = 1, risk = 3 }\n[[stages]]\nname = "plan"\nvoices = ["trader"]')
    result = study(desk, team="mine")
    assert (result.tally.weights, result.turns[0].voice) == ({"flow": 0.25, "risk": 0.75}, "trader")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("analysts = { astrology = 1 }", "mine.toml is wrong"),
        ("analysts = { risk = 0 }", "mine.toml is wrong"),
        ('analysts = { risk = 1 }\n[[stages]]\nname = "a"\nvoices = ["bull"]', "its last stage must be"),
    ],
)
def test_a_broken_team_is_refused_by_name(desk, text, complaint):
    own_team(desk, text)
    with pytest.raises(BadInput, match=complaint):
        study(desk, team="mine")
