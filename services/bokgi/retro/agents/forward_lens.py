"""Third: next week's tendencies. Half a usual week's move confirms one, and as much the other way refutes it."""

from collections.abc import Iterator

from pydantic import Field

from bokgi.domain.marking import direction_of, opposite, sign
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Part, Statement
from bokgi.lib.llm.one_case import choice_errors, picked
from bokgi.lib.llm.sheet import Sheet
from bokgi.retro.agents.base import Board, Reading, RetroAgent, cited_in
from bokgi.retro.agents.case_facts import add_flows, days_to_cite
from bokgi_contracts.brief.facts import Direction
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.retro.results import Claim, Flow, LensStage, MustCite, Tendency, Week

A_MARKET = 3


def _tendency(flow: Flow, direction: Direction, why: Phrase) -> Tendency:
    """Returns a tendency that half a usual week's move confirms or refutes."""
    level = sign(direction) * max(round((flow.usual or 0) / 2, 3), 0.001)
    return Tendency(
        market=flow.market,
        subject=flow.subject,
        members=flow.members,
        direction=direction,
        confirmed_at=level,
        refuted_at=-level,
        why=why,
    )


def _tendency_by_rules(claim: Claim, flow: Flow) -> Tendency | None:
    """Expects a narrow Korean move to reverse, and a broad move that adds to its month to carry on."""
    way = direction_of(sign(claim.direction))
    earlier = ((flow.excess_20d or 0) - flow.excess) * sign(claim.direction)
    figures = {"week": flow.excess, "month": flow.excess_20d}
    if claim.check == "CONCENTRATED" and flow.market == "KR":
        return _tendency(flow, opposite(way), phrase("lens.narrow", leader=claim.leader, **figures))
    if claim.check in ("BROAD", "UNCHECKED") and earlier > 0:
        return _tendency(flow, way, phrase("lens.carries", **figures))
    return None


class Expected(Part):
    subject: str = Field(description="A `subject` under `flows`.")
    direction: Direction
    why: Statement


class Lens(Reading):
    tendencies: list[Expected] = Field(max_length=2 * A_MARKET)


class ForwardLens(RetroAgent[LensStage]):
    """Says what to expect next week of the sectors and themes that moved. An unfinished week gets no tendencies."""

    shape = Lens

    def required_citations(self, week: Week) -> tuple[MustCite, ...]:
        """Returns the last day's citation alone, since that is the only day which this agent is shown."""
        return super().required_citations(week)[-1:]

    def by_rules(self, board: Board) -> LensStage:
        claims = board.stages["flow_tracker"].claims if board.week.finished else ()
        found = [_tendency_by_rules(claim, flow) for claim in claims if (flow := board.flow(claim.subject)).usual]
        markets = ([item for item in found if item and item.market == market][:A_MARKET] for market in ("US", "KR"))
        return LensStage(
            cited=self.required_citations(board.week), tendencies=tuple(item for market in markets for item in market)
        )

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        week = board.week
        if not week.finished:
            return None
        return {
            "days": days_to_cite(week.days[-1:]),
            "flows": add_flows(sheet, week, (flow for flow in week.flows if flow.usual)),
            "claims": [picked(claim, "subject", "direction", "check") for claim in board.stages["flow_tracker"].claims],
            "causes": [
                picked(cause, "theme", "material", "sector") | {"points": sheet.points([cause.why])}
                for cause in board.stages["material_cause"].causes
            ],
            "last_lens": [picked(item, "subject", "direction", "outcome") for item in week.last_lens or ()],
        }

    def content_errors(self, board: Board, answer: Lens) -> Iterator[str]:
        offered = (flow.subject for flow in board.week.flows if flow.usual)
        yield from choice_errors((item.subject for item in answer.tendencies), offered, "flows")

    def from_answer(self, board: Board, answer: Lens, model: str) -> LensStage:
        tendencies = (
            _tendency(board.flow(item.subject), item.direction, item.why.phrase()) for item in answer.tendencies
        )
        return LensStage(cited=cited_in(answer, board.week), tendencies=tuple(tendencies))
