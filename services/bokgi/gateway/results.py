"""A run's result, gathered from its events in the journal."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from bokgi.domain.calendar import DAY, SEOUL
from bokgi.domain.candidates import candidate_of
from bokgi.domain.strategy import Strategy
from bokgi.domain.strategy_file import parse_strategy
from bokgi.gateway.runs.policy import is_sealed
from bokgi.lib.desk import Desk
from bokgi.lib.records.discoveries import verdicts_of
from bokgi.lib.records.model_book import model_book, own_decision
from bokgi.lib.records.run_inputs import DiscoveryInputs
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import is_watch_only
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.core.runs import Run
from bokgi_contracts.discovery.events import (
    D1Packages,
    D7Packages,
    DataReady,
    DecisionMade,
    HalfHoursFetched,
    UniverseFormed,
)
from bokgi_contracts.discovery.registry import AGENTS, STOCK_GATES
from bokgi_contracts.discovery.results import Chain, Decision, Funnel, Result, Standing, bare_result


def gather_result(ending: RunEnded, desk: Desk) -> Result:
    """Returns the result of a discovery that has ended."""
    journal = desk.journal
    run_id = ending.run_id
    run = journal.run(run_id)
    strategy = parse_strategy(run.rules)
    assert ending.status != "DECIDED", "only research ends so"
    assert ending.status != "WRITTEN", "only briefs and retrospectives end so"
    result = replace(bare_result(run, ending.status, ending.problem), gates=strategy.applied_gates)
    if data := journal.event(run_id, DataReady):
        result = replace(result, notes=data.notes, data_dates=data.data_dates, lake_version=data.lake_version)
    fetched = journal.event(run_id, HalfHoursFetched)
    if result.lake_version and fetched:
        intraday = desk.snapshot(run.date, fetched.lake_version).latest_day("intraday")
        result = replace(
            result, notes=result.notes + fetched.notes, data_dates={**result.data_dates, "intraday": intraday}
        )
    if run.judge != "rules":
        from bokgi.gateway.model_review import model_review

        result = replace(result, model=model_review(run, journal, answered=ending.problem is None))
    # A run that failed shows none of its partial answers, which could be taken for a decision.
    if ending.problem:
        return result

    calendar = desk.calendar()
    next_open = calendar.opens_at(calendar.shift(run.date, 1))
    verdicts: dict[str, Any] = {}
    for agent in AGENTS:
        if agent not in STOCK_GATES:
            verdicts[agent] = next(iter(verdicts_of(journal, run_id, agent) or ()), None)
    if choice := verdicts["D7"]:
        counts = {gate: choice.gate_funnel.left_after(gate) for gate in STOCK_GATES}
        contenders = journal.first(run_id, D7Packages).items[0].blocks.candidates
        result = replace(
            result,
            funnel=Funnel(universe=choice.gate_funnel.universe_size, **counts),
            stopped_at=choice.stopped_at,
            selected=choice.selected,
            picks=choice.picks,
            candidates=tuple(map(candidate_of, contenders)),
            suspects=journal.first(run_id, UniverseFormed).suspects,
        )
    else:
        result = replace(result, stopped_at="D1")
    if result.selected:
        for gate in STOCK_GATES:
            answers = verdicts_of(journal, run_id, gate) or ()
            verdicts[gate] = next((answer for answer in answers if answer.code == result.selected.code), None)
    made = journal.first(run_id, DecisionMade)
    inputs = DiscoveryInputs.of(run_id, desk)
    outdated = inputs.records_are_outdated(desk.lake.manifest(result.lake_version))
    decision = own_decision(made, run.strategy)
    others = (_with_records(other, inputs.other_strategies[other.strategy], inputs, outdated) for other in made.others)
    lagging = (reason for reason in verdicts["D1"].reasons if reason.key == "d1.lagging")
    standing = _with_records(decision, strategy, inputs, outdated)
    macro_package = journal.first(run_id, D1Packages).items[0]
    return replace(
        result,
        notes=(*_timing_notes(run, decision, desk), *result.notes, *lagging),
        record=standing,
        watch_only=standing.watch_only,
        stress=macro_package.stress,
        other_strategies=tuple(others),
        sealed=is_sealed(run, next_open, desk) and not run.ignore_macro,
        macro=made.macro,
        verdicts=Chain(**verdicts),
        series_dates=macro_package.data_quality.observed_on,
        positions=verdicts["D8"].positions,
        positions_reviewed=True,
    )


def _timing_notes(run: Run, decision: Decision, desk: Desk) -> Iterator[Reason]:
    """Yields a note if the day's sealed decision is another one, and one if the run came before its cut-off."""
    if run.ignore_macro:
        return
    book = model_book(desk.journal, run.strategy, before=run.date + DAY, since=run.date)
    sealed_day = next((day for day in book if day.sealed), None)
    if sealed_day and _picked_codes(sealed_day.decision) != _picked_codes(decision):
        names = ", ".join(f"{pick.name} ({pick.code})" for pick in sealed_day.decision.picks) or None
        yield Reason(
            "note.superseded" if names else "note.superseded_by_none", {"run_id": sealed_day.run_id, "names": names}
        )
    now = desk.clock()
    if now < run.as_of:
        yield Reason("note.early", {"time": f"{now.astimezone(SEOUL):%H:%M}"})


def _picked_codes(decision: Decision) -> list[str]:
    return [pick.code for pick in decision.picks]


def _with_records(decision: Decision, strategy: Strategy, inputs: DiscoveryInputs, outdated: bool) -> Standing:
    """Returns a strategy's decision beside its backtest and sealed records."""
    backtest, sealed = inputs.records[decision.strategy]
    means = [record.excess_vs_kospi.mean for record in (backtest, sealed) if record]
    measured = [mean for mean in means if mean is not None]
    grade = backtest.grade if backtest else "unmeasured"
    return Standing(
        strategy=decision.strategy,
        status=decision.status,
        picks=decision.picks,
        backtest=backtest,
        sealed=sealed,
        lagged=min(measured) < 0 if measured else None,
        caveat=strategy.caveat.by_language(),
        outdated=outdated,
        grade=grade,
        watch_only=is_watch_only(grade),
    )
