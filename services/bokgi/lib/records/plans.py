"""Which plan counts for a date. The gateway is the one writer, as it publishes each."""

import datetime as dt

from bokgi.lib.records.briefs import official_runs
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.plan.events import PlanPublished
from bokgi_contracts.plan.results import Plan

DAILY = "day"
"""The `strategy` of a plan's run."""


def plan_ids(journal: Journal, first: dt.date, last: dt.date) -> dict[dt.date, str]:
    """Returns, by date, the id of the plan that counts: the last one before the next open, or the latest replay."""
    return official_runs(journal, DAILY, first, last)


def stored_plan(journal: Journal, run_id: str) -> Plan:
    """Returns the plan that this run published."""
    return journal.first(run_id, PlanPublished).result


def plans_between(journal: Journal, first: dt.date, last: dt.date) -> dict[dt.date, Plan]:
    """Returns, by date, the plan that counts."""
    return {day: stored_plan(journal, run_id) for day, run_id in plan_ids(journal, first, last).items()}
