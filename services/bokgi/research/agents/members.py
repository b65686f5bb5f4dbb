"""The members of a study's team as agents: an analyst, who reports, and a voice, who takes a turn.

Their model forms are in model_cases.py, which is imported only when a model is asked: a study by rules never loads it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import obstacles
from bokgi.lib.analysis.notebook import Notebook
from bokgi.lib.llm.agent import Answers
from bokgi.research.agents.voices import VOICES
from bokgi.research.decision import Table
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Analyst, AnalystReport, Holding, Turn, Voice

if TYPE_CHECKING:
    from bokgi.lib.llm.cases import Case
    from bokgi.lib.llm.definitions import Definition


@dataclass(frozen=True)
class AnalystInput:
    """The stock, and the notebook that this analyst has filled from it."""

    dossier: Dossier
    notebook: Notebook


@dataclass(frozen=True)
class VoiceInput:
    """The stock, what has been said before this turn, and where the turn falls in the team's stages."""

    dossier: Dossier
    table: Table
    stage: str
    round: int
    holding: Holding | None
    """The user's position, which only a model is shown."""


@dataclass(frozen=True)
class AnalystAgent:
    """Turns an analyst's notebook into its report."""

    name: Analyst
    may_use_tools: bool

    def by_rules(self, given: AnalystInput) -> AnalystReport[Phrase]:
        return given.notebook.report()

    def cases(self, given: AnalystInput, ruled: AnalystReport[Phrase]) -> "list[Case]":
        """Returns the notebook as a case, unless the analyst abstains or an obstacle forces NO_TRADE anyway."""
        if ruled.status != "reported" or any(obstacles(given.dossier)):
            return []
        from bokgi.research.agents.model_cases import report_case

        return [report_case(given.dossier, given.notebook)]

    def definition(self, home: Path) -> "Definition":
        from bokgi.research.agents.answers import load_agent_definition

        return load_agent_definition(self.name, home, tools=self.may_use_tools)

    def apply(self, given: AnalystInput, ruled: AnalystReport[Phrase], answers: Answers) -> AnalystReport[Phrase]:
        from bokgi.research.agents.model_cases import report_from

        return report_from(answers[given.dossier.listing.code], ruled)


@dataclass(frozen=True)
class VoiceAgent:
    """Takes one turn in a team's debate: an argument, a view on the size, or a decision."""

    name: Voice
    may_use_tools: bool

    def by_rules(self, given: VoiceInput) -> Turn[Phrase]:
        return Turn(voice=self.name, stage=given.stage, round=given.round, **VOICES[self.name](given.table))

    def cases(self, given: VoiceInput, ruled: Turn[Phrase]) -> "list[Case]":
        """Returns the debate so far as a case, unless this is a risk voice and there is no purchase to size."""
        decision = given.table.latest_decision
        if ruled.size and decision and not decision.size:
            return []
        from bokgi.research.agents.model_cases import turn_case

        return [turn_case(given.dossier, given.table, given.holding, ruled)]

    def definition(self, home: Path) -> "Definition":
        from bokgi.research.agents.answers import load_agent_definition

        return load_agent_definition(self.name, home, tools=self.may_use_tools)

    def apply(self, given: VoiceInput, ruled: Turn[Phrase], answers: Answers) -> Turn[Phrase]:
        from bokgi.research.agents.model_cases import turn_from

        return turn_from(answers[given.dossier.listing.code], ruled, given.table)
