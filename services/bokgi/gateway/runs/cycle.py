"""What briefs and retrospectives have in common."""

import datetime as dt
from abc import abstractmethod
from typing import TypeVar

from msgspec.structs import replace

from bokgi.gateway.runs.policy import RunPolicy, T, had_outage
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_calls import spend_of
from bokgi_contracts.brief.results import Brief
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import KINDS
from bokgi_contracts.retro.results import Retro

R = TypeVar("R", bound=Brief | Retro)


class CyclePolicy(RunPolicy[T, R]):
    data_settles_after = dt.timedelta(hours=12)

    @abstractmethod
    def gather(self, run: Run, desk: Desk) -> R:
        """Returns the result of a run that has been written, from its events."""

    def reusable(self, result: R) -> bool:
        failures = [view.model_failure for view in result.agents.values()]
        return result.status == "WRITTEN" and not had_outage([*result.notes, *failures])

    def assemble(self, ending: RunEnded, desk: Desk) -> R:
        run = desk.journal.run(ending.run_id)
        # A run that failed shows none of its partial answers, which could be taken for calls.
        if ending.problem:
            failed: R = KINDS[run.kind].failed(run, ending.failure, ending.problem)
            return failed
        ready = desk.journal.first(run.id, KINDS[run.kind].ready)
        spend = None if run.judge == "rules" else spend_of(desk.journal, run.id)
        return self.with_reports(replace(self.gather(run, desk), lake_version=ready.lake_version, spend=spend), desk)
