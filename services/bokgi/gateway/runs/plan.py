"""A plan: the evening of one session, by rules."""

import datetime as dt

from msgspec.structs import replace

from bokgi.domain.calendar import DISCOVERY_CUTOFF, in_seoul
from bokgi.gateway.runs.policy import Mode, RunPolicy, had_outage, is_sealed
from bokgi.lib.desk import Desk
from bokgi.lib.records.plans import DAILY
from bokgi.lib.records.run_inputs import PlanInputs
from bokgi.lib.records.statistics import Statistics
from bokgi.lib.reports.plan import plan_report
from bokgi.lib.reports.render.document import Document
from bokgi.lib.text.words import Words
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.core.runs import Run
from bokgi_contracts.plan.events import PlanTrigger, PlanWritten
from bokgi_contracts.plan.kind import PLAN
from bokgi_contracts.plan.results import Plan


class PlanPolicy(RunPolicy[PlanTrigger, Plan]):
    inputs = PlanInputs
    data_settles_after = dt.timedelta(hours=12)

    def draft(self, trigger: PlanTrigger, mode: Mode, desk: Desk) -> Run:
        day = desk.session(trigger.date)
        run = mode.new_run(PLAN.name, day, in_seoul(day, DISCOVERY_CUTOFF), DAILY, "", "rules")
        return replace(run, fresh=False, statistics_version=Statistics.latest(desk.journal, day).version)

    def reusable(self, result: Plan) -> bool:
        return result.status == "WRITTEN" and not had_outage(result.notes)

    def assemble(self, ending: RunEnded, desk: Desk) -> Plan:
        run = desk.journal.run(ending.run_id)
        if ending.problem:
            return PLAN.failed(run, ending.failure, ending.problem)
        calendar = desk.calendar()
        sealed = is_sealed(run, calendar.opens_at(calendar.shift(run.date, 1)), desk)
        return self.with_reports(replace(desk.journal.first(run.id, PlanWritten).result, sealed=sealed), desk)

    def document(self, result: Plan, words: Words, desk: Desk, *, charts: bool) -> Document:
        return plan_report(result, words)


POLICY = PlanPolicy()
