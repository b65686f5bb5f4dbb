"""The messages of a research run."""

import datetime as dt
from typing import Annotated, Any, get_args

from msgspec import Meta, defstruct

from bokgi_contracts.core.common import Count, Reason
from bokgi_contracts.core.kind import DataReadyWithNotes, RunAnswered, RunPublished, RunTrigger
from bokgi_contracts.core.messages import Name, RunEvent
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import (
    Analyst,
    AnalystReport,
    Decision,
    DividendYield,
    Lesson,
    Levels,
    Research,
    Situation,
    Tally,
    Turn,
    Voice,
)


class ResearchTrigger(RunTrigger[Research[Phrase]], frozen=True, kw_only=True, tag="bokgi.v1.trigger.research"):
    """`stock` is what a person would type. Without `report` no file is written; without `fetch`, no vendor asked."""

    stock: Annotated[str, Meta(min_length=1, max_length=200)]
    team: Name = "quick"
    report: bool = True
    fetch: bool = True

    @property
    def wants_report(self) -> bool:
        return self.report


class ResearchAnswered(RunAnswered[Research[Phrase]], frozen=True, kw_only=True, tag="bokgi.v1.research.answered"):
    pass


class ResearchStarted(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.research.started"):
    pass


class StockSyncRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.research.sync"):
    pass


class StockDataReady(DataReadyWithNotes, frozen=True, kw_only=True, tag="bokgi.v1.research.data_ready"):
    pass


class AgentAsked(RunEvent, frozen=True, kw_only=True):
    """`step` counts the rounds of all the team's stages, from 1. For an analyst it is 0."""

    step: Count = 0

    @property
    def agent(self) -> Any:
        """The analyst or voice that is asked, which is the last word of the subject."""
        return self.subject().rpartition(".")[2]

    def qualifier(self) -> str:
        return f"/{self.step}"


# A subject for each agent, so that each has a consumer of its own and they work at the same time.
ASKS: dict[str, Any] = {
    agent: defstruct(
        f"{agent.title().replace('_', '')}Asked",
        [],
        bases=(AgentAsked,),
        module=__name__,
        tag=f"bokgi.v1.research.ask.{agent}",
    )
    for agent in (*get_args(Analyst), *get_args(Voice))
}


class AnalystReported(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.research.reported"):
    report: AnalystReport[Phrase]

    def qualifier(self) -> str:
        return f"/{self.report.analyst}"


class Assessed(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.research.assessed"):
    """What code adds to the analysts' reports. Any of the `blockers` makes the decision NO_TRADE."""

    korean: bool
    tally: Tally[Phrase]
    levels: Levels
    next_earnings: dt.date | None
    dividend_yield: DividendYield | None = None
    blockers: tuple[Reason, ...]
    situation: Situation
    lessons: tuple[Lesson[Phrase], ...]


class TurnTaken(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.research.turn"):
    step: Count
    turn: Turn[Phrase]

    def qualifier(self) -> str:
        return f"/{self.step}/{self.turn.voice}"


class DecisionReached(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.research.decided"):
    decision: Decision[Phrase]


class ResearchPublished(RunPublished[Research[Phrase]], frozen=True, kw_only=True, tag="bokgi.v1.research.published"):
    pass
