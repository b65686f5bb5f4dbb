"""The lab's routes, which measure the statistics again whenever their inputs change."""

import datetime as dt
import threading

from bokgi.lab.freshness import inputs_digest, is_measured
from bokgi.lib.bus.delivery import Route
from bokgi.lib.desk import Desk
from bokgi.lib.records.statistics import Statistics
from bokgi_contracts.core.messages import LakeChanged, Message
from bokgi_contracts.discovery.events import DataSynced, RecordsMeasured

# A run and the upkeep may find the same new data, and a first measuring takes gigabytes.
_MEASURING = threading.Lock()


def measuring_due(desk: Desk) -> list[LakeChanged]:
    """Returns a message that asks for measuring if the statistics are out of date, and else none.

    The lab checks this for itself, so that no import or edit depends on a message arriving.
    """
    due = desk.lake.manifest().tables and not is_measured(desk)
    return [LakeChanged(inputs_digest=inputs_digest(desk))] if due else []


def measure_if_outdated(event: Message, desk: Desk) -> list[Message]:
    """Measures and publishes the statistics, unless they are up to date."""
    # Here, so that a daily run does not load the lab and numpy along with its route.
    from bokgi.lab.records import measure

    with _MEASURING:
        if not is_measured(desk):
            desk.progress("records", 0)
            measure(desk)
            desk.progress("records", 1)
    return []


def measure_for_run(event: DataSynced, desk: Desk) -> list[RecordsMeasured]:
    """Brings the statistics up to date for a run, and tells the run which version to read.

    A pick never appears beside a record that is older than its data.
    """
    if desk.lake.manifest().tables:
        measure_if_outdated(event, desk)
    version = Statistics.latest(desk.journal, dt.date.max).version
    return [RecordsMeasured(run_id=event.run_id, statistics_version=version)]


ROUTES = [Route("lab", LakeChanged, measure_if_outdated), Route("lab", DataSynced, measure_for_run)]
