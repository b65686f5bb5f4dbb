"""What every stage shares: its board, and the check of its citations that shows it has read each day."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import asdict
from pydantic import Field

from bokgi.domain.calendar import Calendar
from bokgi.lib.llm.answers import Answer, Part
from bokgi.lib.llm.one_case import OneCaseAgent, choice_errors
from bokgi_contracts.retro.results import Flow, MustCite, Stage, Week

S = TypeVar("S", bound=Stage)
YIELD_ROUNDING = 0.005


@dataclass(frozen=True)
class Board:
    """The week's package, and the answers of the stages so far."""

    week: Week
    next_session: dt.date
    stages: Mapping[str, Any]
    """By agent. Each agent has its own class of answer."""
    calendar: Calendar = field(default_factory=Calendar)

    def flow(self, subject: str) -> Flow:
        """Returns the week's flow of this US sector or Korean theme."""
        return next(flow for flow in self.week.flows if flow.subject == subject)


class DayRead(Part):
    token: str
    strongest_us_sector: str | None
    weakest_us_sector: str | None
    us_10y: float | None
    strongest_theme: str | None


class Reading(Answer):
    days_read: list[DayRead] = Field(max_length=7, description="The `must_cite` of every day in the case, copied.")


class RetroAgent(OneCaseAgent[Board, S]):
    """The base of every agent of the retrospective. Its prompt is retro/prompts/<name>.toml."""

    service = "retro"

    def case_id(self, board: Board) -> str:
        return str(board.week.monday)

    def required_citations(self, week: Week) -> tuple[MustCite, ...]:
        """Returns the token and figures of each day that this agent must cite."""
        return tuple(day.must_cite for day in week.days)

    def citation_errors(self, week: Week, cited: Sequence[MustCite]) -> Iterator[str]:
        """Yields an objection for each day that is not cited, is misquoted, or does not exist."""
        given = {item.token: asdict(item) for item in cited}
        real = (day.must_cite.token for day in week.days)
        yield from choice_errors((item.token for item in cited), real, "tokens")
        for required in self.required_citations(week):
            if required.token not in given:
                yield f"it does not cite the token {required.token}"
                continue
            for name, value in asdict(required).items():
                quoted = given[required.token][name]
                near = isinstance(value, float) and isinstance(quoted, float) and abs(value - quoted) <= YIELD_ROUNDING
                if quoted != value and not near:
                    yield f"{name} of {required.token} is {value}, not {quoted}"

    def objections(self, board: Board, answer: Any) -> Iterator[str]:
        yield from self.citation_errors(board.week, [MustCite(**dict(day)) for day in answer.days_read])
        yield from self.content_errors(board, answer)

    def content_errors(self, board: Board, answer: Any) -> Iterator[str]:
        """Yields what is wrong with the model's answer, apart from its citations."""
        yield from ()


def cited_in(answer: Reading, week: Week) -> tuple[MustCite, ...]:
    """Returns the days that the model's answer cites, with their own figures and not its copies."""
    tokens = {day.token for day in answer.days_read}
    return tuple(day.must_cite for day in week.days if day.must_cite.token in tokens)
