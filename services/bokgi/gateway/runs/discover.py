"""A discovery: one strategy's pick for one session."""

from collections.abc import Sequence

from msgspec.structs import replace

from bokgi.domain.calendar import DISCOVERY_CUTOFF, in_seoul
from bokgi.gateway.pick_prices import pick_prices
from bokgi.gateway.results import gather_result
from bokgi.gateway.runs.policy import Mode, RunPolicy, had_outage
from bokgi.lib.desk import Desk
from bokgi.lib.records.model_book import index_decisions
from bokgi.lib.records.run_inputs import DiscoveryInputs
from bokgi.lib.records.statistics import Statistics
from bokgi.lib.reports.discovery.document import daily_report
from bokgi.lib.reports.render.document import Document
from bokgi.lib.store.journal.store import Write
from bokgi.lib.store.lake.manifest import Manifest
from bokgi.lib.text.words import Words
from bokgi_contracts.core.messages import RunEnded
from bokgi_contracts.core.runs import ANSWERS, Run
from bokgi_contracts.discovery.events import DataReady, DecisionMade, HalfHoursFetched, Trigger
from bokgi_contracts.discovery.kind import DISCOVERY
from bokgi_contracts.discovery.results import Result


class DiscoveryPolicy(RunPolicy[Trigger, Result]):
    inputs = DiscoveryInputs

    def draft(self, trigger: Trigger, mode: Mode, desk: Desk) -> Run:
        day = desk.session(trigger.date)
        desk.strategies.get(trigger.strategy)  # A portfolio makes no daily pick.
        rules = desk.strategies.text(trigger.strategy)
        run = mode.new_run(DISCOVERY.name, day, in_seoul(day, DISCOVERY_CUTOFF), trigger.strategy, rules, mode.judge)
        statistics = Statistics.latest(desk.journal, day)
        return replace(run, ignore_macro=trigger.ignore_macro, statistics_version=statistics.version)

    def reusable(self, result: Result) -> bool:
        fallbacks = [fallback.reason for fallback in result.model.fallbacks] if result.model else []
        self_check = result.verdicts.D9
        if self_check and self_check.verdict == "UNAVAILABLE":
            return False
        return result.status in ANSWERS and not had_outage([*result.notes, *fallbacks])

    def assemble(self, ending: RunEnded, desk: Desk) -> Result:
        return self.with_reports(gather_result(ending, desk), desk)

    def document(self, result: Result, words: Words, desk: Desk, *, charts: bool) -> Document:
        return daily_report(result, words, pick_prices(result, desk) if charts else None)

    def json(self, result: Result, words: Words) -> object:
        return words.result(result)

    def writes(self, result: Result, desk: Desk) -> Sequence[Write]:
        """Returns the run's entries in the model books. One that failed or ignored D1 has none."""
        run = desk.journal.run(result.run_id)
        made = desk.journal.event(run.id, DecisionMade)
        if made is None or result.status == "FAILED" or run.ignore_macro:
            return ()
        return [index_decisions(run, made)]

    def lake_as_read(self, run: Run, desk: Desk) -> Manifest | None:
        ready = desk.journal.event(run.id, DataReady) if run.online else None
        if ready is None:
            return None
        lake = desk.lake.manifest(ready.lake_version)
        if fetched := desk.journal.event(run.id, HalfHoursFetched):
            with_half_hours = desk.lake.manifest(fetched.lake_version)
            if with_half_hours.history == lake.history:
                lake = with_half_hours
        return lake


POLICY = DiscoveryPolicy()
