from bokgi.collector.coverage import check_coverage, data_dates
from bokgi.runtime.desk import Desk
from bokgi.runtime.worker import Route
from bokgi_contracts.events import DataReady, RunStarted


def pin_data(event: RunStarted, desk: Desk) -> list[DataReady]:
    """Fixes the version of the lake that the whole run will read."""
    day = desk.journal.run(event.run_id).date
    snapshot = desk.snapshot(day)
    notes = tuple(check_coverage(snapshot, desk.calendar(), day))
    version = snapshot.manifest.version
    return [DataReady(run_id=event.run_id, lake_version=version, data_dates=data_dates(snapshot), notes=notes)]


ROUTES = [Route("collector", RunStarted, pin_data)]
