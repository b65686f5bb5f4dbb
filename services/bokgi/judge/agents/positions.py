"""D8: are the open positions in order? Its statuses are advice: the strategy's record holds to the end."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from bokgi.domain.strategy import Strategy
from bokgi.judge.base import Assignment, DiscoveryAgent, new_case, new_sheet
from bokgi.lib.llm.agent import Answers
from bokgi.lib.store.wire import first_that_fit
from bokgi_contracts.core.common import Call, Reason, RulesCall
from bokgi_contracts.discovery.agents.positions import Advice, D8Input, D8Output, Holding, HoldingFacts, Position

if TYPE_CHECKING:
    from bokgi.lib.llm.answers import Answer
    from bokgi.lib.llm.cases import Case

MACRO_ALARM = "NEGATIVE_HIGH"
OPINION_BYTES = 48 * 1024


class PositionsAgent(DiscoveryAgent[D8Input, D8Output]):
    name = "D8"

    def by_rules(self, given: Assignment[D8Input]) -> list[D8Output]:
        warn_below = given.strategy.advice.warn_below
        return [
            _verdict(package, tuple(_review_position(holding, warn_below) for holding in package.blocks.positions))
            for package in given.packages
        ]

    def cases(self, given: Assignment[D8Input], ruled: list[D8Output]) -> "list[Case]":
        """Returns one case for each position of the model book."""
        return [
            _case(holding, package, given.strategy)
            for package in given.packages
            for holding in package.blocks.positions
        ]

    def apply_to(self, package: D8Input, ruled: D8Output, answers: Answers, strategy: Strategy) -> D8Output:
        """Returns the verdict that follows from the model's status of each position that it answered on."""
        positions = []
        answered = []
        for holding, position in zip(package.blocks.positions, ruled.positions, strict=True):
            advice = answers.get(_case_id(holding))
            if advice is None or isinstance(advice, Reason):
                positions.append(replace(position, model_failure=advice))
            else:
                answered.append(advice)
                positions.append(
                    replace(
                        position, status=advice.answer.verdict, opinion=advice.opinion, rules_status=position.status
                    )
                )
        verdict = _verdict(package, _abridge_opinions(positions))
        if not answered:
            return verdict
        return replace(
            verdict,
            judged_by=answered[0].opinion.model,
            tools_used=tuple(dict.fromkeys(tool for advice in answered for tool in advice.tools_used)),
            rules=RulesCall(verdict=ruled.verdict, confidence=ruled.confidence),
        )


def _verdict(package: D8Input, positions: tuple[Position, ...]) -> D8Output:
    """Returns the verdict on the whole book: these reviewed positions, and the user's holdings."""
    holdings = package.blocks.holdings
    kept = {held.code for held in holdings if held.action != "exit"}
    # The strategy's worry about a stock that the user holds is an opinion, and must not read as a second order.
    positions = tuple(
        replace(position, status="WARN") if position.status == "EXIT" and position.code in kept else position
        for position in positions
    )
    book_statuses = [position.status for position in positions]
    user_statuses = [held.status for held in holdings]
    if positions:
        reasons = [_tally("d8.tally", book_statuses)]
    else:
        reasons = [Reason("account.model_book_empty" if holdings else "d8.empty")]
    if holdings:
        reasons.append(_tally("account.tally", user_statuses))

    statuses = {*book_statuses, *user_statuses}
    verdict: Call = "NEUTRAL"
    if "EXIT" in statuses:
        verdict = "NEGATIVE"
    elif "WARN" in statuses:
        verdict = "UNKNOWN"
    prices = (*(position.current_ret for position in positions), *(held.close for held in holdings))
    return D8Output(
        package_id_in=package.package_id,
        date=package.date,
        as_of=package.date,
        verdict=verdict,
        confidence="LOW" if None in prices else "HIGH",
        reasons=tuple(reasons),
        positions=positions,
        settled=package.blocks.settled,
        holdings=holdings,
    )


def _tally(key: str, statuses: Iterable[str]) -> Reason:
    """Returns a reason that counts each status."""
    count = Counter(statuses)
    return Reason(key, {"hold": count["HOLD"], "warn": count["WARN"], "exit": count["EXIT"]})


def _review_position(holding: HoldingFacts, warn_below: float) -> Position:
    """Returns the rules' advice on one position, with its warnings and notes."""
    regime = holding.regime_snapshot
    current = holding.pnl.current_ret
    # Once the macro verdict has recovered, the strategy may be buying the same stock again.
    has_turned = regime.today_d1_verdict == MACRO_ALARM and regime.entry_d1_verdict != MACRO_ALARM
    is_alarmed = has_turned and bool(regime.alarm_days)
    warnings = []
    if is_alarmed:
        warnings.append(Reason("d8.macro_turned_on", {"date": str(regime.alarm_days[0])}))
    if current is None:
        warnings.append(Reason("d8.no_price"))
    elif current < warn_below:
        warnings.append(Reason("d8.deep_loss", {"current_ret": current, "limit": warn_below}))
    if holding.halted:
        warnings.append(Reason("d8.halted_past_exit" if holding.days_remaining == 0 else "d8.halted"))

    status: Advice = "HOLD"
    if is_alarmed:
        status = "EXIT"
    elif warnings:
        status = "WARN"
    notes = [Reason(f"d8.{name}") for name, fired in asdict(holding.chart_warning_signals).items() if fired]
    if events := holding.events_since_entry:
        notes.append(Reason("d8.event", {"date": str(events[-1].date), "title": events[-1].title}))
    return Position(
        **{name: getattr(holding, name) for name in Holding.__struct_fields__},
        **asdict(holding.pnl),
        status=status,
        warnings=tuple(warnings),
        notes=tuple(notes),
    )


def _case_id(holding: HoldingFacts) -> str:
    """Returns the code with the day of the pick, because a stock can be held from more than one day."""
    return f"{holding.code}/{holding.signal_date}"


def _case(holding: HoldingFacts, package: D8Input, strategy: Strategy) -> "Case":
    """Returns one position as a case."""
    backdrop = holding.regime_snapshot
    sheet = new_sheet().stock(holding.name).add("position", holding).add("position", holding.pnl)
    sheet.under("chart_warning_signals").add("chart_warning_signals", holding.chart_warning_signals)
    sheet.index("KOSPI", "KOSPI").add("position", current_ret=holding.pnl.kospi_ret)
    if backdrop.alarm_days:
        sheet.add("position", first_alarm=backdrop.alarm_days[0])
    events = [
        sheet.event(f"event.{number}", event.kind, event.date, event.title)
        for number, event in enumerate(holding.events_since_entry or ())
    ]
    setting = {
        "date": package.date,
        "code": holding.code,
        "warn_below": strategy.advice.warn_below,
        **asdict(backdrop),
        "events_since_entry": None if holding.events_since_entry is None else events,
    }

    def objections(answer: "Answer") -> Iterator[str]:
        if (holding.pnl.current_ret is None or holding.halted) and answer.verdict == "HOLD":
            yield "a position that is halted, or has no price, cannot be HOLD"

    return new_case(_case_id(holding), sheet, setting, objections)


def _abridge_opinions(positions: Sequence[Position]) -> tuple[Position, ...]:
    """Blanks the model's words on the positions that do not fit in one message. Warnings keep theirs first."""
    warnings_first = sorted(positions, key=lambda held: held.status == "HOLD" and held.rules_status in ("HOLD", None))
    fitting = first_that_fit([held.opinion for held in warnings_first if held.opinion], OPINION_BYTES)

    def abridge(held: Position) -> Position:
        if held.opinion is None or any(held.opinion is opinion for opinion in fitting):
            return held
        blank = dict.fromkeys(held.opinion.reasoning, "")
        return replace(held, opinion=replace(held.opinion, reasoning=blank, evidence=()))

    return tuple(map(abridge, positions))


AGENT = PositionsAgent()
