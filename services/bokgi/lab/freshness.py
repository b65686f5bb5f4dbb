"""Whether the published statistics are those of today's lake and strategies."""

import datetime as dt
import hashlib

from bokgi.domain.errors import BadInput
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.lib.desk import Desk
from bokgi.lib.records.statistics import Statistics
from bokgi_contracts.core.common import Reason

MEASURED = "measured"
# Raise this when a correction changes what the same data yields, so that records and derived data are made again.
METHOD_REVISION = 8


def valid_strategies(desk: Desk, notes: list[Reason]) -> dict[str, Strategy | Portfolio]:
    """Returns the home's strategies by name. For each file that cannot be read, it adds a note to `notes`."""
    strategies = {}
    for name in desk.strategies.names():
        try:
            strategies[name] = desk.strategies.rules(name)
        except BadInput as error:
            notes.append(Reason("lab.bad_strategy", {"error": str(error)}))
    return strategies


def strategies_to_measure(desk: Desk, notes: list[Reason]) -> dict[str, Strategy | Portfolio]:
    """Returns the valid strategies that are no drafts, and adds a note on the others to `notes`."""
    strategies = valid_strategies(desk, notes)
    if drafts := [name for name, rules in strategies.items() if rules.draft]:
        notes.append(Reason("lab.drafts", {"names": ", ".join(drafts)}))
    return {name: rules for name, rules in strategies.items() if not rules.draft}


def inputs_digest(desk: Desk) -> str:
    """Returns a digest of all that the statistics depend on: the method, the lake, the strategies and the calendar."""
    digests = [(name, rules.digest, rules.found) for name, rules in strategies_to_measure(desk, []).items()]
    inputs = (METHOD_REVISION, desk.lake.manifest().history, digests, *desk.calendar().corrections)
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


def cut_off(desk: Desk) -> str:
    """Returns a mark of the latest finished session if the lake has later bars, which measuring leaves out."""
    session = desk.session(None)
    periods = desk.lake.manifest().periods("bars")
    return f" to {session}" if periods and (periods[-1].last or session) > session else ""


def is_measured(desk: Desk) -> bool:
    """Returns whether the latest statistics were measured from the present inputs."""
    digest = inputs_digest(desk)
    return Statistics.latest(desk.journal, dt.date.max).read(MEASURED, str) in (digest, digest + cut_off(desk))
