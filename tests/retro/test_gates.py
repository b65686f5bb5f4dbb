"""Each stage must show that it read the week, and Claude's answers must keep to their cases."""

import re
from copy import deepcopy
from pathlib import Path
from typing import get_args

import anthropic
import pytest
from msgspec.structs import replace

from bokgi.app.submit import submit
from bokgi.briefing.agents.viewpoints import VIEWPOINTS
from bokgi.domain.cycle import cutoff
from bokgi.lib.llm.answers import reply_type
from bokgi.lib.records.prescriptions import prescriptions
from bokgi.lib.text.words import Words
from bokgi.retro import workflow
from bokgi.retro.agents.base import Board
from bokgi.retro.decisions import Decisions
from bokgi.retro.workflow import AGENTS
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.retro.events import RetroTrigger, WeekReviewed
from bokgi_contracts.retro.prescriptions import Viewpoint
from tests.lib.llm.test_definitions import beyond_limits
from tests.retro.support import CALENDAR, FIRST, SECOND, proposal, record_week, review_week, saturday_desk, week_reader
from tests.support.markets import desk_at
from tests.support.model_server import error, first_fact, names_in, saying
from tests.support.runs import failing


def stage_of(case):
    marks = {"defects": "diagnoser", "last_lens": "forward_lens", "themes": "material_cause", "flows": "flow_tracker"}
    return next(name for field, name in marks.items() if field in case)


def careful(case):
    """What a model that read its case might answer."""
    answer = {"id": case["id"], "summary": saying("Chips went its own way."), "confidence": "MED"}
    answer |= {"evidence": [first_fact(case)]}
    answer["days_read"] = deepcopy([day["must_cite"] for day in case["days"]])
    why = saying("It held all week.")
    match stage_of(case):
        case "flow_tracker":
            claims = [{"subject": "SMH", "direction": "OUT"}, {"subject": "Chips", "direction": "IN"}]
            return answer | {"verdict": "ROTATION", "claims": claims}
        case "material_cause":
            causes = [
                {"theme": item["subject"], "material": None, "sector": None, "why": why} for item in case["themes"]
            ]
            return answer | {"verdict": "UNEXPLAINED", "causes": causes}
        case "forward_lens":
            return answer | {"verdict": "TENDENCIES", "tendencies": [{"subject": "SMH", "direction": "UP", "why": why}]}
    axes = [
        {"axis": axis, "grade": "WEAK", "cases": [case["wrong_signals"][0]["id"]], "why": why}
        for axis in ("collection", "interpretation", "crossing")
    ]
    remedies = [
        {
            "defect": item["defect"],
            "seats": [{"viewpoint": "breadth", "sees": [own["id"] for own in item["cases"]], "focus": why}],
        }
        for item in case["defects"]
    ]
    return answer | {"verdict": "MISREAD", "axes": axes, "prescriptions": remedies}


@pytest.fixture(scope="module")
def board(first_home):
    desk = saturday_desk(first_home, FIRST)
    board = Board(week_reader(desk, FIRST).week(()), SECOND, {})
    for name, agent in AGENTS.items():
        board.stages[name] = agent.by_rules(board)
    return board


def objections(name, board, spoil):
    agent = AGENTS[name]
    [case] = agent.cases(board, board.stages[name])
    answer = careful(case.shown())
    spoil(answer)
    return " ".join(agent.objections(board, agent.shape.model_validate(answer)))


def seat(answer):
    return answer["prescriptions"][0]["seats"][0]


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda answer: None, "^$"),
        (lambda answer: answer["days_read"].pop(), "does not cite the token RW-20260313-"),
        (lambda answer: answer["days_read"][-1].update(token="RW-20260313-00000000"), "not among the case's tokens"),
        (lambda answer: answer["days_read"][-1].update(us_10y=3.5), "us_10y of RW-20260313-.* not 3.5"),
        (lambda answer: answer["days_read"][-1].update(strongest_theme=None), "strongest_theme of .* not None"),
    ],
)
def test_every_stage_must_cite_its_days_rightly(board, name, spoil, complaint):
    assert re.search(complaint, objections(name, board, spoil))


@pytest.mark.parametrize(
    ("name", "spoil", "complaint"),
    [
        ("flow_tracker", lambda a: a["claims"][0].update(direction="IN"), "neither SMH nor its members"),
        ("flow_tracker", lambda a: a["claims"][0].update(subject="Maker000010"), "not among the case's flows"),
        ("material_cause", lambda a: a["causes"].pop(), "exactly these themes"),
        ("material_cause", lambda a: a["causes"][0].update(material="m-1"), "not in public_by_then"),
        ("material_cause", lambda a: a["causes"][0].update(sector="SMH"), "not in sectors_behind"),
        ("forward_lens", lambda a: a["tendencies"].append(a["tendencies"][0]), "named twice"),
        ("diagnoser", lambda a: a["axes"][0].update(cases=[]), "WEAK without a case"),
        ("diagnoser", lambda a: a["axes"][2].update(cases=["2026-03-09 Kites"]), "failures of crossing"),
        ("diagnoser", lambda a: a["prescriptions"][0].update(defect="magnitude_blind"), "exactly these defects"),
        ("diagnoser", lambda a: a["prescriptions"][0]["seats"].append(seat(a)), "is due 1"),
        ("diagnoser", lambda a: seat(a)["sees"].pop(), "is a scenario"),
        ("diagnoser", lambda a: seat(a).update(focus=saying("If the fund had risen, buy.")), "is a scenario"),
        ("diagnoser", lambda a: seat(a).update(focus=saying("The fund.", "만약 올랐다면")), "is a scenario"),
    ],
)
def test_an_answer_that_leaves_its_case_is_objected_to(board, name, spoil, complaint):
    assert complaint in objections(name, board, spoil)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda cited: cited[:2] + cited[3:], "does not cite the token RW-20260311-"),
        (lambda cited: (replace(cited[0], weakest_us_sector="ITA"), *cited[1:]), "is SMH, not ITA"),
    ],
)
def test_a_rule_that_skips_a_day_or_misquotes_is_called_again_and_fails_the_week(desk, monkeypatch, spoil, complaint):
    calls = []

    class Careless(type(AGENTS["diagnoser"])):
        def by_rules(self, board):
            calls.append(stage := super().by_rules(board))
            return replace(stage, cited=spoil(stage.cited))

    monkeypatch.setitem(workflow.AGENTS, "diagnoser", Careless("diagnoser"))
    retro = review_week(desk, FIRST)
    assert (retro.status, len(calls), retro.agents, prescriptions(desk.journal)) == ("FAILED", 2, {}, [])
    assert complaint in Words("en").phrase(retro.message)


def unreal_names(agent, case, home):
    definition = agent.definition(home)
    real = names_in(case)
    schema = anthropic.transform_schema(reply_type(definition.answer))
    assert beyond_limits([schema]) == set()
    real |= {name for part in schema["$defs"].values() for name in part["properties"]}
    return set(re.findall(r"`([^`]+)`", definition.brief)) - real


def test_claude_is_corrected_once_and_then_visibly_replaced_by_the_rules(desk, claude):
    def answer(case):
        given, correcting = careful(case), claude.asked[-1].problems
        if stage_of(case) == "flow_tracker" and not correcting:
            del given["days_read"][1]
        if stage_of(case) == "material_cause":
            given["days_read"][0]["us_10y"] = 9.9
        return given

    claude.answer = answer
    desk = saturday_desk(desk.settings.home, FIRST, offline=False)
    retro = review_week(desk, FIRST, "llm")
    flows, causes, lens, diagnosis = retro.agents.values()
    assert "does not cite the token RW-20260310-" in str(claude.asked[1].problems)
    assert [(claim.subject, claim.check) for claim in flows.claims] == [("SMH", "BROAD"), ("Chips", "BROAD")]
    assert [stage.judged_by == "rules" for stage in (flows, causes, lens, diagnosis)] == [False, True, False, False]
    assert any("not 9.9" in str(call.problems) for call in claude.asked)
    assert "not one that the case allows" in Path(retro.reports[0]).read_text("utf-8")
    assert [(item.subject, item.refuted_at < 0 < item.confirmed_at) for item in lens.tendencies] == [("SMH", True)]
    assert {(item.viewpoints, item.judged_by) for item in retro.prescriptions} == {(("breadth",), flows.judged_by)}

    cases = {stage_of(call.cases[0]): call.cases[0] for call in claude.asked}
    unreal = {name: unreal_names(AGENTS[name], case, desk.settings.home) for name, case in cases.items()}
    # This market has no news, no investors' flows, and no fund that hides its holdings' moves.
    lacking = {"material_cause": {"moves_theme"}, "flow_tracker": {"investors", "global_flow"}}
    assert unreal == {name: set() for name in AGENTS} | lacking

    Decisions(desk).approve(retro.prescriptions[0].id)
    paid = len(claude.asked)
    assert (review_week(desk, FIRST, "llm").run_id, len(claude.asked)) == (retro.run_id, paid)


def test_each_viewpoint_is_its_own_call_to_claude_on_the_same_facts(desk, claude):
    names, asked = get_args(Viewpoint), []

    def answer(case):
        asked.append(case)
        stance = {"lead": "Chips/SMH", "direction": "UP", "size": "usual", "why": saying("It has held.")}
        if claude.asked[-1].problems:
            stance |= {"direction": "NONE", "size": "larger"}
        cited = {"id": case["id"], "evidence": [first_fact(case)], "confidence": "LOW"}
        return cited | {"summary": saying("It has held."), "verdict": "SPEAKS", "stances": [stance]}

    claude.answer, claude.script = answer, lambda call: None if "SPEAKS" in call.verdicts else error(400)
    for defect, seats in (("us_lag_overweight", names[:3]), ("magnitude_blind", names[3:])):
        record_week(desk, FIRST, [], [replace(proposal(defect=defect), viewpoints=seats)])
        Decisions(desk).approve(defect)
    online = desk_at(desk.settings.home, lambda: cutoff("morning", SECOND, CALENDAR), offline=False)
    brief = submit(BriefTrigger(edition="morning", date=SECOND, judge="llm"), online)

    assert asked == [asked[0]] * 7
    said = {name: (brief.agents[name].judged_by != "rules", brief.agents[name].stances[0].direction) for name in names}
    assert said == dict.fromkeys(names, (True, "UP")) | {"volatility": (True, None)}
    assert [(signal.target, signal.direction, len(signal.shaped_by)) for signal in brief.signals] == [
        ("Chips", "UP", 2)
    ]
    # No lead of this market comes from a material.
    assert set().union(*(unreal_names(agent, asked[0], desk.settings.home) for agent in VIEWPOINTS)) == {"material_age"}


@pytest.mark.parametrize("stage", [WeekReviewed, RunEnded])
def test_a_retrospective_that_fails_late_prescribes_nothing_and_its_next_attempt_does(desk, stage):
    failed = submit(RetroTrigger(date=FIRST), desk, failing(stage, lambda: True))
    assert (failed.status, prescriptions(desk.journal)) == ("FAILED", [])
    assert list(review_week(desk, FIRST).prescriptions) == prescriptions(desk.journal) != []
