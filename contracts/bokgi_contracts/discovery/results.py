"""How a discovery came out."""

import datetime as dt

from msgspec import Struct

from bokgi_contracts.core.common import Agent, Code, Count, Number, Rank, Reason
from bokgi_contracts.core.evidence import Grade, TrackRecord
from bokgi_contracts.core.flags import Flagged
from bokgi_contracts.core.opinions import Opinion, Spend
from bokgi_contracts.core.runs import Run, Status
from bokgi_contracts.discovery.agents.chart import D2Output
from bokgi_contracts.discovery.agents.earnings import D6Output
from bokgi_contracts.discovery.agents.macro import D1Output
from bokgi_contracts.discovery.agents.orderflow import D5Output
from bokgi_contracts.discovery.agents.positions import D8Output, Position
from bokgi_contracts.discovery.agents.selection import Candidate, D7Output, MacroCall
from bokgi_contracts.discovery.agents.self_check import D9Output
from bokgi_contracts.discovery.agents.strength import D3Output
from bokgi_contracts.discovery.agents.theme import D4Output
from bokgi_contracts.discovery.gate_fields import with_optional_fields
from bokgi_contracts.discovery.registry import AGENTS, STOCK_GATES


class Suspect(Struct, frozen=True, kw_only=True):
    """A stock left out because one of its recent returns is beyond the daily price limit."""

    code: Code
    name: str
    date: dt.date
    jump: Number
    liquid_enough: bool


class Pick(Flagged, frozen=True, kw_only=True):
    code: Code
    name: str
    final_score: Number


class Decision(Struct, frozen=True, kw_only=True):
    """One strategy's call for a day, with the terms on which its picks are held."""

    strategy: str
    status: Status
    picks: tuple[Pick, ...]
    hold_sessions: Rank
    stop_loss: float | None = None
    target_gain: float | None = None


class Standing(Struct, frozen=True, kw_only=True):
    """A strategy's picks beside its records up to the day. A record is null until the lab has measured it."""

    strategy: str
    status: Status
    picks: tuple[Pick, ...]
    backtest: TrackRecord | None
    sealed: TrackRecord | None
    lagged: bool | None
    caveat: dict[str, str] = {}
    outdated: bool = False
    """The records were measured before the latest import."""
    grade: Grade | None = None
    """That of the backtest. Null in results that were stored before strategies were graded."""
    watch_only: bool = False


@with_optional_fields(dict.fromkeys(STOCK_GATES, Count))
class Funnel(Struct, frozen=True, kw_only=True):
    """How many stocks passed each step; null for one never reached. A gate that does not apply passes all."""

    universe: Count | None = None
    D2: Count | None = None
    D3: Count | None = None
    D4: Count | None = None
    D5: Count | None = None
    D6: Count | None = None


@with_optional_fields({gate: AGENTS[gate].verdict for gate in STOCK_GATES})
class Chain(Struct, frozen=True, kw_only=True):
    """The day's verdicts; D2 to D6 are those on the selected stock."""

    D1: D1Output | None = None
    D2: D2Output | None = None
    D3: D3Output | None = None
    D4: D4Output | None = None
    D5: D5Output | None = None
    D6: D6Output | None = None
    D7: D7Output | None = None
    D8: D8Output | None = None
    D9: D9Output | None = None


class Difference(Struct, frozen=True, kw_only=True):
    """Where a model's verdict is not `other`'s: the rules', or its own earlier one. D7's are the names picked."""

    agent: Agent
    code: Code | None
    name: str | None
    verdict: str
    other: str
    opinion: Opinion


class Fallback(Struct, frozen=True, kw_only=True):
    """The rules' verdicts that stand, for one reason, where a model should have answered."""

    agents: tuple[Agent, ...]
    names: tuple[str, ...]
    count: Count
    reason: Reason


class ModelReview(Struct, frozen=True, kw_only=True):
    """A run's use of a model. `by_rules` is the decision of the rules alone; the lists may be cut short."""

    answered: Count
    differing: Count
    differences: tuple[Difference, ...]
    changed_since_last_asked: tuple[Difference, ...]
    fallbacks: tuple[Fallback, ...]
    by_rules: Decision | None
    spend: Spend
    spend_by_agent: dict[str, Spend]
    changed: Count = 0
    fallen_back: Count = 0


class Result(Struct, frozen=True, kw_only=True):
    """What `bokgi discover --json` prints. `message` is the wording of `problem`, added on the way out."""

    run_id: str
    date: dt.date
    as_of: dt.datetime
    status: Status
    problem: Reason | None = None
    message: str | None = None
    strategy: str
    judge: str
    ignore_macro: bool
    demo: bool
    sealed: bool = False
    watch_only: bool = False
    """The strategy is behind KOSPI or unmeasured, so its picks are recorded and not recommended."""
    stress: Reason | None = None
    macro: MacroCall = MacroCall()
    funnel: Funnel = Funnel()
    stopped_at: str | None = None
    selected: Candidate | None = None
    picks: tuple[Candidate, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    gates: tuple[str, ...] = ("D1", "D2", "D3", "D4", "D5", "D6")
    record: Standing | None = None
    other_strategies: tuple[Standing, ...] = ()
    positions: tuple[Position, ...] = ()
    positions_reviewed: bool = False
    verdicts: Chain = Chain()
    suspects: tuple[Suspect, ...] = ()
    notes: tuple[Reason, ...] = ()
    data_dates: dict[str, dt.date | None] = {}
    series_dates: dict[str, dt.date] = {}
    lake_version: int | None = None
    reports: tuple[str, ...] = ()
    model: ModelReview | None = None


def bare_result(run: Run, status: Status, problem: Reason | None) -> Result:
    """Returns a result with only what the run and its ending tell."""
    return Result(
        run_id=run.id,
        date=run.date,
        as_of=run.as_of,
        status=status,
        problem=problem,
        strategy=run.strategy,
        judge=run.judge,
        ignore_macro=run.ignore_macro,
        demo=run.demo,
    )
