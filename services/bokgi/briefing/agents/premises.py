"""The evening's premises: what the desk expects of the coming US night, and the number that would refute each."""

from collections.abc import Iterable, Iterator
from math import sqrt

from pydantic import Field

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.briefing.agents.case_facts import add_calendar, add_us_moves, add_view
from bokgi.briefing.agents.observers import NOTABLE, pace
from bokgi.domain.marking import direction_of, sign
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Answer, Part, Statement
from bokgi.lib.llm.one_case import choice_errors
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import Direction, Gauge, SectorFlow
from bokgi_contracts.brief.results import Facts, Premise, PremiseView
from bokgi_contracts.core.phrases import Phrase

MACRO = ("SPY", "VIX", "TLT", "USO")
SECTORS_A_SIDE = 2
MOST = 8


class Expectation(Part):
    subject: str = Field(description="A symbol under `subjects`.")
    direction: Direction
    basis: Statement


class Expectations(Answer):
    premises: list[Expectation] = Field(max_length=MOST)


def _subjects(facts: Facts) -> dict[str, Gauge | SectorFlow]:
    """Returns the sectors and macro gauges that a premise may be about, by symbol. Empty if the US is closed."""
    items: list[Gauge | SectorFlow] = [*facts.sectors, *(gauge for gauge in facts.gauges if gauge.symbol in MACRO)]
    return {item.symbol: item for item in items if item.usual and facts.coming_us_sessions}


def _premise(facts: Facts, subject: str, direction: Direction, basis: Phrase, judge: str = "rules") -> Premise:
    """Returns a premise that a usual move the other way refutes."""
    item = _subjects(facts)[subject]
    size = max(round((item.usual or 0) * sqrt(facts.coming_us_sessions), 3), 0.001)
    return Premise(
        subject=subject,
        lens="macro" if isinstance(item, Gauge) else "sector",
        direction=direction,
        refuted_at=-sign(direction) * size,
        basis=basis,
        judged_by=judge,
    )


class PremiseWriter(BriefAgent[PremiseView]):
    """Writes the evening's premises. By rule, it expects each clear move of the last five sessions to go on."""

    shape = Expectations

    def by_rules(self, board: Board) -> PremiseView:
        return PremiseView(premises=tuple(self._continuations(board)))

    def _continuations(self, board: Board) -> Iterator[Premise]:
        """Yields a premise for each gauge that moved notably, and each sector that the observer named first."""
        facts = board.facts
        sectors = board.views["sector_observer"]
        named = (*sectors.into[:SECTORS_A_SIDE], *sectors.out_of[:SECTORS_A_SIDE])
        for symbol, item in _subjects(facts).items():
            if isinstance(item, Gauge) and abs(pace(facts, item)) >= NOTABLE:
                basis = phrase("premise.macro_basis", week=item.change_5d, month=item.change_20d)
            elif isinstance(item, SectorFlow) and symbol in named:
                basis = phrase("premise.sector_basis", week=item.excess_5d, month=item.excess_20d)
            else:
                continue
            yield _premise(facts, symbol, direction_of(pace(facts, item)), basis)

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        subjects = add_us_moves(sheet, _subjects(board.facts).values())
        observers = {name: add_view(sheet, board.views[name]) for name in ("global_observer", "sector_observer")}
        calendar = add_calendar(sheet, board.facts.calendar)
        return {"date": board.facts.date, "subjects": subjects, **observers, "calendar": calendar} if subjects else None

    def objections(self, board: Board, answer: Expectations) -> Iterable[str]:
        return choice_errors((item.subject for item in answer.premises), _subjects(board.facts), "subjects")

    def from_answer(self, board: Board, answer: Expectations, model: str) -> PremiseView:
        facts = board.facts
        premises = (
            _premise(facts, item.subject, item.direction, item.basis.phrase(), model) for item in answer.premises
        )
        return PremiseView(premises=tuple(premises))
