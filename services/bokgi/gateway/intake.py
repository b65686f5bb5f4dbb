"""From a trigger to the run that serves it."""

import datetime as dt
import hashlib

from msgspec.structs import replace

from bokgi.domain.calendar import DISCOVERY_CUTOFF, in_seoul
from bokgi.domain.errors import BadInput
from bokgi.runtime.desk import Desk
from bokgi.runtime.journal.book import model_book
from bokgi.runtime.journal.statistics import Statistics
from bokgi.runtime.strategies import SHIPPED
from bokgi_contracts.events import Trigger
from bokgi_contracts.runs import ANSWERS, Run

# Raise this when a correction changes what the same data yields, so that finished runs are not reused.
METHOD_REVISION = 1


def first_attempt(trigger: Trigger, desk: Desk) -> Run:
    day, rules, manifest = desk.session(trigger.date), desk.strategies.text(trigger.strategy), desk.lake.manifest()
    calendar, statistics = desk.calendar(), Statistics.latest(desk.journal, day)
    # Earlier picks are inputs too, as the positions that the report reviews; so are the records beside the picks.
    book = model_book(desk.journal, trigger.strategy, day)
    held = [(entry.date, entry.sealed, entry.decision) for entry in book if entry.decision.picks]
    records = [statistics.records(name, desk.strategies.get(name)) for name in (trigger.strategy, *SHIPPED)]
    closures = (sorted(calendar.closed), sorted(calendar.opened))
    inputs = (
        METHOD_REVISION,
        manifest.stamp,
        rules,
        closures,
        held,
        records,
        statistics.signals(),
        statistics.is_outdated(manifest),
    )
    return Run(
        date=day,
        as_of=in_seoul(day, DISCOVERY_CUTOFF),
        strategy=trigger.strategy,
        ignore_macro=trigger.ignore_macro,
        attempt=1,
        rules=rules,
        inputs_digest=hashlib.sha256(repr(inputs).encode()).hexdigest()[:32],
        demo=manifest.demo,
        statistics_version=statistics.version,
        deadline=desk.clock() + dt.timedelta(seconds=desk.settings.run_deadline_seconds),
    )


def accept(trigger: Trigger, desk: Desk) -> str:
    """Joins the open run, or returns the finished one if its inputs are unchanged; else starts the next."""
    journal = desk.journal
    if known := journal.run_for(trigger.request_id):
        if journal.trigger(trigger.request_id) != trigger:
            raise BadInput(f"The request_id {trigger.request_id!r} was used for {known}. Give each request its own.")
        return known
    run = first_attempt(trigger, desk)
    if latest := journal.latest_attempt(run.key):
        result = journal.result(latest.id)
        reusable = result is None or (result.status in ANSWERS and latest.inputs_digest == run.inputs_digest)
        run = latest if reusable else replace(run, attempt=latest.attempt + 1)
    return journal.accept(trigger, run)
