"""Second: prices have said which themes mattered. This asks what came before their moves."""

import datetime as dt
from collections.abc import Iterator

from pydantic import Field

from bokgi.domain.marking import direction_of, opposite, sign
from bokgi.domain.panels.paths import THEME_LEADERS
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Part, Statement
from bokgi.lib.llm.market_facts import add_materials
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.market.materials import title_with_company
from bokgi.retro.agents.base import Board, Reading, RetroAgent, cited_in
from bokgi.retro.agents.case_facts import about_flow, add_flows, days_to_cite
from bokgi_contracts.brief.facts import Material
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.retro.results import Cause, CauseStage, Claim, Flow, Week

MOST_IGNORED = 2


def _korean_claims(board: Board) -> list[Claim]:
    """Returns the flow tracker's claims about Korean themes."""
    return [claim for claim in board.stages["flow_tracker"].claims if claim.market == "KR"]


def _biggest_day(flow: Flow, week: Week) -> tuple[dt.date, float]:
    """Returns the date and size of the theme's largest daily move in the direction of its week."""
    moves = ((day.date, move) for day, move in zip(week.days, flow.daily, strict=True) if move is not None)
    return max(moves, key=lambda pair: pair[1] * flow.excess)


def _is_about(material: Material, flow: Flow) -> bool:
    """Returns whether the material is about the theme, or about one of its largest members."""
    named = material.moves_theme and material.themes[0].theme == flow.subject
    return named or material.code in flow.members[:THEME_LEADERS]


def _public_by(date: dt.date, board: Board) -> list[Material]:
    """Returns the materials known by that day's close. What came out that evening reports the move, and is no cause."""
    return [item for item in board.week.materials if item.known_at <= board.calendar.closes_at(date)]


def _night_before(date: dt.date, sector: str, board: Board) -> float | None:
    """Returns a US sector's excess in the night that led into this session."""
    day = next(day for day in board.week.days if day.date == date)
    return next((night.excess for night in day.global_flow or () if night.symbol == sector), None)


def _sectors_behind(flow: Flow, board: Board) -> list[str]:
    """Returns the US sectors that the theme has followed, and that went its way in the night before its biggest day.

    They must also have moved clearly, on the night before one of its big days or over the week.
    """
    date, _ = _biggest_day(flow, board.week)
    moves = (move for move in board.week.moves if move.theme == flow.subject and move.excess * flow.excess > 0)
    claims = board.stages["flow_tracker"].claims
    same_way = (board.flow(claim.subject) for claim in claims if sign(claim.direction) * flow.excess > 0)
    arrived = (other.subject for other in same_way if any(item.theme == flow.subject for item in other.arrivals))
    clear = dict.fromkeys(filter(None, (*(move.sector for move in moves), *arrived)))
    return [sector for sector in clear if (_night_before(date, sector, board) or 0) * flow.excess > 0]


def _cause(claim: Claim, board: Board) -> Cause:
    """Returns the rules' cause of a theme's week: a material, a US sector, a rebound, or none found."""
    week = board.week
    flow = board.flow(claim.subject)
    date, move = _biggest_day(flow, week)
    about = (item for item in _public_by(date, board) if _is_about(item, flow))
    material = next((item for item in about if item.direction == direction_of(flow.excess)), None)
    sector = next(iter(_sectors_behind(flow, board)), None)
    reasons = [Reason("cause.day", {"date": str(date), "move": move})]
    if material:
        reasons.append(Reason("cause.material", {"title": title_with_company(material), "date": str(material.date)}))
    if sector:
        reasons.append(Reason("cause.night", {"sector": sector, "excess": _night_before(date, sector, board)}))
    if not (material or sector):
        rebound = flow.week_before and flow.usual and flow.week_before * sign(claim.direction) <= -flow.usual
        reasons.append(Reason("cause.reversal", {"before": flow.week_before}) if rebound else Reason("cause.none"))
    return Cause(
        theme=flow.subject, material=material.id if material else None, sector=sector, why=Phrase(tuple(reasons))
    )


def _allowed_causes(flow: Flow, board: Board) -> dict[str, list[str]]:
    """Returns the materials and the US sectors that may be named as this theme's cause, by their field in the case."""
    date, _ = _biggest_day(flow, board.week)
    return {
        "public_by_then": [item.id for item in _public_by(date, board)],
        "sectors_behind": _sectors_behind(flow, board),
    }


def _add_theme(sheet: Sheet, flow: Flow, board: Board) -> dict[str, object]:
    """Adds a theme's week and its biggest day, and returns the causes that it may be given."""
    date, move = _biggest_day(flow, board.week)
    about_flow(sheet, flow).on(date, "biggest_day").add("KR_flow", excess=move)
    [shown] = add_flows(sheet, board.week, [flow])
    return shown | _allowed_causes(flow, board)


class Explained(Part):
    theme: str
    material: str | None = Field(description="A material's id, if one explains it.")
    sector: str | None = Field(description="A US sector's symbol, if one does.")
    why: Statement


class Causes(Reading):
    causes: list[Explained] = Field(max_length=12, description="One for each of `themes`.")


class MaterialCause(RetroAgent[CauseStage]):
    """Names the material or the US sector behind each Korean theme that clearly beat or lagged the market."""

    shape = Causes

    def by_rules(self, board: Board) -> CauseStage:
        moved = [flow for flow in board.week.flows if flow.market == "KR"]
        first = board.week.days[0].date
        last = board.week.days[-1].date
        loud = (
            item for item in board.week.materials if item.moves_theme and item.direction and first <= item.date < last
        )
        ignored = [item for item in loud if not any(_is_about(item, flow) for flow in moved)][:MOST_IGNORED]
        return CauseStage(
            cited=self.required_citations(board.week),
            causes=tuple(_cause(claim, board) for claim in _korean_claims(board)),
            says=tuple(
                phrase("cause.ignored", title=title_with_company(item), date=str(item.date), theme=item.themes[0].theme)
                for item in ignored
            ),
        )

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        flows = [board.flow(claim.subject) for claim in _korean_claims(board)]
        if not flows:
            return None
        week = board.week
        behind = {sector for flow in flows for sector in _sectors_behind(flow, board)}
        return {
            "days": days_to_cite(week.days),
            "themes": [_add_theme(sheet, flow, board) for flow in flows],
            "us_sectors": add_flows(sheet, week, (flow for flow in week.flows if flow.subject in behind)),
            "materials": add_materials(sheet, week.materials, "direction", "moves_theme"),
        }

    def content_errors(self, board: Board, answer: Causes) -> Iterator[str]:
        themes = {claim.subject: _allowed_causes(board.flow(claim.subject), board) for claim in _korean_claims(board)}
        if sorted(cause.theme for cause in answer.causes) != sorted(themes):
            yield f"causes must be for exactly these themes: {', '.join(themes)}"
        for cause in (cause for cause in answer.causes if cause.theme in themes):
            for chosen, field in ((cause.material, "public_by_then"), (cause.sector, "sectors_behind")):
                if chosen is not None and chosen not in themes[cause.theme][field]:
                    yield f"{chosen!r} is not in {field} of {cause.theme}"
            against = opposite(direction_of(board.flow(cause.theme).excess))
            if any(item.id == cause.material and item.direction == against for item in board.week.materials):
                yield f"{cause.material!r} points the other way from {cause.theme}"

    def from_answer(self, board: Board, answer: Causes, model: str) -> CauseStage:
        causes = (
            Cause(theme=item.theme, material=item.material, sector=item.sector, why=item.why.phrase())
            for item in answer.causes
        )
        return CauseStage(cited=cited_in(answer, board.week), causes=tuple(causes))
