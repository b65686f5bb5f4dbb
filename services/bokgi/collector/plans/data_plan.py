"""What the collector asks of a kind of run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module

from bokgi.lib.desk import Desk
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.kind import DataReadyWithNotes
from bokgi_contracts.core.messages import RunEvent
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import KINDS


class DataPlan(ABC):
    """A plan imports the modules that fetch where it uses them, so that a run on files does not wait for them."""

    @abstractmethod
    def is_covered(self, run: Run, desk: Desk) -> bool:
        """Returns whether an online run can do without asking any vendor."""

    @abstractmethod
    def fetch(self, run: Run, desk: Desk) -> Sequence[Reason]:
        """Downloads what the run lacks. Returns what its report should say of that."""

    def next_event(self, run: Run, fetched: Sequence[Reason] | None, desk: Desk) -> RunEvent:
        """Returns the event that lets the run go on. `fetched` is None if nothing was downloaded."""
        ready = KINDS[run.kind].ready
        assert issubclass(ready, DataReadyWithNotes), "a kind with another event overrides this"
        return ready(run_id=run.id, lake_version=desk.lake.manifest().version, notes=tuple(fetched or ()))


def plan_of(kind: str) -> DataPlan:
    """Returns the `PLAN` of the module in this package that is named for the kind, importing it on first use."""
    plan: DataPlan = import_module(f"{__package__}.{kind}").PLAN
    return plan


def may_fetch(run: Run, desk: Desk) -> bool:
    """Returns whether both the run and this collector are online."""
    return run.online and not desk.settings.offline
