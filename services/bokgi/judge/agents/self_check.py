"""D9: why did a call go wrong, and who was at fault? Code has marked the calls; no verdict here changes a mark."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.domain.phrases import phrase
from bokgi.domain.strategy import Strategy
from bokgi.judge.base import Assignment, DiscoveryAgent, new_case, new_sheet
from bokgi.lib.llm.agent import Answers
from bokgi_contracts.core.common import Agent, Call, Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.discovery.agents.self_check import (
    WRONG,
    CallFacts,
    CallKind,
    Cause,
    CheckedCall,
    D9Input,
    D9Output,
    EarlierCall,
    Said,
)

if TYPE_CHECKING:
    from bokgi.lib.llm.answers import Answer
    from bokgi.lib.llm.cases import Case
    from bokgi.lib.llm.sheet import Sheet

# KOSPI's fall over the window, from which a pick's lag is put down to the backdrop.
MARKET_FALL = -0.03
AUTHORS: dict[CallKind, Agent] = {"pick": "D7", "macro": "D1", "hold": "D8"}


class Explanation(Struct, frozen=True):
    """One possible cause of a wrong call. `quoted` is the warning that was ignored, if that is the cause."""

    root_cause: Cause
    at_fault: Agent | None
    why: Reason
    quoted: tuple[Reason, ...] = ()


class SelfCheckAgent(DiscoveryAgent[D9Input, D9Output]):
    name = "D9"

    def by_rules(self, given: Assignment[D9Input]) -> list[D9Output]:
        return [_verdict(package) for package in given.packages]

    def cases(self, given: Assignment[D9Input], ruled: list[D9Output]) -> "list[Case]":
        """Returns one case for each wrong call. Where the facts support one cause only, there is nothing to ask."""
        return [
            _case(call, package)
            for package in given.packages
            for call in package.blocks.calls
            if call.outcome in WRONG and len(_explanations(call)) > 1
        ]

    def answer_shapes(self) -> "Mapping[str, type[Answer]]":
        return {"blame": _blame_shape()}

    def apply_to(self, package: D9Input, ruled: D9Output, answers: Answers, strategy: Strategy) -> D9Output:
        calls = tuple(
            _with_chosen_cause(facts, call, answers)
            for facts, call in zip(package.blocks.calls, ruled.calls, strict=True)
        )
        model = next((call.opinion.model for call in calls if call.opinion), ruled.judged_by)
        return replace(ruled, calls=calls, judged_by=model)


@cache
def _blame_shape() -> "type[Answer]":
    """Returns the type of a model's answer, which is built only when a model is asked."""
    from pydantic import Field

    from bokgi.lib.llm.answers import Answer

    class Blame(Answer):
        at_fault: str = Field(description="The agent of the explanation that you chose, such as D4.")

    return Blame


def _verdict(package: D9Input) -> D9Output:
    """Returns the rules' verdict: whether more of the newly finished calls were right than wrong."""
    blocks = package.blocks
    count = {mark.lower(): blocks.finished.get(mark, 0) for mark in ("HIT", "PARTIAL", "MISS", "REVERSE")}
    right = count["hit"] + count["partial"]
    wrong = count["miss"] + count["reverse"]
    pending = sum(tally.pending for tally in blocks.record)
    sessions = blocks.window_sessions
    reasons = [Reason("d9.finished", {**count, "sessions": sessions}) if right + wrong else Reason("d9.none_finished")]
    if pending:
        reasons.append(Reason("d9.pending", {"count": pending, "sessions": sessions}))
    return D9Output(
        package_id_in=package.package_id,
        date=package.date,
        verdict=_balance(right, wrong),
        # One day's calls share one week's market, however many they are.
        confidence="LOW",
        reasons=tuple(reasons) if blocks.record else (Reason("d9.empty", {"since": str(blocks.since)}),),
        since=blocks.since,
        calls=tuple(map(_check_call, blocks.calls)),
        finished=blocks.finished,
        record=blocks.record,
    )


def _balance(right: int, wrong: int) -> Call:
    """Returns the verdict on so many right and wrong calls: UNKNOWN if there are none."""
    if right > wrong:
        return "POSITIVE"
    if wrong > right:
        return "NEGATIVE"
    return "NEUTRAL" if right else "UNKNOWN"


def _check_call(call: CallFacts) -> CheckedCall:
    """Returns the call, with the rules' cause if it was wrong."""
    checked = CheckedCall(**{name: getattr(call, name) for name in EarlierCall.__struct_fields__})
    if call.outcome not in WRONG:
        return checked
    first = _explanations(call)[0]
    return replace(checked, root_cause=first.root_cause, at_fault=first.at_fault, why=(first.why, *first.quoted))


def _explanations(call: CallFacts) -> list[Explanation]:
    """Returns every cause of a wrong call that the facts support, the rules' choice first."""
    window = call.window
    if window.state == "DELISTED" or window.known_on != window.due:
        return [Explanation("TRADING_STOPPED", None, Reason("d9.trading_stopped"))]
    if call.outcome == "MISS":
        return [Explanation("NOISE", None, Reason("d9.noise"))]
    unforeseen = Reason("d9.unforeseen" if call.verdicts else "d9.no_verdicts")
    return list(_faults(call)) or [Explanation("UNFORESEEN", AUTHORS[call.kind], unforeseen)]


def _faults(call: CallFacts) -> Iterator[Explanation]:
    """Yields the causes that put a reversed call down to an agent, the likeliest first."""
    agents = [verdict.agent for verdict in call.verdicts]
    kospi = call.window.kospi_return
    for verdict in call.verdicts:
        if verdict.overruled_rules:
            yield Explanation("OVERRULED", verdict.agent, Reason("d9.overruled", {"agent": verdict.agent}))
    if call.kind == "pick" and "D1" in agents and kospi is not None and kospi <= MARKET_FALL:
        yield Explanation("MARKET_TURN", "D1", Reason("d9.market_turn", {"kospi": kospi}))
    if call.run_up is not None and call.run_up >= STEEP_RUN_UP:
        yield Explanation("PRICED_IN", "D7", Reason("d9.priced_in", {"run_up": call.run_up}))
    for verdict in call.verdicts:
        if verdict.warnings:
            why = Reason("d9.warning_ignored", {"agent": verdict.agent})
            yield Explanation("WARNING_IGNORED", verdict.agent, why, verdict.warnings[:1])
    for verdict in call.verdicts:
        if verdict.thin_data:
            yield Explanation("THIN_DATA", verdict.agent, Reason("d9.thin_data", {"agent": verdict.agent}))
    if call.expected == "down":
        # An EXIT that only passed on the macro alarm is D1's.
        raised_by = "D1" if "D1" in agents else AUTHORS[call.kind]
        yield Explanation("FALSE_ALARM", raised_by, Reason("d9.false_alarm", {"agent": raised_by}))


def _case_id(call: CallFacts) -> str:
    return "/".join(filter(None, (call.kind, call.code, str(call.date))))


def _case(call: CallFacts, package: D9Input) -> "Case":
    """Returns a wrong call as a case. Its explanations are sorted, so that their order hides the rules' choice."""
    possible = sorted((item.root_cause, str(item.at_fault)) for item in _explanations(call))
    window = call.window
    sheet = new_sheet().under("", period=phrase("span.between", first=call.date, last=window.due))
    sheet.index("KOSPI", "KOSPI").add("wrong_call", stock_return=window.kospi_return)
    if call.name:
        sheet = sheet.stock(call.name).add("wrong_call", window, run_up=call.run_up)
    undated = sheet.under("", period=Phrase()).add("wrong_call", called_on=call.date)
    setting = {
        "date": package.date,
        "kind": call.kind,
        "call": call.call,
        "expected": call.expected,
        "verdicts": [{**asdict(said), "warnings": _add_warnings(undated, said)} for said in call.verdicts],
        "explanations": [{"root_cause": cause, "at_fault": agent} for cause, agent in possible],
    }

    def objections(answer: Any) -> Iterator[str]:
        if (answer.verdict, answer.at_fault) not in possible:
            yield f"{answer.verdict} with {answer.at_fault[:20]} at fault is not one of the explanations"

    return new_case(_case_id(call), sheet, setting, objections)


def _add_warnings(sheet: "Sheet", said: Said) -> list[str]:
    """Adds the warnings in an agent's verdict, and returns their ids."""
    at_gate = sheet.under(said.agent, period=phrase("span.at_gate", gate=said.agent))
    return at_gate.points(Phrase((warning,)) for warning in said.warnings)


def _with_chosen_cause(facts: CallFacts, ruled: CheckedCall, answers: Answers) -> CheckedCall:
    """Returns the call with the cause that the model chose, or labelled with why it chose none."""
    advice = answers.get(_case_id(facts))
    if advice is None or isinstance(advice, Reason):
        return replace(ruled, model_failure=advice)
    answer = (advice.answer.verdict, advice.answer.at_fault)
    [chosen] = (item for item in _explanations(facts) if (item.root_cause, item.at_fault) == answer)
    return replace(
        ruled,
        root_cause=chosen.root_cause,
        at_fault=chosen.at_fault,
        opinion=advice.opinion,
        rules_cause=ruled.root_cause,
    )


AGENT = SelfCheckAgent()
