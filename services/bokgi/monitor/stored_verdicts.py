"""What the agents said when a call was made, read back from the journal for D9."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args

from bokgi.domain.gates import passes
from bokgi.lib.records.model_book import BookDay
from bokgi_contracts.core.common import Agent, Gate, Reason, Signal, StockVerdict
from bokgi_contracts.discovery.agents.chart import D2Output
from bokgi_contracts.discovery.agents.earnings import D6Output
from bokgi_contracts.discovery.agents.macro import D1Output
from bokgi_contracts.discovery.agents.positions import Advice, ChartWarnings, D8Output, Position
from bokgi_contracts.discovery.agents.self_check import CallFacts, Said
from bokgi_contracts.discovery.agents.strength import D3Output
from bokgi_contracts.discovery.agents.theme import D4Output
from bokgi_contracts.discovery.registry import STOCK_GATES

VerdictLoader = Callable[[str, Agent], list[Any] | None]


def advice_given(reviews: Sequence[D8Output] | None) -> dict[str, Position]:
    """Returns D8's advice by code. A stock that is held from several days is one call: the gravest advice on it."""
    positions = (held for review in reviews or () for held in review.positions)
    return {held.code: held for held in sorted(positions, key=lambda held: get_args(Advice).index(held.status))}


def verdicts_behind(call: CallFacts, day: BookDay, load: VerdictLoader) -> tuple[Said, ...]:
    """Returns a summary of each stored verdict that led to the call."""
    if not day.own_run:
        # Decided by rule beside another strategy's run, whose verdicts are that strategy's.
        return ()
    if call.code is None:
        return tuple(map(_summarize_macro, load(day.run_id, "D1") or ()))
    if call.kind == "hold":
        return tuple(_summarize_advice(advice_given(load(day.run_id, "D8"))[call.code]))
    [choice] = load(day.run_id, "D7") or []
    gates = next(pick.verdict_chain for pick in choice.picks if pick.code == call.code)
    summaries = [_summarize_macro(verdict) for verdict in load(day.run_id, "D1") or () if "D1" in gates]
    for gate in STOCK_GATES:
        summaries += (
            _summarize_gate(gate, verdict) for verdict in load(day.run_id, gate) or () if verdict.code == call.code
        )
    overruled = choice.rules is not None and call.code not in choice.rules.codes
    return (*summaries, Said(agent="D7", verdict=choice.verdict, overruled_rules=overruled))


def _summarize_macro(verdict: D1Output) -> Said:
    """Returns D1's verdict with the signals that spoke against it, and whether a model overruled the rules."""
    against = verdict.signals_supporting if verdict.verdict == "NEGATIVE" else verdict.signals_opposing
    return Said(
        agent="D1",
        verdict=verdict.verdict,
        warnings=_signal_warnings(against),
        thin_data=verdict.confidence == "LOW" and any(reason.key == "d1.gaps" for reason in verdict.reasons),
        overruled_rules=verdict.rules is not None
        and (verdict.rules.verdict == "NEGATIVE") != (verdict.verdict == "NEGATIVE"),
    )


def _summarize_gate(gate: Gate, verdict: StockVerdict) -> Said:
    """Returns a gate's verdict with its warnings, and whether a model passed what the rules would drop."""
    rules = verdict.rules
    return Said(
        agent=gate,
        verdict=verdict.verdict,
        warnings=_warnings(verdict),
        thin_data=verdict.verdict in ("UNKNOWN", "UNAVAILABLE"),
        overruled_rules=rules is not None and not passes(gate, rules.verdict, rules.confidence),
    )


def _warnings(verdict: StockVerdict) -> tuple[Reason, ...]:
    """Returns the verdict's reasons that spoke against buying the stock."""
    match verdict:
        case D2Output(bear_signals=signals):
            return _signal_warnings(signals)
        case D3Output(rs_trend="recent_weak"):
            return tuple(reason for reason in verdict.reasons if reason.key == "d3.recent_weak")
        case D4Output(lifecycle_stage="overheating" | "fading" | "lagging" | "extinction"):
            return tuple(reason for reason in verdict.reasons if reason.key == "d4.stage")
        case D6Output(verdict="NEGATIVE"):
            return verdict.reasons[:1]
    return ()


def _signal_warnings(signals: Sequence[Signal]) -> tuple[Reason, ...]:
    return tuple(Reason(f"signal.{signal.name}_{signal.direction}", {"value": signal.value}) for signal in signals)


def _summarize_advice(held: Position) -> Iterator[Said]:
    """Yields D8's advice on a position, after D1's verdict if the advice only passed on the macro alarm."""
    if held.status != "HOLD" and any(warning.key == "d8.macro_turned_on" for warning in held.warnings):
        yield Said(agent="D1", verdict="NEGATIVE")
    noted = (note for note in held.notes if note.key.removeprefix("d8.") in ChartWarnings.__struct_fields__)
    yield Said(
        agent="D8",
        verdict=held.status,
        warnings=tuple(noted) if held.status == "HOLD" else (),
        overruled_rules=held.rules_status is not None and (held.rules_status == "HOLD") != (held.status == "HOLD"),
    )
