"""A brief: one edition for one session, as of its own hour."""

import datetime as dt

import msgspec
from msgspec.structs import asdict, replace

from bokgi.domain.calendar import SEOUL, in_seoul
from bokgi.domain.cycle import cutoff, seal_deadline, session_for
from bokgi.domain.errors import BadInput
from bokgi.gateway.runs.cycle import CyclePolicy
from bokgi.gateway.runs.policy import Mode, is_sealed
from bokgi.lib.desk import Desk
from bokgi.lib.records.briefs import brief_of
from bokgi.lib.records.prescriptions import in_force_on
from bokgi.lib.records.run_inputs import BriefInputs
from bokgi.lib.reports.brief.document import brief_report
from bokgi.lib.reports.render.document import Document
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.events import BriefTrigger, FactsGathered, ViewGiven
from bokgi_contracts.brief.kind import BRIEF
from bokgi_contracts.brief.results import Brief, CallsView, PremiseView, StocksView
from bokgi_contracts.core.cycle import heading
from bokgi_contracts.core.runs import Run


class BriefPolicy(CyclePolicy[BriefTrigger, Brief]):
    inputs = BriefInputs
    prompts = "briefing/prompts"

    def draft(self, trigger: BriefTrigger, mode: Mode, desk: Desk) -> Run:
        edition = trigger.edition
        day = session_for(edition, trigger.date, desk.calendar(), desk.clock())
        as_of = _hour(trigger, day, desk)
        rules = msgspec.json.encode(in_force_on(desk.journal, day) if edition == "morning" else ()).decode()
        run = mode.new_run(BRIEF.name, day, as_of, edition, rules, mode.rules_or_llm)
        if edition == "intraday":
            return replace(run, stock=f"{as_of:%H%M}", judge="rules", fresh=False)
        return run

    def document(self, result: Brief, words: Words, desk: Desk, *, charts: bool) -> Document:
        return brief_report(result, words)

    def dated_as(self, trigger: BriefTrigger, run: Run) -> BriefTrigger:
        at = run.as_of.astimezone(SEOUL).time() if trigger.edition == "intraday" else None
        return replace(trigger, date=run.date, at=at)

    def fixed_answer(self, run: Run, desk: Desk) -> Run | None:
        """Returns the sealed morning brief once the market has opened, since its signals are then the only ones."""
        if run.strategy != "morning" or desk.clock() < seal_deadline("morning", run.date, desk.calendar()):
            return None
        brief = brief_of(desk.journal, "morning", run.date)
        return desk.journal.run(brief.run_id) if brief and not brief.replayed else None

    def gather(self, run: Run, desk: Desk) -> Brief:
        facts = desk.journal.first(run.id, FactsGathered).facts
        views = dict(sorted((given.agent, given.view) for given in desk.journal.events(run.id, ViewGiven)))
        brief = Brief(
            **asdict(replace(facts, leads=(), stocks=())),
            **heading(run, "WRITTEN"),
            replayed=not is_sealed(run, seal_deadline(facts.edition, run.date, desk.calendar()), desk),
        )
        # What an agent decided moves to the top of the brief, and its view keeps who decided it and why.
        for name, view in views.items():
            if isinstance(view, CallsView):
                brief = replace(
                    brief,
                    signals=(*brief.signals, *(call for call in view.calls if call.role == "signal")),
                    other_calls=(*brief.other_calls, *(call for call in view.calls if call.role != "signal")),
                    forks=(*brief.forks, *view.forks),
                )
                views[name] = replace(view, calls=(), forks=())
            elif isinstance(view, PremiseView):
                brief = replace(brief, premises=view.premises)
                views[name] = replace(view, premises=())
            elif isinstance(view, StocksView):
                brief = replace(brief, stocks=view.stocks)
                views[name] = replace(view, stocks=())
        return replace(brief, agents=views)


def _hour(trigger: BriefTrigger, day: dt.date, desk: Desk) -> dt.datetime:
    """Returns the instant as of which the brief reads."""
    latest = cutoff(trigger.edition, day, desk.calendar())
    if trigger.edition != "intraday":
        if trigger.at:
            raise BadInput("error.time_not_intraday")
        return latest
    now = desk.clock().astimezone(SEOUL).replace(second=0, microsecond=0)
    asked = in_seoul(day, trigger.at) if trigger.at else now
    if asked > now:
        raise BadInput("error.time_in_future", asked=asked, day=day, now=now)
    return max(min(asked, latest), cutoff("morning", day, desk.calendar()))


POLICY = BriefPolicy()
