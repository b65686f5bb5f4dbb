"""The three observers. Each is shown only its own facts, and answers only its own question."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import sqrt
from typing import Any, Literal

import msgspec
from pydantic import Field

from bokgi.briefing.agents.board import Board, BriefAgent
from bokgi.briefing.agents.case_facts import add_us_moves
from bokgi.domain.panels.america import hidden_move
from bokgi.domain.phrases import Value, phrase
from bokgi.lib.llm.answers import Answer, Part
from bokgi.lib.llm.market_facts import add_materials
from bokgi.lib.llm.one_case import choice_errors
from bokgi.lib.llm.sheet import Sheet
from bokgi.lib.market.materials import freshness
from bokgi_contracts.brief.facts import Gauge, OptionMood, SectorFlow
from bokgi_contracts.brief.results import Facts, GlobalView, Graded, MaterialView, Mood, SectorView
from bokgi_contracts.core.phrases import Phrase

# In usual moves.
NOTABLE = 0.5
STANDS_OUT = 1.0
APPETITE = {"SPY": 1, "SMH": 1, "IWM": 1, "HYG": 1, "VIX": -1}
# Two gauges and the way that each moved, where the pair says something that neither does alone.
PAIRS = {
    "rates_shrugged_off": (("TLT", -1), ("SMH", 1)),
    "rates_bite": (("TLT", -1), ("SMH", -1)),
    "flight_to_bonds": (("TLT", 1), ("SPY", -1)),
    "rates_relief": (("TLT", 1), ("SPY", 1)),
    "hedged_rise": (("SPY", 1), ("VIX", 1)),
    "calm_fall": (("SPY", -1), ("VIX", -1)),
    "chips_alone_up": (("SMH", 1), ("SPY", -1)),
    "chips_alone_down": (("SMH", -1), ("SPY", 1)),
    "selling_everything": (("GLD", -1), ("SPY", -1)),
    "oil_and_rates": (("USO", 1), ("TLT", -1)),
    "oil_relief": (("USO", -1), ("SPY", 1)),
}
PAIRS_REPORTED = 2
SECTORS_A_SIDE = 3
LIQUID_OPTIONS = 5_000
HEAVY_PUTS = 1.5
HEAVY_CALLS = 0.6
GRADE_A = 8
GRADE_B = 6
MOST_MATERIALS = 6


def pace(facts: Facts, item: Gauge | SectorFlow) -> float:
    """Returns its move in usual moves: that of the night in the morning, and of five sessions in the evening."""
    if facts.edition != "evening":
        return item.z or 0
    week = item.change_5d if isinstance(item, Gauge) else item.excess_5d
    return week / item.usual / sqrt(5) if week and item.usual else 0


def _span_data(facts: Facts) -> dict[str, object]:
    """Returns the opening of an observer's case: the date, and the span that it is to judge."""
    span = "the last five sessions" if facts.edition == "evening" else "the night"
    return {"date": facts.date, "us_sessions": facts.us_sessions, "judge": span}


def _mood(bids: Mapping[str, float]) -> Mood:
    """Returns the mood that the gauges show. A bid is a gauge's move towards risk, in usual moves.

    Whatever the others did, the mood is no better than mixed if the S&P 500 fell, and no worse if it rose.
    """
    towards_risk = any(bid >= NOTABLE for bid in bids.values())
    away_from_risk = any(bid <= -NOTABLE for bid in bids.values())
    if towards_risk:
        return "MIXED" if away_from_risk or bids["SPY"] < 0 else "RISK_ON"
    if away_from_risk:
        return "MIXED" if bids["SPY"] > 0 else "RISK_OFF"
    return "QUIET"


class GlobalObserver(BriefAgent[GlobalView]):
    """Says whether US markets sought risk or fled it, from the gauges."""

    def by_rules(self, board: Board) -> GlobalView:
        facts = board.facts
        moves = {
            gauge.symbol: gauge.change_5d if facts.edition == "evening" else gauge.change for gauge in facts.gauges
        }
        if moves.get("SPY") is None:
            return GlobalView(mood="UNKNOWN")
        paces = {gauge.symbol: pace(facts, gauge) for gauge in facts.gauges}
        bids = {symbol: paces.get(symbol, 0) * way for symbol, way in APPETITE.items()}
        mood = _mood(bids)
        clarity = {name: min(paces.get(symbol, 0) * way for symbol, way in pair) for name, pair in PAIRS.items()}
        clearest = sorted((name for name in PAIRS if clarity[name] >= NOTABLE), key=lambda name: -clarity[name])
        figures: dict[str, Value] = {symbol: moves.get(symbol) for symbol in ("SPY", "SMH", "VIX")}
        if mood == "MIXED":
            on = max(bids, key=bids.__getitem__)
            off = min(bids, key=bids.__getitem__)
            figures = {"on": on, "on_move": moves[on], "off": off, "off_move": moves[off]}
        says = [
            phrase(f"abroad.{mood}", span="five_sessions" if facts.edition == "evening" else "overnight", **figures)
        ]
        says += [
            phrase(f"abroad.{name}", **{symbol: moves[symbol] for symbol, _ in PAIRS[name]})
            for name in clearest[:PAIRS_REPORTED]
        ]
        return GlobalView(mood=mood, says=tuple(says))

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        facts = board.facts
        if self.by_rules(board).mood == "UNKNOWN":
            return None
        rates = facts.rates
        sheet.under("rates", as_of=rates.us_10y_date).add("rates", rates)
        sheet.under("rates", as_of=rates.usd_krw_date).add("exchange_rate", rates)
        return _span_data(facts) | {"gauges": add_us_moves(sheet, facts.gauges)}

    def from_answer(self, board: Board, answer: Answer, model: str) -> GlobalView:
        return GlobalView(mood=msgspec.convert(answer.verdict, Mood))


class SectorReading(Answer):
    into: list[str] = Field(max_length=SECTORS_A_SIDE, description="Symbols, clearest first.")
    out_of: list[str] = Field(max_length=SECTORS_A_SIDE)


class SectorObserver(BriefAgent[SectorView]):
    """Says which US sectors were clearly ahead of the market, and which behind it."""

    shape = SectorReading

    def by_rules(self, board: Board) -> SectorView:
        facts = board.facts
        ranked = sorted(facts.sectors, key=lambda sector: -abs(pace(facts, sector)))
        into, out_of = (
            [item for item in ranked if pace(facts, item) * way >= STANDS_OUT][:SECTORS_A_SIDE] for way in (1, -1)
        )
        says = [self._describe_flow(item, way) for way, side in (("into", into), ("out_of", out_of)) for item in side]
        if not says and any(pace(facts, sector) for sector in ranked):
            says = [phrase("sectors.none")]
        return SectorView(
            into=tuple(item.symbol for item in into),
            out_of=tuple(item.symbol for item in out_of),
            says=(*says, *_hidden_moves(facts.sectors), *_option_extremes(facts.options, facts.sectors)),
        )

    def _describe_flow(self, sector: SectorFlow, way: str) -> Phrase:
        """Returns a sentence on a sector that is ahead (`into`) or behind (`out_of`), and on its month."""
        if sector.excess_20d is None:
            month = "new"
        else:
            month = "adds" if (sector.excess_20d > 0) == (way == "into") else "turns"
        figures = {"day": sector.excess, "week": sector.excess_5d, "month": sector.excess_20d}
        return phrase(f"sectors.{way}_{month}", sector=sector.symbol, **figures)

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        facts = board.facts
        if not any(pace(facts, sector) for sector in facts.sectors):
            return None
        for mood in facts.options:
            sheet.us_sector(mood.symbol, mood.symbol).on(mood.date, "options").add("options", mood)
        return _span_data(facts) | {"sectors": add_us_moves(sheet, facts.sectors)}

    def objections(self, board: Board, answer: SectorReading) -> Iterable[str]:
        paces = {sector.symbol: pace(board.facts, sector) for sector in board.facts.sectors}
        yield from choice_errors([*answer.into, *answer.out_of], paces, "sectors")
        for way, symbols in ((1, answer.into), (-1, answer.out_of)):
            yield from (f"{symbol} moved the other way" for symbol in symbols if paces.get(symbol, way) * way <= 0)

    def from_answer(self, board: Board, answer: SectorReading, model: str) -> SectorView:
        return SectorView(into=tuple(answer.into), out_of=tuple(answer.out_of))


def _hidden_moves(sectors: Sequence[SectorFlow]) -> Iterator[Phrase]:
    """Yields a sentence for each sector whose fund hides how its members moved."""
    for sector in sectors:
        if spread := hidden_move(sector):
            yield phrase(
                "sectors.hidden",
                sector=sector.symbol,
                change=sector.change,
                members=spread.members,
                median=spread.median,
            )


def _option_extremes(options: Sequence[OptionMood], sectors: Sequence[SectorFlow]) -> Iterator[Phrase]:
    """Yields a sentence for each sector whose liquid options lean heavily to puts or to calls."""
    months = {sector.symbol: sector.excess_20d for sector in sectors}
    for mood in options:
        puts = mood.put_call_volume
        month = months.get(mood.symbol)
        if mood.contracts_traded >= LIQUID_OPTIONS and puts and month and not HEAVY_CALLS < puts < HEAVY_PUTS:
            if puts <= HEAVY_CALLS:
                meaning = "calls"
            elif month > 0:
                meaning = "hedging"
            else:
                meaning = "bearish"
            yield phrase(f"sectors.options_{meaning}", sector=mood.symbol, puts=puts, month=month)


class GradedMaterial(Part):
    id: str
    grade: Literal["A", "B"]
    direction: Literal["UP", "DOWN", "UNCLEAR"]


class MaterialReading(Answer):
    kept: list[GradedMaterial] = Field(
        max_length=MOST_MATERIALS, description="Weightiest first. What is not here is dropped."
    )


class MaterialObserver(BriefAgent[MaterialView]):
    """Keeps the headlines and filings that matter, and grades each A or B."""

    shape = MaterialReading

    def by_rules(self, board: Board) -> MaterialView:
        weighty = [item for item in board.facts.materials if freshness(item) >= GRADE_B][:MOST_MATERIALS]
        return MaterialView(
            kept=tuple(
                Graded(id=item.id, grade="A" if freshness(item) >= GRADE_A else "B", direction=item.direction)
                for item in weighty
            )
        )

    def fill_case(self, board: Board, sheet: Sheet) -> dict[str, object] | None:
        materials = add_materials(sheet, board.facts.materials, "age", "moves_theme")
        return {"date": board.facts.date, "materials": materials} if materials else None

    def objections(self, board: Board, answer: MaterialReading) -> Iterable[str]:
        return choice_errors(
            (item.id for item in answer.kept), (item.id for item in board.facts.materials), "materials"
        )

    def from_answer(self, board: Board, answer: MaterialReading, model: str) -> MaterialView:
        return MaterialView(
            kept=tuple(
                Graded(id=item.id, grade=item.grade, direction=None if item.direction == "UNCLEAR" else item.direction)
                for item in answer.kept
            )
        )


OBSERVERS: tuple[BriefAgent[Any], ...] = (
    GlobalObserver("global_observer"),
    SectorObserver("sector_observer"),
    MaterialObserver("material_observer"),
)
