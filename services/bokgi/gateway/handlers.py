"""The gateway's routes: answering a trigger, and publishing a run's result."""

from collections.abc import Sequence
from typing import Any

from bokgi.domain.errors import BokgiError, RunStop
from bokgi.gateway.intake import accept, digest_at_end
from bokgi.gateway.runs.policy import policy_of
from bokgi.lib.bus.delivery import Route, WarmUp, lazily
from bokgi.lib.bus.sweeper import admit_queued
from bokgi.lib.desk import Desk
from bokgi.lib.store.journal.store import Write
from bokgi.lib.store.outage import StoreUnavailable
from bokgi.lib.text.words import Words
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.core.messages import Message, RunEnded
from bokgi_contracts.discovery.events import D7Verdicts
from bokgi_contracts.kinds import KINDS, kind_of


def answer_trigger(trigger: RunTrigger[Any], desk: Desk) -> list[Message]:
    """Answers with a refusal, a finished run's result, or an open run's id and the first events of those admitted."""
    kind = kind_of(trigger)
    try:
        run_id = accept(trigger, desk, queued=True)
    except StoreUnavailable:
        raise
    except BokgiError as refusal:
        return [kind.answered(request_id=trigger.request_id, refusal=refusal.worded(desk.settings.lang))]
    except RunStop as stop:
        return [kind.answered(request_id=trigger.request_id, refusal=Words(desk.settings.lang).reason(stop.reason))]
    result = finished_result(run_id, desk, report=trigger.wants_report)
    answer = kind.answered(request_id=trigger.request_id, run_id=run_id, result=result)
    return [answer] if result else [answer, *admit_queued(desk)]


def finished_result(run_id: str, desk: Desk, *, report: bool = True) -> Any:
    """Returns the run's result, of its kind's own type, with its report files in place. None while it is open."""
    published = desk.journal.published(run_id)
    if published is None:
        return None
    policy = policy_of(desk.journal.run(run_id).kind)
    result = published.result
    return policy.with_reports(result, desk) if report and policy.has_report(result) else result


def publish_result(ending: RunEnded, desk: Desk) -> Sequence[Message | Write]:
    """Assembles an ended run's result, and writes its reports."""
    run = desk.journal.run(ending.run_id)
    policy = policy_of(run.kind)
    result = policy.assemble(ending, desk)
    lake = policy.lake_as_read(run, desk)
    digest = digest_at_end(policy.inputs.of(run.id, desk), lake) if lake else None
    published = KINDS[run.kind].published(run_id=run.id, result=result, inputs_digest=digest)
    return [published, *policy.writes(result, desk)]


ROUTES = [
    *(Route("gateway", kind.trigger, answer_trigger) for kind in KINDS.values()),
    Route(
        "gateway",
        RunEnded,
        publish_result,
        ahead=WarmUp(D7Verdicts, lazily("bokgi.gateway.pick_prices", "chart_ahead")),
    ),
]
