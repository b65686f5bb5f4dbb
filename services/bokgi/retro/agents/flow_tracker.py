"""First: what beat the market and what lagged it. Code checks each claim against the member stocks."""

from collections.abc import Iterator
from typing import Literal, get_args

from pydantic import Field

from bokgi.domain.marking import sign
from bokgi.domain.panels.america import MIN_MEMBERS_TO_JUDGE, hidden_move
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Part
from bokgi.lib.llm.market_facts import add_investors, add_spread, add_us_sector
from bokgi.lib.llm.one_case import choice_errors
from bokgi.lib.llm.sheet import Sheet
from bokgi.retro.agents.base import Board, Reading, RetroAgent, cited_in
from bokgi.retro.agents.case_facts import add_flows, days_to_cite, of_week
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.retro.results import Claim, ClaimCheck, Flow, FlowDirection, FlowStage, Week

# In a usual week's moves.
CLEAR = 0.75
MOST_MEMBERS = 0.6
A_SIDE = 3


def check_claim(flow: Flow, direction: FlowDirection) -> Claim:
    """Returns the claim that the sector or theme went this way against its market, checked against its members."""
    way = sign(direction)
    spread = flow.spread
    members = 0
    agreeing = 0
    leader = None
    if spread:
        members = spread.members
        agreeing = spread.rising if way > 0 else members - spread.rising
        leader = spread.best if way > 0 else spread.worst
    # The rest must have made a third of the move, or a few large gains could pass for a broad one.
    rest = min(spread.median * way, (flow.without_leader or 0) * way) if spread else 0
    check: ClaimCheck
    if agreeing >= MOST_MEMBERS * members and rest > max(flow.excess * way / 3, 0):
        check = "BROAD"
    elif flow.excess * way <= 0:
        check = "CONTRADICTED"
    else:
        check = "CONCENTRATED" if spread else "UNCHECKED"
    return Claim(
        market=flow.market,
        subject=flow.subject,
        direction=direction,
        check=check,
        agreeing=agreeing,
        members=members,
        leader=leader,
    )


def _pace(flow: Flow) -> float:
    """Returns the week's excess in usual weekly moves.

    A fund's large holdings speak for it where they moved further than it did.
    """
    spread = (
        flow.spread if flow.market == "US" and flow.spread and flow.spread.members >= MIN_MEMBERS_TO_JUDGE else None
    )
    return max(flow.excess, spread.median if spread else 0, key=abs) / flow.usual if flow.usual else 0


class Moved(Part):
    subject: str = Field(description="A `subject` under `flows`.")
    direction: Literal["IN", "OUT"]


class Tracking(Reading):
    claims: list[Moved] = Field(max_length=4 * A_SIDE)


class FlowTracker(RetroAgent[FlowStage]):
    """Names the US sectors and Korean themes that clearly beat their market, and those that lagged it."""

    shape = Tracking

    def by_rules(self, board: Board) -> FlowStage:
        week = board.week
        claims = []
        for market in ("US", "KR"):
            for direction in get_args(FlowDirection):
                largest_first = sorted(
                    (flow for flow in week.flows if flow.market == market), key=lambda flow: -abs(flow.excess)
                )
                clear = [flow for flow in largest_first if _pace(flow) * sign(direction) >= CLEAR]
                # One that only its holdings show would always rank last, and is the one that a reader would miss.
                hidden = [flow for flow in clear[A_SIDE:] if abs(flow.excess) < CLEAR * (flow.usual or 0)]
                claims += [check_claim(flow, direction) for flow in (*clear[:A_SIDE], *hidden)]
        return FlowStage(cited=self.required_citations(week), claims=tuple(claims), says=tuple(_overview(week)))

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        week = board.week
        whole = of_week(sheet, week).add("week", week)
        add_investors(whole.under("investors"), week.investors, "net_buy_krw")
        for day in week.days:
            night = sheet.under(f"global_flow.{day.date}", period=phrase("span.night_before", date=day.date))
            for sector in filter(hidden_move, day.global_flow or ()):
                add_us_sector(night, sector, sector.symbol)
        for flow in week.flows:
            for arrival in flow.arrivals:
                about = whole.theme(arrival.theme, f"{flow.subject}.arrivals.{arrival.theme}").add("KR_flow", arrival)
                add_spread(about, arrival.spread, "excess_spread")
        return {"days": days_to_cite(week.days), "flows": add_flows(sheet, week, week.flows)}

    def content_errors(self, board: Board, answer: Tracking) -> Iterator[str]:
        flows = {flow.subject: flow for flow in board.week.flows}
        yield from choice_errors((claim.subject for claim in answer.claims), flows, "flows")
        for claim in answer.claims:
            if claim.subject in flows and check_claim(flows[claim.subject], claim.direction).check == "CONTRADICTED":
                yield f"neither {claim.subject} nor its members show money going {claim.direction}"

    def from_answer(self, board: Board, answer: Tracking, model: str) -> FlowStage:
        claims = (check_claim(board.flow(claim.subject), claim.direction) for claim in answer.claims)
        return FlowStage(cited=cited_in(answer, board.week), claims=tuple(claims))


def _overview(week: Week) -> Iterator[Phrase]:
    """Yields sentences on the two largest stocks' share of trading, and on moves that a sector's fund hid."""
    if week.top_two_value_share is not None:
        yield phrase("money_flow.top_two_share", share=week.top_two_value_share)
    nights = [*((day.date, day.global_flow) for day in week.days), (None, week.friday_us_close)]
    for date, sector in ((date, sector) for date, sectors in nights for sector in sectors or ()):
        if spread := hidden_move(sector):
            figures = {"change": sector.change, "members": spread.members, "median": spread.median}
            yield phrase(
                "money_flow.hidden" if date else "money_flow.hidden_friday",
                sector=sector.symbol,
                date=str(date),
                **figures,
            )
