"""The catalogue of viewpoints that a prescription can add. All see the same leads, and differ only in focus."""

from collections.abc import Callable, Iterable
from math import sqrt
from typing import Literal

from pydantic import Field

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.briefing.agents.case_facts import add_leads
from bokgi.briefing.agents.shortlist import MOST, shortlist
from bokgi.domain.marking import direction_of, opposite
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Answer, Part, Statement
from bokgi.lib.llm.one_case import choice_errors
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import Direction, Lead
from bokgi_contracts.brief.results import FocusView, MoveSize, Stance
from bokgi_contracts.retro.prescriptions import Viewpoint

# In usual moves over the same span.
CLEAR = 0.5
MOST_MEMBERS = 0.65
WIDE = 1.25
NARROW = 0.6


def _stance(
    lead: Lead, direction: Direction | None, key: str, size: MoveSize = "usual", **values: float | None
) -> Stance:
    """Returns a stance on the lead, worded by the catalogue's `viewpoint.<key>`."""
    return Stance(lead=lead.id, direction=direction, size=size, says=phrase(f"viewpoint.{key}", **values))


def _follow_move(lead: Lead, move: float | None, sessions: int, key: str) -> Stance | None:
    """Returns a stance in the direction of the target's move over `sessions`, if that move was clear."""
    if move is None or abs(move) < CLEAR * lead.setting.usual * sqrt(sessions):
        return None
    return _stance(lead, direction_of(move), f"{key}_{lead.kind}", move=move)


def exhaustion(lead: Lead) -> Stance | None:
    """Expects yesterday's move to reverse, if it was at least a usual one."""
    move = lead.setting.yesterday or 0
    if abs(move) < lead.setting.usual:
        return None
    return _stance(lead, direction_of(-move), "exhaustion", times=abs(move) / lead.setting.usual)


def breadth(lead: Lead) -> Stance | None:
    """Sides with the target's members, if most of them went one way over five sessions."""
    share = lead.setting.breadth_5d
    if share is None or 1 - MOST_MEMBERS < share < MOST_MEMBERS:
        return None
    return _stance(lead, direction_of(share - 0.5), f"breadth_{lead.kind}", share=share)


def catalyst(lead: Lead) -> Stance | None:
    """Opposes a lead whose material the market has already traded on, and else sides with any fresh catalyst."""
    if lead.material_age:
        return _stance(lead, opposite(lead.direction), "spent", age=lead.material_age)
    return _stance(lead, lead.setting.catalyst, "catalyst") if lead.setting.catalyst else None


def volatility(lead: Lead) -> Stance | None:
    """Takes no side, but expects a larger or smaller move if the last five were unusually wide or narrow."""
    times = lead.setting.range_ratio
    if times is None or NARROW < times < WIDE:
        return None
    return _stance(lead, None, "volatility", "larger" if times > 1 else "smaller", times=times)


RULES: dict[Viewpoint, Callable[[Lead], Stance | None]] = {
    "domestic_flow": lambda lead: _follow_move(lead, lead.setting.last_5d, 5, "domestic_flow"),
    "exhaustion": exhaustion,
    "accumulation": lambda lead: _follow_move(lead, lead.setting.last_20d, 20, "accumulation"),
    "breadth": breadth,
    "catalyst": catalyst,
    "volatility": volatility,
}


class Opinion(Part):
    lead: str = Field(description="A lead's id.")
    direction: Literal["UP", "DOWN", "NONE"]
    size: Literal["usual", "larger", "smaller"]
    why: Statement


class Opinions(Answer):
    stances: list[Opinion] = Field(max_length=MOST, description="Only the leads on which your focus says something.")


class Focus(BriefAgent[FocusView]):
    """One viewpoint as an agent. It takes a stance on each lead on which its focus says something."""

    shape = Opinions

    def __init__(self, name: Viewpoint) -> None:
        super().__init__(name)
        self.rule = RULES[name]

    def by_rules(self, board: Board) -> FocusView:
        return FocusView(stances=tuple(filter(None, map(self.rule, shortlist(board)))))

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        leads = add_leads(sheet, board)
        return {"date": board.facts.date, "leads": leads} if leads else None

    def objections(self, board: Board, answer: Opinions) -> Iterable[str]:
        yield from choice_errors(
            (item.lead for item in answer.stances), (lead.id for lead in shortlist(board)), "leads"
        )
        if self.name == "volatility" and any(item.direction != "NONE" for item in answer.stances):
            yield "your focus is size, so each direction must be NONE"

    def from_answer(self, board: Board, answer: Opinions, model: str) -> FocusView:
        return FocusView(
            stances=tuple(
                Stance(
                    lead=item.lead,
                    direction=None if item.direction == "NONE" else item.direction,
                    size=item.size,
                    says=item.why.phrase(),
                )
                for item in answer.stances
            )
        )


VIEWPOINTS = tuple(map(Focus, RULES))
