"""The messages of a plan."""

from bokgi_contracts.core.kind import DataReadyWithNotes, RunAnswered, RunPublished, RunTrigger
from bokgi_contracts.core.messages import RunEvent
from bokgi_contracts.plan.results import Plan


class PlanTrigger(RunTrigger[Plan], frozen=True, kw_only=True, tag="bokgi.v1.trigger.plan"):
    """Rules alone write a plan, whatever `judge` says."""


class PlanAnswered(RunAnswered[Plan], frozen=True, kw_only=True, tag="bokgi.v1.plan.answered"):
    pass


class PlanDataReady(DataReadyWithNotes, frozen=True, kw_only=True, tag="bokgi.v1.plan.data_ready"):
    pass


class PlanWritten(RunEvent, frozen=True, kw_only=True, tag="bokgi.v1.plan.written"):
    result: Plan


class PlanPublished(RunPublished[Plan], frozen=True, kw_only=True, tag="bokgi.v1.plan.published"):
    @property
    def is_sealed(self) -> bool:
        return self.result.sealed
