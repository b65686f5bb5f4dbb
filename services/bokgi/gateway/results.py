"""A run's result, gathered from its events in the journal."""

from typing import Any

from msgspec.structs import replace

from bokgi.domain.gates import STOCK_GATES
from bokgi.domain.strategy import Strategy
from bokgi.domain.strategy_file import parse_strategy
from bokgi.runtime.desk import Desk
from bokgi.runtime.journal.book import own_decision
from bokgi.runtime.journal.statistics import Statistics
from bokgi_contracts.agents.selection import candidate_of
from bokgi_contracts.events import D1Packages, D7Packages, DataReady, DecisionMade, RunEnded, UniverseFormed
from bokgi_contracts.runs import Chain, Decision, Funnel, Result, Standing, bare_result


def gather_result(ending: RunEnded, desk: Desk) -> Result:
    journal, run_id = desk.journal, ending.run_id
    run = journal.run(run_id)
    strategy = parse_strategy(run.rules)
    result = replace(bare_result(run, ending.status, ending.problem), gates=strategy.applied_gates)
    if data := journal.event(run_id, DataReady):
        result = replace(result, notes=data.notes, data_dates=data.data_dates, lake_version=data.lake_version)
    # A run that failed shows none of its partial answers, which could be taken for a decision.
    if ending.problem:
        return result

    calendar = desk.calendar()
    in_time = desk.clock() < calendar.opens_at(calendar.shift(run.date, 1))
    verdicts: dict[str, Any] = {}
    for agent in ("D1", "D7", "D8"):
        verdicts[agent] = next(iter(journal.verdicts(run_id, agent) or ()), None)
    if choice := verdicts["D7"]:
        counts = {gate: getattr(choice.gate_funnel, f"after_{gate}") for gate in STOCK_GATES}
        contenders = journal.events(run_id, D7Packages)[0].items[0].blocks.candidates
        result = replace(
            result,
            funnel=Funnel(universe=choice.gate_funnel.universe_size, **counts),
            stopped_at=choice.stopped_at,
            selected=choice.selected,
            picks=choice.picks,
            candidates=tuple(map(candidate_of, contenders)),
            suspects=journal.events(run_id, UniverseFormed)[0].suspects,
        )
    else:
        result = replace(result, stopped_at="D1")
    if result.selected:
        for gate in STOCK_GATES:
            answers = journal.verdicts(run_id, gate) or ()
            verdicts[gate] = next((answer for answer in answers if answer.code == result.selected.code), None)
    made, statistics = journal.events(run_id, DecisionMade)[0], Statistics.of_run(journal, run_id)
    others = (_standing(other, desk.strategies.get(other.strategy), statistics) for other in made.others)
    return replace(
        result,
        record=_standing(own_decision(made, run.strategy), strategy, statistics),
        other_strategies=tuple(others),
        sealed=in_time and not run.ignore_macro and not run.demo,
        macro=made.macro,
        verdicts=Chain(**verdicts),
        series_dates=journal.events(run_id, D1Packages)[0].items[0].data_quality.observed_on,
        positions=verdicts["D8"].positions,
        positions_reviewed=True,
    )


def _standing(decision: Decision, strategy: Strategy, statistics: Statistics) -> Standing:
    backtest, sealed = statistics.records(decision.strategy, strategy)
    means = [record.excess_vs_kospi.mean for record in (backtest, sealed) if record]
    measured = [mean for mean in means if mean is not None]
    return Standing(
        strategy=decision.strategy,
        status=decision.status,
        picks=decision.picks,
        backtest=backtest,
        sealed=sealed,
        lagged=min(measured) < 0 if measured else None,
        caveat=strategy.caveat.by_language(),
    )
