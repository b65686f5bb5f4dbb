from bokgi.lab.freshness import inputs_digest, is_measured
from bokgi.runtime.desk import Desk
from bokgi.runtime.worker import Route
from bokgi_contracts.events import LakeChanged, Message


def unmeasured(desk: Desk) -> list[LakeChanged]:
    """The work that the lab finds for itself, so that no import or edit depends on a message arriving."""
    due = desk.lake.manifest().tables and not is_measured(desk)
    return [LakeChanged(inputs_digest=inputs_digest(desk))] if due else []


def keep_measured(event: LakeChanged, desk: Desk) -> list[Message]:
    # Here, so that a daily run does not load the lab and numpy along with its route.
    from bokgi.lab.measuring import measure

    if not is_measured(desk):
        measure(desk)
    return []


ROUTES = [Route("lab", LakeChanged, keep_measured)]
