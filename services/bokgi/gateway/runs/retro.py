"""A retrospective: the review of one week, dated by its Monday."""

from collections.abc import Sequence

from bokgi.domain.calendar import SEOUL
from bokgi.domain.cycle import week_cutoff, week_for
from bokgi.domain.registry import entries_for_week
from bokgi.gateway.runs.cycle import CyclePolicy
from bokgi.gateway.runs.policy import Mode
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import WEEK
from bokgi.lib.records.prescriptions import REGISTRY
from bokgi.lib.records.run_inputs import RetroInputs
from bokgi.lib.reports.render.document import Document
from bokgi.lib.reports.retro.document import retro_report
from bokgi.lib.store.journal.store import Write
from bokgi.lib.text.words import Words
from bokgi_contracts.core.runs import Run
from bokgi_contracts.retro.events import RetroTrigger, WeekReviewed
from bokgi_contracts.retro.kind import RETRO
from bokgi_contracts.retro.results import DiagnosisStage, Retro


class RetroPolicy(CyclePolicy[RetroTrigger, Retro]):
    inputs = RetroInputs
    prompts = "retro/prompts"

    def draft(self, trigger: RetroTrigger, mode: Mode, desk: Desk) -> Run:
        monday = week_for(trigger.date, desk.calendar(), desk.clock())
        as_of = week_cutoff(monday)
        # Under BOKGI_CLOCK the lake may have the rest of a week that is still going on.
        if mode.trial:
            as_of = min(as_of, desk.clock().astimezone(SEOUL).replace(second=0, microsecond=0))
        return mode.new_run(RETRO.name, monday, as_of, WEEK, "[]", mode.rules_or_llm)

    def gather(self, run: Run, desk: Desk) -> Retro:
        return desk.journal.first(run.id, WeekReviewed).result

    def document(self, result: Retro, words: Words, desk: Desk, *, charts: bool) -> Document:
        return retro_report(result, words)

    def writes(self, result: Retro, desk: Desk) -> Sequence[Write]:
        """Returns the week's additions to the registry. One that failed has no diagnosis, and adds nothing."""
        diagnosis = result.agents.get("diagnoser")
        if not isinstance(diagnosis, DiagnosisStage):
            return ()
        calendar = desk.calendar()
        return [
            REGISTRY.extension(
                desk.journal,
                lambda entries: entries_for_week(entries, result.monday, result.reviews, diagnosis.proposals, calendar),
            )
        ]


POLICY = RetroPolicy()
