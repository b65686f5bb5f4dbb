"""The narrator and the theme ranker. Each ends in a call for the next session, so that it too has a record."""

from collections.abc import Iterable, Iterator

from msgspec.structs import asdict, replace
from pydantic import Field

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.domain.marking import QUIET, direction_of
from bokgi.domain.phrases import phrase
from bokgi.lib.llm.answers import Answer
from bokgi.lib.llm.market_facts import add_investors, add_materials, add_spread
from bokgi.lib.llm.one_case import choice_errors
from bokgi.lib.llm.sheet import Sheet
from bokgi_contracts.brief.facts import Direction, IndexDay, Lead, SessionFacts, ThemeDay
from bokgi_contracts.brief.results import CallsView, Facts, Signal
from bokgi_contracts.core.phrases import Phrase

LEADERS = 3
# On a day when the market falls, a theme can beat it broadly with few of its members rising.
MOST_ROSE = 0.6


def _outlook(lead: Lead, direction: Direction, judge: str = "rules") -> Signal:
    """Returns a low-confidence call for the next session, which is scored but is not one of the signals."""
    return Signal(**asdict(replace(lead, direction=direction)), confidence="LOW", role="outlook", judged_by=judge)


def _session(facts: Facts) -> SessionFacts:
    """Returns the facts about the session that has just closed, which every closing brief has."""
    assert facts.session, "a closing brief has one"
    return facts.session


def _kospi(facts: Facts) -> IndexDay | None:
    """Returns KOSPI's day, or None if its change is unknown."""
    return next((day for day in _session(facts).indices if day.index == "KOSPI" and day.change is not None), None)


def _foreign_net_buying(facts: Facts) -> int | None:
    """Returns foreigners' net buying on KOSPI in won, if it is known."""
    flows = _session(facts).flows
    return next((flow.net_buy_krw for flow in flows if (flow.market, flow.investor) == ("KOSPI", "foreign")), None)


def _add_themes(sheet: Sheet, session: SessionFacts) -> dict[str, list[str]]:
    """Adds the day of the strongest and the weakest themes, and returns their names."""
    sides = {"strongest": session.strongest, "weakest": session.weakest}
    for day in (*session.strongest, *session.weakest):
        add_spread(sheet.theme(day.theme, day.theme).add("theme_day", day), day.spread)
    return {side: [day.theme for day in days] for side, days in sides.items()}


class Narrator(BriefAgent[CallsView]):
    """Tells the session's story, and says whether KOSPI's move should carry on or fade."""

    def by_rules(self, board: Board) -> CallsView:
        facts = board.facts
        says = list(self._story(board.facts))
        kospi = _kospi(facts)
        breadth = _session(facts).breadth
        bought = _foreign_net_buying(facts)
        if not (kospi and kospi.change and breadth) or abs(kospi.z or 0) < QUIET:
            return CallsView(says=tuple(says))
        backed = breadth.median * kospi.change > 0 and (bought or 0) * kospi.change >= 0
        key = "story.carries" if backed else "story.fades"
        says.append(phrase(f"{key}_on_breadth" if bought is None else key))
        return CallsView(says=tuple(says), calls=self._calls(facts, carries=backed, judge="rules"))

    def _calls(self, facts: Facts, *, carries: bool, judge: str) -> tuple[Signal, ...]:
        """Returns the outlook for KOSPI: today's direction if the move `carries`, and else the opposite."""
        kospi = _kospi(facts)
        change = kospi.change if kospi and kospi.change else 0
        direction = direction_of(change if carries else -change)
        return tuple(_outlook(lead, direction, judge) for lead in facts.leads if lead.source == "narrator")

    def _story(self, facts: Facts) -> Iterator[Phrase]:
        """Yields sentences on KOSPI's path, how much of it came from the US, the breadth and foreigners' trading."""
        kospi = _kospi(facts)
        session = _session(facts)
        if kospi and kospi.change is not None and kospi.at_open is not None:
            after = (1 + kospi.change) / (1 + kospi.at_open) - 1
            yield phrase("story.opened", at_open=kospi.at_open, after=after)
            expected = kospi.expected_from_us
            if expected is not None and abs(kospi.z or 0) >= QUIET:
                share = expected / kospi.change
                if share >= 0.5:
                    key = "imported"
                elif share >= 0.15:
                    key = "amplified"
                else:
                    key = "home_made"
                yield phrase(f"story.night_{key}", expected=expected)
        if breadth := session.breadth:
            narrow = kospi and kospi.change and breadth.median * kospi.change < 0
            yield phrase("story.narrow" if narrow else "story.breadth", **asdict(breadth))
        for flow in session.flows:
            if (flow.market, flow.investor) == ("KOSPI", "foreign"):
                key = "story.bought" if flow.net_buy_krw > 0 else "story.sold"
                yield phrase(key, amount=abs(flow.net_buy_krw))

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        facts = board.facts
        session = _session(facts)
        if not _kospi(facts):
            return None
        for day in session.indices:
            sheet.index(day.index, day.index).add("index_day", day)
        sheet.under("breadth").add("breadth", session.breadth)
        add_investors(sheet.under("flows"), session.flows, "net_buy_krw", "net_buy_5d_krw")
        for gauge in facts.gauges:
            night = sheet.under("us_night", period=phrase("span.night_before", date=facts.date))
            night.index(gauge.symbol, gauge.symbol).add("gauge", change=gauge.change)
        materials = add_materials(sheet, facts.materials, "age", "direction")
        return {"date": facts.date, **_add_themes(sheet, session), "materials": materials}

    def from_answer(self, board: Board, answer: Answer, model: str) -> CallsView:
        if answer.verdict == "NO_CALL":
            return CallsView()
        return CallsView(calls=self._calls(board.facts, carries=answer.verdict == "CARRIES", judge=model))


class Leaders(Answer):
    themes: list[str] = Field(max_length=LEADERS, description="Of `strongest`, those that should lead again.")


def _should_lead_again(day: ThemeDay) -> bool:
    """Returns whether the theme's rise was broad, came on heavy trading, added to its week, and is not overheating."""
    spread = day.spread
    if spread is None or spread.rising < MOST_ROSE * spread.members:
        return False
    broad = spread.median >= day.change - day.excess / 2
    return broad and (day.excess_5d or 0) > 0 and (day.money_ratio or 0) >= 1 and day.stage != "overheating"


class Ranker(BriefAgent[CallsView]):
    """Names those of today's strongest themes that should lead again."""

    shape = Leaders

    def by_rules(self, board: Board) -> CallsView:
        themes = [day.theme for day in _session(board.facts).strongest if _should_lead_again(day)][:LEADERS]
        says = phrase("story.leaders", themes=", ".join(themes)) if themes else phrase("story.no_leaders")
        return CallsView(says=(says,), calls=self._calls(board, themes, "rules"))

    def _calls(self, board: Board, themes: list[str], judge: str) -> tuple[Signal, ...]:
        """Returns an outlook of UP for each of these themes."""
        return tuple(_outlook(lead, "UP", judge) for lead in board.facts.leads if lead.target in themes)

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        session = _session(board.facts)
        return {"date": board.facts.date, **_add_themes(sheet, session)} if session.strongest else None

    def objections(self, board: Board, answer: Leaders) -> Iterable[str]:
        return choice_errors(answer.themes, (day.theme for day in _session(board.facts).strongest), "strongest themes")

    def from_answer(self, board: Board, answer: Leaders, model: str) -> CallsView:
        return CallsView(calls=self._calls(board, answer.themes, model))
