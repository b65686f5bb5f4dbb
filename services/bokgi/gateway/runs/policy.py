"""What the gateway asks of a kind of run."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bokgi.lib.desk import Desk
from bokgi.lib.records.run_inputs import RunInputs
from bokgi.lib.reports.render.document import Document
from bokgi.lib.reports.report import Report, ReportFiles, write_report
from bokgi.lib.store.journal.store import Write
from bokgi.lib.store.lake.manifest import Manifest
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.kind import R, RunTrigger
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.core.runs import Judge, Run
from bokgi_contracts.kinds import KINDS

T = TypeVar("T", bound=RunTrigger[Any])
# These may have passed by the next trigger, which therefore gets a new attempt.
OUTAGES = (
    "note.vendor_failed",
    "model.no_key",
    "model.offline",
    "model.bad_key",
    "model.bad_server_key",
    "model.budget",
    "model.deadline",
    "model.unavailable",
)


class Mode(Struct, frozen=True):
    """How a run goes about its work, whatever its kind."""

    online: bool
    judge: Judge
    fresh: bool
    demo: bool
    trial: bool
    deadline: dt.datetime

    @property
    def rules_or_llm(self) -> Judge:
        """The judge of a run in which every case is a close one, so that hybrid has nothing to settle first."""
        return "rules" if self.judge == "rules" else "llm"

    def new_run(self, kind: str, date: dt.date, as_of: dt.datetime, strategy: str, rules: str, judge: Judge) -> Run:
        """Returns a first attempt in this mode, still without its digest."""
        return Run(
            kind=kind,
            date=date,
            as_of=as_of,
            strategy=strategy,
            rules=rules,
            judge=judge,
            ignore_macro=False,
            attempt=1,
            inputs_digest="",
            online=self.online,
            fresh=self.fresh,
            demo=self.demo,
            trial=self.trial,
            deadline=self.deadline,
        )


class RunPolicy(ABC, Generic[T, R]):
    inputs: type[RunInputs] = RunInputs
    """What its handlers read of the journal."""
    prompts = "prompts"
    """The folder in the home that holds the user's own prompts for its agents."""
    data_settles_after = dt.timedelta()
    """For so long after the run's hour, data that was public by then may still be arriving."""

    @abstractmethod
    def draft(self, trigger: T, mode: Mode, desk: Desk) -> Run:
        """Returns the run that the trigger asks for. Raises BadInput if there can be none."""

    @abstractmethod
    def reusable(self, result: R) -> bool:
        """Returns False if a second try might do better on the same inputs."""

    @abstractmethod
    def assemble(self, ending: RunEnded, desk: Desk) -> R:
        """Returns the result of a run that has ended, with its report files written."""

    @abstractmethod
    def document(self, result: R, words: Words, desk: Desk, *, charts: bool) -> Document:
        """Returns the result as a report. With `charts`, it reads the prices that its charts need."""

    def json(self, result: R, words: Words) -> object:
        """Returns the result as programs get it, with its sentences in one language."""
        return words.fill_phrases(result)

    def has_report(self, result: R) -> bool:
        """Returns whether a finished run's result has report files, which are written again if they are missing."""
        return bool(result.reports)

    def with_reports(self, result: R, desk: Desk) -> R:
        """Returns the result with the paths of its reports in this home, writing them if any is not there."""
        run = desk.journal.run(result.run_id)
        report = Report[R](lambda result, words: self.document(result, words, desk, charts=True), self.json)
        files = ReportFiles.usual(desk.reports, str(run.date), run.id)
        return write_report(report, result, files, keep=desk.journal.published(run.id) is not None)

    def dated_as(self, trigger: T, run: Run) -> T:
        """Returns the trigger for the very date of this run, which it may have left to the clock."""
        return replace(trigger, date=run.date)

    def fixed_answer(self, run: Run, desk: Desk) -> Run | None:
        """Returns a finished run that answers this request whatever has changed since."""
        return None

    def lake_as_read(self, run: Run, desk: Desk) -> Manifest | None:
        """Returns the lake as an ended run's downloads left it, or None if the run's first digest still holds."""
        ready = desk.journal.event(run.id, KINDS[run.kind].ready)
        return desk.lake.manifest(ready.lake_version) if ready else None

    def writes(self, result: R, desk: Desk) -> Sequence[Write]:
        """Returns what the journal gains together with the result, and never without it."""
        return ()


def policy_of(kind: str) -> RunPolicy[Any, Any]:
    """Returns the `POLICY` of the module in this package that is named for the kind, importing it on first use."""
    policy: RunPolicy[Any, Any] = import_module(f"{__package__}.{kind}").POLICY
    return policy


def had_outage(reasons: Iterable[Reason | None]) -> bool:
    """Returns whether any of these says that a vendor or the model was down."""
    return any(reason.key in OUTAGES for reason in reasons if reason)


def is_sealed(run: Run, market_answers_at: dt.datetime, desk: Desk) -> bool:
    """Returns whether a call recorded now counts as made in advance: on real data, by the real clock, in time."""
    return not (run.demo or run.trial or desk.is_trial) and desk.clock() < market_answers_at
