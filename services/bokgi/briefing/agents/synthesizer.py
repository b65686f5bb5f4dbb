"""The one agent that concludes about the Korean market.

A lead has one vote, and so has each prescribed viewpoint that takes a side on it. A tie withdraws the signal and
leaves a fork in its place; a majority against turns it round.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import sqrt

from msgspec.structs import asdict, replace
from pydantic import Field

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.briefing.agents.case_facts import add_calendar, add_leads, add_view
from bokgi.briefing.agents.observers import OBSERVERS
from bokgi.briefing.agents.shortlist import basis, open_leads, same_target, shortlist
from bokgi.briefing.agents.viewpoints import RULES, VIEWPOINTS
from bokgi.briefing.leads import strength
from bokgi.domain.marking import US_SOURCES, is_prone_to, opposite, sign
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Answer, Part, Statement
from bokgi.lib.llm.one_case import choice_errors, picked
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import Direction, Lead
from bokgi_contracts.brief.results import CallsView, Fork, Side, Signal, Stance, View
from bokgi_contracts.core.common import Confidence
from bokgi_contracts.core.phrases import Phrase

SIGNALS = 6
FORKS = 2
# In usual moves. Half of one is the threshold, so MED expects a hit, and HIGH expects twice that.
MED_FROM = 0.5
HIGH_FROM = 1.0
SCALES = {"usual": 1, "larger": 2, "smaller": 0.5}
BY_DIRECTION = {"UP": "rise", "DOWN": "fall"}
MOODS = {"RISK_ON": "UP", "RISK_OFF": "DOWN"}


def stances_on(lead: Lead, board: Board) -> tuple[dict[str, Stance], tuple[str, ...]]:
    """Returns the prescribed viewpoints' stances on a lead, and the ids of the prescriptions that gave them a say."""
    stances: dict[str, Stance] = {}
    shaped_by = []
    for prescription in board.facts.prescriptions:
        views = {name: board.views[name] for name in prescription.viewpoints if is_prone_to(prescription.defect, lead)}
        taken = {name: stance for name, view in views.items() for stance in view.stances if stance.lead == lead.id}
        if taken:
            stances.update(taken.items())
            shaped_by.append(prescription.id)
    return stances, tuple(shaped_by)


def _strongest_objection(lead: Lead, board: Board) -> Side | None:
    """Returns the strongest fact that points against the lead, if there is one."""
    against = opposite(lead.direction)
    setting = lead.setting
    for rival in open_leads(board):
        if rival.direction == against and same_target(lead, rival):
            return Side(focus=rival.source, direction=against, says=basis(rival, board))
    if setting.catalyst == against:
        return Side(focus="catalyst", direction=against, says=phrase("viewpoint.catalyst"))
    if lead.source == "global" and MOODS.get(board.views["global_observer"].mood) == against:
        return Side(focus="global_observer", direction=against, says=board.views["global_observer"].says[0])
    if lead.source in US_SOURCES and (setting.last_5d or 0) * sign(against) >= setting.usual * sqrt(5):
        stance = RULES["domestic_flow"](lead)
        return Side(focus="domestic_flow", direction=against, says=stance.says) if stance else None
    return None


def _fork(lead: Lead, board: Board, other: Side) -> Fork:
    """Returns the fork between the lead's own direction and the `other` side."""
    for_the_lead = Side(focus=lead.source, direction=lead.direction, says=basis(lead, board))
    if other.focus == lead.source:
        # Two sectors, or two materials: the source would name both sides alike.
        for_the_lead, other = (replace(side, focus=BY_DIRECTION[side.direction]) for side in (for_the_lead, other))
    figures = {"yesterday": lead.setting.yesterday, "week": lead.setting.last_5d, "month": lead.setting.last_20d}
    return Fork(
        lead=lead,
        phenomenon=phrase(f"fork.{lead.kind}", target=lead.target, **figures),
        viewpoints=(for_the_lead, other),
    )


def _with_stance_reasons(why: Phrase, stances: Iterable[Stance]) -> Phrase:
    """Returns `why` followed by the rules' reasons for these stances.

    A model's words cannot join the rules' in one phrase. The report lists them under the viewpoint.
    """
    return Phrase((*why.reasons, *(reason for stance in stances for reason in stance.says.reasons)))


def _confidence(lead: Lead, *, contested: bool) -> Confidence:
    """Returns the confidence that the lead's strength earns, one level lower if something speaks against it."""
    if strength(lead) >= HIGH_FROM:
        return "MED" if contested else "HIGH"
    return "MED" if strength(lead) >= MED_FROM and not contested else "LOW"


def _vote_on(lead: Lead, board: Board) -> tuple[Signal | None, Fork | None]:
    """Returns the lead's signal, or None if the votes tie, and its fork if something speaks against it."""
    objection = _strongest_objection(lead, board)
    stances, shaped_by = stances_on(lead, board)
    dissent = {name: stance for name, stance in stances.items() if stance.direction == opposite(lead.direction)}
    votes = 1 + sum(stance.direction == lead.direction for stance in stances.values()) - len(dissent)
    if dissent:
        name, stance = next(iter(dissent.items()))
        objection = Side(focus=name, direction=opposite(lead.direction), says=stance.says)
    confidence = _confidence(lead, contested=objection is not None)
    resized = [stance for stance in stances.values() if stance.size != "usual"]
    signal = Signal(**asdict(lead), confidence=confidence, why=basis(lead, board), shaped_by=shaped_by)
    if votes < 0:
        why = _with_stance_reasons(phrase("lead.overruled"), dissent.values())
        signal = replace(signal, direction=opposite(lead.direction), confidence="LOW", expected=None, why=why)
    elif signal.expected and resized:
        expected = signal.expected * SCALES[resized[0].size]
        signal = replace(signal, expected=expected, why=_with_stance_reasons(signal.why, resized[:1]))
    return signal if votes else None, _fork(lead, board, objection) if objection else None


def _signals_and_forks(board: Board) -> tuple[list[Signal], list[Fork]]:
    """Returns the rules' signals for the shortlist, and the forks to show beside them."""
    weighed = [_vote_on(lead, board) for lead in shortlist(board)[:SIGNALS]]
    forks = [(signal is not None, fork) for signal, fork in weighed if fork]
    # A withdrawn signal always leaves its fork.
    shown = [fork for place, (stands, fork) in enumerate(forks) if not stands or place < FORKS]
    return [signal for signal, _ in weighed if signal], shown


def _calls_for_judging_prescriptions(board: Board) -> Iterator[Signal]:
    """Yields unpublished calls: what would have been called without the prescriptions, and each viewpoint's own."""
    if not board.facts.prescriptions:
        return
    unshaped = Board(replace(board.facts, prescriptions=()), board.views)
    for signal in _signals_and_forks(unshaped)[0]:
        stances, shaped_by = stances_on(signal, board)
        if shaped_by:
            yield replace(signal, role="unshaped", shaped_by=shaped_by)
        for name, stance in stances.items():
            if stance.direction:
                yield replace(
                    signal,
                    role="viewpoint",
                    viewpoint=name,
                    shaped_by=shaped_by,
                    expected=None,
                    direction=stance.direction,
                    why=stance.says,
                    judged_by=board.views[name].judged_by,
                )


def _calls_by_rules_alone(board: Board) -> Iterator[Signal]:
    """Returns what the rules would have called with no model at any stage, to compare the model with."""
    views: dict[str, View] = {agent.name: agent.by_rules(Board(board.facts)) for agent in OBSERVERS}
    views |= {agent.name: agent.by_rules(Board(board.facts, views)) for agent in VIEWPOINTS}
    return (replace(signal, role="rules") for signal in _signals_and_forks(Board(board.facts, views))[0])


class Call(Part):
    lead: str = Field(description="A lead's id.")
    direction: Direction
    confidence: Confidence
    why: Statement


class TwoWays(Part):
    lead: str
    phenomenon: Statement
    up: Statement = Field(description="What one who expects a rise is looking at.")
    down: Statement


class Synthesis(Answer):
    signals: list[Call] = Field(max_length=SIGNALS)
    forks: list[TwoWays] = Field(max_length=FORKS)


class Synthesizer(BriefAgent[CallsView]):
    """Turns the shortlisted leads into the morning's signals and forks."""

    shape = Synthesis

    def by_rules(self, board: Board) -> CallsView:
        signals, forks = _signals_and_forks(board)
        return CallsView(calls=(*signals, *_calls_for_judging_prescriptions(board)), forks=tuple(forks))

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        facts = board.facts
        leads = add_leads(sheet, board)
        if not leads:
            return None
        for shown, lead in zip(leads, shortlist(board), strict=True):
            shown["viewpoints"] = {
                name: picked(stance, "direction", "size") | {"points": sheet.points([stance.says])}
                for name, stance in stances_on(lead, board)[0].items()
            }
        return {
            "date": facts.date,
            **{agent.name: add_view(sheet, board.views[agent.name]) for agent in OBSERVERS},
            "premises": [picked(item, "subject", "direction", "status") for item in facts.premises],
            "calendar": add_calendar(sheet, facts.calendar),
            "leads": leads,
        }

    def objections(self, board: Board, answer: Synthesis) -> Iterable[str]:
        chosen: Sequence[Sequence[Call | TwoWays]] = (answer.signals, answer.forks)
        for items in chosen:
            yield from choice_errors((item.lead for item in items), (lead.id for lead in shortlist(board)), "leads")

    def from_answer(self, board: Board, answer: Synthesis, model: str) -> CallsView:
        leads = {lead.id: lead for lead in shortlist(board)}
        signals = []
        for call in answer.signals:
            lead = leads[call.lead]
            called = lead
            if call.direction != lead.direction:
                called = replace(lead, direction=call.direction, expected=None)
            signal = Signal(
                **asdict(called),
                confidence=call.confidence,
                why=call.why.phrase(),
                shaped_by=stances_on(lead, board)[1],
                judged_by=model,
            )
            signals.append(signal)
        forks = (
            Fork(
                lead=leads[item.lead],
                phenomenon=item.phenomenon.phrase(),
                viewpoints=(
                    Side(focus="rise", direction="UP", says=item.up.phrase()),
                    Side(focus="fall", direction="DOWN", says=item.down.phrase()),
                ),
            )
            for item in answer.forks
        )
        return CallsView(
            calls=(*signals, *_calls_for_judging_prescriptions(board), *_calls_by_rules_alone(board)),
            forks=tuple(forks),
        )
