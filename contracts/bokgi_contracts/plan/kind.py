"""The plan as a kind of run."""

from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.cycle import CycleStarted, CycleSyncRequested, heading
from bokgi_contracts.core.kind import RunKind
from bokgi_contracts.core.runs import Run, Status
from bokgi_contracts.plan import events
from bokgi_contracts.plan.results import Plan


def _failed(run: Run, status: Status, problem: Reason) -> Plan:
    return Plan(**heading(run, status, problem), date=run.date)


PLAN = RunKind(
    name="plan",
    trigger=events.PlanTrigger,
    answered=events.PlanAnswered,
    started=CycleStarted,
    download=CycleSyncRequested,
    ready=events.PlanDataReady,
    published=events.PlanPublished,
    work=(events.PlanWritten,),
    failed=_failed,
)
