"""The shapes of Claude's answers on the research desk, and the definitions that use them."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from pydantic import Field

from bokgi.lib.llm.answers import Answer, Part, Statement
from bokgi.lib.llm.definitions import FOLDER, Definition, load_definition
from bokgi.lib.llm.prices import chain_prices
from bokgi.lib.settings import Settings
from bokgi_contracts.study.results import Direction, Horizon, Team

SHIPPED = files("bokgi.research") / FOLDER
CONFIDENCE = {"HIGH": 0.8, "MED": 0.6, "LOW": 0.35}


class Report(Answer):
    key_points: list[Statement] = Field(max_length=5, description="What the evidence shows, weightiest first.")
    risks: list[Statement] = Field(max_length=5, description="What speaks against owning it, weightiest first.")
    score: int = Field(ge=0, le=100, description="58 or more is BULLISH, and 42 or less BEARISH.")


class ReadEvent(Part):
    number: int = Field(description="The event's number in the case.")
    why: Statement
    direction: Direction


class NewsReport(Report):
    events: list[ReadEvent] = Field(max_length=5)


class Argument(Answer):
    points: list[Statement] = Field(max_length=3, description="New points only.")


class Ruling(Answer):
    time_horizon: Horizon
    entry_logic: Statement
    exit_logic: Statement
    catalysts: list[Statement] = Field(max_length=3)
    invalidators: list[Statement] = Field(min_length=1, max_length=3)


SHAPES: dict[str, type[Answer]] = {
    "report": Report,
    "news": NewsReport,
    "argument": Argument,
    "size": Answer,
    "ruling": Ruling,
}


def load_agent_definition(agent: str, home: Path, *, tools: bool = True) -> Definition:
    """Loads an analyst's or a voice's prompt with the user's changes, and without its tools if `tools` is false."""
    definition = load_definition(agent, SHIPPED, SHAPES, home / "research")
    return definition if tools else replace(definition, tools=())


def check_setup(team: Team, settings: Settings) -> None:
    """Raises BadInput if the model's settings, or any prompt that the team uses, is broken.

    That is the user's to mend, and must not pass for an analyst who happened to fail.
    """
    chain_prices(settings)
    for agent in (*team.analysts, *(voice for stage in team.stages for voice in stage.voices)):
        load_agent_definition(agent, settings.home)
