import json
import re

import pytest

from bokgi.lib.records.lessons import known_lessons
from bokgi.lib.text.words import Words
from tests.research.reviews.market import FALLER, RISER, buy, postmortem, review, trade
from tests.support.hand_made import T0, day
from tests.support.model_server import error, saying


def answering(verdict, reasoning="The trend decides it.", **changes):
    def answer(case):
        own = {"lesson": saying("Wait for the trend.", "추세를 기다리세요.")}
        if "plan_says_exit" in case:
            own = {
                "views": [
                    {"view": view["view"], "why": saying("It has faded."), "change": "weaker"} for view in case["views"]
                ]
            }
        evidence = ["opened"]
        common = {"evidence": evidence, "summary": saying(reasoning), "verdict": verdict, "confidence": "MED"}
        return {"id": case["id"], **common, **own, **changes}

    return answer


def test_claudes_review_is_an_opinion_that_changes_no_action_and_is_replayed_free(desk, bokgi, claude):
    trade(desk, "buy", RISER, 15_000, day(-30), shares=777)
    claude.answer = answering("TRIM")
    first = bokgi("review", "--date", T0, "--judge", "llm", "--json")
    [found] = first["reviews"]
    assert (found["action"], found["model_action"], first["spend"]["calls"]) == ("keep", "trim", 1)
    assert {view["change"] for view in found["views"]} == {"weaker"}
    assert "shares" not in claude.asked[0].cases[0]
    claude.answer = answering("EXIT")
    assert "참고 의견은 일부 매도입니다. 근거가 충분합니다" in bokgi(
        "review", "--date", T0, "--judge", "llm", "--lang", "ko"
    )
    assert len(claude.asked) == 1
    assert "the model said: trim" in bokgi("review", "--date", T0, "--judge", "llm", "--fresh")


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (answering("KEEP"), "the verdict is EXIT"),
        (answering("EXIT", views=[]), "must read each"),
    ],
)
def test_claude_cannot_overrule_a_stop_or_skip_a_view(desk, bokgi, claude, answer, problem):
    buy(desk, FALLER, stop=14_000)
    claude.answer = answer
    found = review(desk, judge="llm")
    assert (found.action, found.judged_by, found.model_failure.key) == ("exit", "rules", "model.rejected")
    assert problem in str(claude.asked[1].problems)


def test_a_figure_of_the_purchase_is_written_with_its_date(desk, claude):
    buy(desk, RISER)
    claude.answer = answering("KEEP", "See {then.ret_20d} and {now.ret_20d}.")
    found = review(desk, judge="llm")
    phrase = r"\w+'s return over 20 sessions"
    said = found.model_rationale.text["en"]
    assert re.fullmatch(rf"See {phrase} as of {found.thesis.date} \(\S+%\) and {phrase} \(\S+%\)\.", said)


def test_over_budget_the_rules_answer_and_say_so(desk, bokgi, claude, set_env):
    buy(desk, RISER)
    set_env({"BOKGI_BUDGET_RUN_USD": "0.0001"})
    said = bokgi("review", "--date", T0, "--judge", "llm")
    assert "Verdict keep" in said
    assert "By the rules, because the model gave no usable answer" in said
    assert claude.asked == []


def test_claudes_lesson_is_stored_and_knows_nothing_after_the_exit(desk, bokgi, claude):
    buy(desk, FALLER, stop=14_000)
    trade(desk, "sell", FALLER, 14_000, day(-25))
    claude.answer = answering("MARKET")
    found = postmortem(desk, judge="llm")
    assert (found.cause, found.rules_cause) == ("market", "stock")
    assert max(re.findall(r"\d{4}-\d\d-\d\d", json.dumps(claude.asked[0].cases))) == str(day(-25))
    [lesson] = known_lessons(desk.journal, desk.clock())
    assert Words("ko").phrase(lesson.text).endswith(f"{found.r_multiple}R입니다. 추세를 기다리세요.")


def test_a_refused_key_leaves_the_rules_postmortem(desk, bokgi, claude):
    buy(desk, RISER)
    trade(desk, "sell", RISER, 16_500, T0)
    claude.script = lambda call: error(401)
    found = postmortem(desk, judge="llm")
    assert (found.judged_by, found.model_failure.key, found.cause) == ("rules", "model.bad_key", "stock")
