"""The messages of a discovery."""

import datetime as dt
import types
from typing import Any, Literal

from bokgi_contracts.core.common import Agent, Code, Count, Gate, Rank, Reason
from bokgi_contracts.core.kind import DataPinned, RunAnswered, RunPublished, RunTrigger
from bokgi_contracts.core.messages import Batch, Name, RunEnded, RunEvent
from bokgi_contracts.core.runs import Status
from bokgi_contracts.discovery.agents.chart import D2Input
from bokgi_contracts.discovery.agents.macro import D1Input, D1Output
from bokgi_contracts.discovery.agents.positions import D8Input, D8Output
from bokgi_contracts.discovery.agents.selection import D7Input, D7Output, MacroCall, MarketState, Measures
from bokgi_contracts.discovery.agents.self_check import D9Input, D9Output
from bokgi_contracts.discovery.agents.theme import D4Input
from bokgi_contracts.discovery.registry import AGENTS
from bokgi_contracts.discovery.results import Decision, Pick, Result, Suspect


class Trigger(RunTrigger[Result], frozen=True, kw_only=True, tag="bokgi.v1.trigger.discover"):
    """Asks for a discovery. Sending the same `request_id` again only asks how that request stands."""

    strategy: Name = "v6"
    ignore_macro: bool = False


class TriggerAnswered(RunAnswered[Result], frozen=True, kw_only=True, tag="bokgi.v1.trigger.answered"):
    pass


class RunStarted(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.run.started"):
    pass


class SyncRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.sync"):
    """The lake lacks something for the run's date. The run's deadline then allows for downloads."""


class DataSynced(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.data.synced"):
    notes: tuple[Reason, ...]


class RecordsMeasured(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.records.measured"):
    statistics_version: int


class DataReady(DataPinned, frozen=True, kw_only=True, tag="bokgi.v1.data.ready"):
    data_dates: dict[str, dt.date | None]
    notes: tuple[Reason, ...]
    live: bool = False
    """The date's data comes from vendors, who may be asked for more."""


class SelfCheckRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.self_check"):
    lake_version: int
    date: dt.date


class HalfHoursRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.half_hours"):
    codes: tuple[Code, ...]


class HalfHoursFetched(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.half_hours.fetched"):
    """From here on the run reads its intraday bars, and nothing else, from this version of the lake."""

    codes: tuple[Code, ...]
    lake_version: int
    notes: tuple[Reason, ...]


class UniverseRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.universe"):
    lake_version: int


class UniverseFormed(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.universe.formed"):
    codes: tuple[Code, ...]
    suspects: tuple[Suspect, ...]


class PackagesRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.packages"):
    lake_version: int
    gate: Gate
    codes: tuple[Code, ...]

    def qualifier(self) -> str:
        return f"/{self.gate}"


class MeasuresRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.measures"):
    lake_version: int
    codes: tuple[Code, ...]


class CandidatesMeasured(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.candidates.measured"):
    """Part `part` (from 0) of the survivors' measures. Only hundreds of survivors need more than one."""

    candidates: tuple[Measures, ...]
    market: MarketState
    part: Count = 0
    parts: Rank = 1

    def qualifier(self) -> str:
        return f"/{self.part}" if self.part else ""


# Each agent has a batch of packages and a batch of verdicts. Those that code names are written out here, so that
# their items are typed; `_batch_type` makes the others.
class D1Packages(Batch[D1Input], frozen=True, kw_only=True, tag="bokgi.v1.package.d1"):
    pass


class D2Packages(Batch[D2Input], frozen=True, kw_only=True, tag="bokgi.v1.package.d2"):
    pass


class D4Packages(Batch[D4Input], frozen=True, kw_only=True, tag="bokgi.v1.package.d4"):
    pass


class D7Packages(Batch[D7Input], frozen=True, kw_only=True, tag="bokgi.v1.package.d7"):
    pass


class D8Packages(Batch[D8Input], frozen=True, kw_only=True, tag="bokgi.v1.package.d8"):
    pass


class D9Packages(Batch[D9Input], frozen=True, kw_only=True, tag="bokgi.v1.package.d9"):
    pass


class D1Verdicts(Batch[D1Output], frozen=True, kw_only=True, tag="bokgi.v1.verdict.d1"):
    pass


class D7Verdicts(Batch[D7Output], frozen=True, kw_only=True, tag="bokgi.v1.verdict.d7"):
    pass


class D8Verdicts(Batch[D8Output], frozen=True, kw_only=True, tag="bokgi.v1.verdict.d8"):
    pass


class D9Verdicts(Batch[D9Output], frozen=True, kw_only=True, tag="bokgi.v1.verdict.d9"):
    pass


def no_self_check(run_id: str, date: dt.date, why: Reason) -> list[D9Verdicts]:
    """Returns a stand-in for a self-check that could not be made, so that the run goes on."""
    verdict = D9Output(
        package_id_in=f"D9_input_{date}",
        date=date,
        verdict="UNAVAILABLE",
        confidence="LOW",
        reasons=(Reason("d9.unavailable"), why),
    )
    return [D9Verdicts(run_id=run_id, part=0, parts=1, items=(verdict,))]


class OtherPicksRequested(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.request.other_picks"):
    lake_version: int


class OtherPicksFound(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.other_picks.found"):
    """What the other shipped strategies decide on the same data, by rule."""

    decisions: tuple[Decision, ...]
    by_rules: Decision | None = None
    """The run's own strategy by rule, where a model has judged it."""


class DecisionMade(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.decision.made"):
    status: Status
    macro: MacroCall
    picks: tuple[Pick, ...]
    hold_sessions: Rank
    stop_loss: float | None = None
    target_gain: float | None = None
    others: tuple[Decision, ...] = ()


class ReportPublished(RunPublished[Result], frozen=True, kw_only=True, tag="bokgi.v1.report.published"):
    @property
    def is_sealed(self) -> bool:
        return self.result.sealed


def _batch_type(agent: Agent, content: Literal["package", "verdict"], item: type) -> type[Batch[Any]]:
    """Returns the message that carries an agent's packages or verdicts: the class above, or else a new one like it."""
    subject = f"bokgi.v1.{content}.{agent.lower()}"
    for written_out in Batch.__subclasses__():
        if written_out.subject() == subject:
            return written_out
    return types.new_class(
        f"{agent}{content.title()}s",
        (Batch[item],),  # type: ignore[valid-type]
        {"frozen": True, "kw_only": True, "tag": subject},
        lambda namespace: namespace.update(__module__=__name__),
    )


PACKAGES = {name: _batch_type(name, "package", spec.package) for name, spec in AGENTS.items()}
VERDICTS = {name: _batch_type(name, "verdict", spec.verdict) for name, spec in AGENTS.items()}
_RUN_EVENTS: tuple[type[RunEvent], ...] = (
    RunStarted,
    SyncRequested,
    DataSynced,
    RecordsMeasured,
    DataReady,
    SelfCheckRequested,
    HalfHoursRequested,
    HalfHoursFetched,
    UniverseRequested,
    UniverseFormed,
    PackagesRequested,
    MeasuresRequested,
    CandidatesMeasured,
    *PACKAGES.values(),
    *VERDICTS.values(),
    OtherPicksRequested,
    OtherPicksFound,
    DecisionMade,
    RunEnded,
    ReportPublished,
)
RUN_EVENTS = {event.subject(): event for event in _RUN_EVENTS}
