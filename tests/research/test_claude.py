"""Studies with a scripted Claude behind the real client."""

import re
from importlib.resources import files
from itertools import cycle

import pytest
from msgspec.structs import replace

from bokgi.app.wiring import ROUTES
from bokgi.lib.records.lessons import known_lessons
from tests.research.market import BANK, DAY, GANA, HALTED, LOSER
from tests.research.support import (
    agent_of,
    answer,
    bokgi,
    calls_of,
    content,
    page,
    report_of,
    script,
    study,
    with_settings,
)
from tests.support.model_server import error, message, saying, use_tool
from tests.support.vendor_server import Response

DECIDERS = ("research_manager", "trader", "portfolio_manager")
RISK_VOICES = ("aggressive", "conservative", "neutral")


@pytest.fixture
def small(desk):
    """The shipped panel and debate, each with only two analysts."""
    (folder := desk.settings.home / "teams").mkdir()
    for team in ("panel", "debate"):
        shipped = (files("bokgi.domain") / "teams" / f"{team}.toml").read_text()
        (folder / f"{team}.toml").write_text(
            re.sub("(?m)^analysts = .*", "analysts = { technical = 1, risk = 1 }", shipped)
        )
    return desk


@pytest.fixture
def short(desk, small):
    """For a debate of one round each."""
    return with_settings(desk, debate_rounds=1, risk_rounds=1)


@pytest.mark.parametrize(
    ("stock", "team", "calls"),
    [(GANA, "quick", 3), (GANA, "panel", 5), (BANK, "quick", 2), (HALTED, "debate", 0)],
)
def test_one_call_for_each_agent_that_has_something_to_judge(claude, desk, stock, team, calls):
    result = study(desk, stock, team)
    assert (len(claude.asked), result.spend.calls) == (calls, calls)
    assert not any("tools" in call.body for call in claude.asked)
    assert result.decision.rating == ("BUY" if calls else "NO_TRADE")


def test_claudes_view_is_counted_and_the_rules_is_kept_beside_it(claude, desk):
    script(claude, fundamental="BEARISH", technical="BEARISH", news="NEUTRAL")
    result = study(desk, report=True)
    technical = report_of(result, "technical")
    assert (technical.stance, technical.rules_stance, technical.judged_by) == (
        "bearish",
        "bullish",
        "claude-sonnet-5-5",
    )
    assert (result.tally.score, result.decision.rating) == (30, "SELL")
    assert "By the rules it would be bullish" in page(result)
    assert "근거가 충분합니다." in page(result, "ko.md")


def test_a_replay_makes_no_call_and_fresh_shows_a_changed_mind(claude, desk, small, monkeypatch):
    ratings = cycle(["BUY", "HOLD"])
    script(claude, chair=lambda call: answer(call, next(ratings)))
    first = study(desk, team="panel")
    assert study(desk, team="panel") == first
    # A setting that forces a new run of the same cases.
    replayed = study(with_settings(desk, recall_count=0), team="panel")
    assert (replayed.run_id != first.run_id, content(replayed), len(claude.asked)) == (True, content(first), 3)
    fresh = study(desk, team="panel", fresh=True, report=True)
    assert (fresh.decision.rating, fresh.decision.previous_verdict, len(claude.asked)) == ("HOLD", "BUY", 6)
    assert "**When last asked**: BUY" in page(fresh)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert study(with_settings(desk, recall_count=1), team="panel", judge="llm").decision.rating == "HOLD"


@pytest.mark.parametrize(
    "chair",
    [
        lambda call: message('{"answers": [{"id": "000010", "verdict": "BU'),
        lambda call: message("I would HOLD.", stop_reason="max_tokens"),
        lambda call: answer(call, "STRONG_BUY"),
        lambda call: answer(call, invalidators=[]),
        "SELL",
    ],
    ids=["cut json", "cut off", "unknown rating", "missing part", "against a passing panel"],
)
def test_an_invalid_final_decision_is_an_error_and_never_hold(claude, desk, small, chair):
    script(claude, chair=chair)
    printed = bokgi("research", GANA, "--date", DAY, "--team", "panel", "--json", exits=1)
    assert (printed["status"], printed["decision"], printed["turns"]) == ("FAILED", None, [])
    assert "There is no rating" in printed["message"]
    assert known_lessons(desk.journal, desk.clock()) == []


def test_a_sell_whose_thesis_quotes_a_buy_is_sell_everywhere(claude, short):
    thesis = saying("Brokers say BUY. Rating: BUY is their view, not ours.", "증권가는 BUY라고 합니다.")
    script(claude, **dict.fromkeys(DECIDERS, lambda call: answer(call, "SELL", summary=thesis)))
    result = study(short, team="debate", report=True)
    assert (result.decision.rating, result.decision.size, result.decision.rationale) == ("SELL", 0, thesis["en"])
    assert page(result).startswith("# 가나전자 (000010.KS): SELL")
    assert "<title>가나전자 (000010.KS): 매도" in page(result, "ko.html")
    assert [lesson.rating for lesson in known_lessons(short.journal, short.clock())] == ["SELL"]
    assert not set(map(agent_of, claude.asked)) & set(RISK_VOICES)


def test_each_voice_hears_the_rounds_before_it_and_the_risk_voices_set_the_size(claude, desk):
    script(claude, bear="WEAK", aggressive="AS_PLANNED", conservative="NONE", neutral="SMALLER")
    result = study(desk, team="debate")
    assert len(claude.asked) == 7 + 4 + 2 + 6 + 1
    first, second = (call.cases[0]["said_so_far"] for call in calls_of(claude, "bull"))
    assert (first, [(turn["voice"], turn["case"]) for turn in second]) == ([], [("bull", "STRONG"), ("bear", "WEAK")])
    assert (result.decision.rating, result.decision.size) == ("BUY", result.levels.full_size / 2)


@pytest.mark.parametrize(
    ("vote", "agents", "objection"),
    [
        (None, {"research_manager": "HOLD", "trader": "HOLD"}, "you may not buy more"),
        (None, dict.fromkeys(RISK_VOICES, "NONE"), "every risk voice asked for no position"),
        ("unanimous", {"risk": "BEARISH", "research_manager": "HOLD", "trader": "HOLD"}, "must be unanimous"),
    ],
)
def test_the_last_word_cannot_buy_what_the_team_ruled_out(claude, short, vote, agents, objection):
    script(claude, **agents, portfolio_manager=lambda call: answer(call, "HOLD" if call.problems else "BUY"))
    assert study(with_settings(short, research_vote=vote), team="debate").decision.rating == "HOLD"
    assert objection in str(calls_of(claude, "portfolio_manager")[1].problems)


def test_invented_words_are_left_out_and_the_verdicts_and_the_other_words_stand(claude, desk, small):
    invented = saying("다라바이오 closed at 61,234.")
    script(
        claude,
        technical=lambda call: answer(call, "BEARISH", summary=invented),
        chair=lambda call: answer(call, "HOLD", exit_logic=invented),
    )
    result = study(desk, team="panel", report=True)
    decision = result.decision
    assert (report_of(result, "technical").stance, decision.rating) == ("bearish", "HOLD")
    assert (decision.entry_logic, decision.exit_logic[:30]) == (
        "The evidence points this way.",
        "The model's words are left out",
    )
    assert "A model's sentences here are its opinion." in page(result)
    assert not any("61,234" in page(result, ending) for ending in ("en.md", "ko.html", "en.json"))


def test_a_voice_gets_the_facts_that_others_cited_and_none_of_their_words(claude, short):
    script(claude, bull=lambda call: answer(call, points=[saying("A stranger's phrase about {ret_20d}.")]))
    study(short, team="debate")
    [call] = calls_of(claude, "research_manager")
    assert call.cases[0]["said_so_far"][0]["points"][0] == ["ret_20d"]
    assert "stranger's phrase" not in str(call.body)


def test_the_margin_is_said_to_be_of_four_quarters(claude, desk):
    script(claude, fundamental=lambda call: answer(call, summary=saying("See {operating_margin}.")))
    assert "operating margin over 4 quarters (" in report_of(study(desk), "fundamental").summary


def test_in_an_outage_the_rules_decide_from_claudes_reports_and_it_is_tried_again(claude, short):
    down = dict.fromkeys(("bull", "bear", *DECIDERS), lambda call: error(400))
    script(claude, **down, technical="BULLISH")
    result = study(short, LOSER, "debate")
    assert (result.decision.judged_by, result.decision.model_failure.key) == ("rules", "model.unavailable")
    assert "weighted score is 75" in result.decision.rationale
    script(claude)
    assert study(short, LOSER, "debate").decision.judged_by == "claude-sonnet-5-5"


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_the_step_limit_bounds_the_look_ups(claude, desk, steps):
    def curious(call):
        may_look_up = call.body.get("tool_choice") == {"type": "auto"}
        return use_tool("daily_bars", code="ACME", count=1) if may_look_up else answer(call)

    (desk.settings.home / "teams").mkdir()
    (desk.settings.home / "teams" / "solo.toml").write_text("tools = true\nanalysts = { technical = 1 }")
    script(claude, technical=curious)
    result = study(with_settings(desk, model_tool_steps=steps), "ACME", "solo")
    assert (len(claude.asked), result.analysts[0].tools_used) == (steps + 1, ("daily_bars",) if steps else ())
    assert all(str(DAY) in call.tool_results[0]["content"] for call in claude.asked[1:])


def test_a_budget_holds_across_a_silent_analyst_and_a_restart(claude, desk):
    def crash(message, desk):
        raise KeyboardInterrupt

    def right_the_second_time(call):
        return answer(call) if call.problems else message("{")

    script(
        claude,
        news=lambda call: Response(hang=True),
        technical=right_the_second_time,
        fundamental=right_the_second_time,
    )
    capped = with_settings(desk, budget_run_calls=5)
    crashing = [replace(route, handler=crash) if route.service == "research.news" else route for route in ROUTES]
    with pytest.raises(KeyboardInterrupt):
        study(capped, routes=crashing)
    assert len(claude.asked) == 4
    result = study(with_settings(capped, model_call_seconds=0.3), report=True)
    assert (result.run_id[-2:], result.status, result.spend.calls) == (".1", "DECIDED", 5)
    assert len(claude.asked) <= 5
    assert report_of(result, "news").model_failure.values == {"setting": "BOKGI_BUDGET_RUN_CALLS", "limit": 5}
    assert "the rules answered for: News" in page(result)


def test_a_broken_prompt_fails_the_study_by_name_before_any_call(claude, desk):
    (folder := desk.settings.home / "research" / "prompts").mkdir(parents=True)
    (folder / "news.toml").write_text('gide = "x"')
    result = study(desk)
    assert (result.status, claude.asked) == ("FAILED", [])
    assert "news.toml is wrong" in result.message
