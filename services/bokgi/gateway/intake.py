"""From a trigger of any kind to the run that serves it."""

import datetime as dt
import hashlib
from typing import Any

from msgspec.structs import replace

from bokgi.domain.errors import BadInput
from bokgi.gateway.runs.policy import Mode, policy_of
from bokgi.lib.desk import Desk
from bokgi.lib.llm.access import default_judge
from bokgi.lib.records.run_inputs import RunInputs
from bokgi.lib.settings import vendor_settings_digest
from bokgi.lib.store.lake.manifest import Manifest
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.core.runs import Run
from bokgi_contracts.kinds import kind_of

# Raise this when a correction changes what the same data yields, so that finished runs are not reused.
METHOD_REVISION = 5
# While a run's data is still arriving, a finished run answers only for this long.
EARLY_ANSWER_SECONDS = 1_800
HALF_DIGEST = 16


def accept(trigger: RunTrigger[Any], desk: Desk, *, queued: bool = False) -> str:
    """Journals the trigger, and returns the id of its run: the open one, a finished one that holds, or a new one.

    A run that is `queued` waits for a server to admit it. Any other begins at once.
    """
    journal = desk.journal
    if known := journal.run_for(trigger.request_id):
        if journal.trigger(trigger.request_id) != trigger:
            raise BadInput("error.request_id_taken", request_id=trigger.request_id, run_id=known)
        return known
    wanted = first_attempt(trigger, desk)
    while True:
        # None means that another request, which this one cannot join, has just taken the same attempt.
        if run_id := journal.accept(trigger, _attempt_to_serve(wanted, desk), queued=queued):
            return run_id


def mode_of(trigger: RunTrigger[Any], desk: Desk) -> Mode:
    """Returns the trigger's options, with the settings filling in what it leaves open."""
    settings = desk.settings
    demo = desk.lake.manifest().demo
    online = not (trigger.offline or settings.offline or demo)
    judge = trigger.judge or default_judge(settings, online=online)
    if trigger.fresh and judge == "rules":
        raise BadInput("error.fresh_by_rules")
    seconds = settings.run_deadline_seconds + (0 if judge == "rules" else settings.model_run_seconds)
    return Mode(online, judge, trigger.fresh, demo, desk.is_trial, desk.real_time() + dt.timedelta(seconds=seconds))


def first_attempt(trigger: RunTrigger[Any], desk: Desk) -> Run:
    """Returns the run that the trigger asks for, as if it had never been asked before."""
    policy = policy_of(kind_of(trigger).name)
    run = policy.draft(trigger, mode_of(trigger, desk), desk)
    return replace(run, inputs_digest=inputs_digest(policy.inputs(run, desk), desk.lake.manifest()))


def inputs_digest(read: RunInputs, lake: Manifest) -> str:
    """Returns a digest that changes whenever running it again could give another result."""
    return _given_digest(read) + _updated_digest(read, lake)


def digest_at_end(read: RunInputs, lake: Manifest) -> str:
    """Returns the digest that a new trigger will have, if nothing but the ended run's own work has changed.

    The first half stays as it was at the opening: a trade or a prompt that came in meanwhile may not have been read.
    """
    return read.run.inputs_digest[:HALF_DIGEST] + _updated_digest(read, lake)


def _updated_digest(read: RunInputs, lake: Manifest) -> str:
    """Returns the half of the digest that covers what a run itself brings up to date."""
    return _half_digest([lake.stamp, *(getattr(read, name) for name in read.updated_by_run)])


def _given_digest(read: RunInputs) -> str:
    """Returns the half of the digest that covers what a run only reads."""
    run = read.run
    desk = read.desk
    policy = policy_of(run.kind)
    inputs: list[object] = [
        METHOD_REVISION,
        desk.calendar().corrections,
        # A trial under BOKGI_CLOCK is never sealed, so it must not answer for a run that would be.
        run.trial,
        # A run that was made before its hour lacks what came later, and says so.
        desk.clock() < run.as_of,
        {name: value for name, value in read.values().items() if name not in read.updated_by_run},
    ]
    if run.online:
        now = desk.clock()
        is_early = now < run.as_of + policy.data_settles_after
        inputs += [vendor_settings_digest(), is_early and now.timestamp() // EARLY_ANSWER_SECONDS]
    if run.judge != "rules":
        settings = desk.settings
        prompts = sorted(path for path in (settings.home / policy.prompts).glob("*.toml") if path.is_file())
        inputs += [settings.model_chain, settings.model_effort, settings.model_tool_steps]
        inputs += [(path.name, path.read_bytes()) for path in prompts]
    return _half_digest(inputs)


def _half_digest(inputs: list[object]) -> str:
    """Returns the first HALF_DIGEST hexadecimal digits of the inputs' hash."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:HALF_DIGEST]


def _attempt_to_serve(wanted: Run, desk: Desk) -> Run:
    """Returns the stored run that serves this request, or else its next attempt."""
    policy = policy_of(wanted.kind)
    if fixed := policy.fixed_answer(wanted, desk):
        return fixed
    latest = desk.journal.latest_attempt(wanted.key)
    if latest is None:
        return wanted
    published = desk.journal.published(latest.id)
    if published is None:
        serves = latest.can_be_joined_by(wanted)
    else:
        unchanged = wanted.inputs_digest == (published.inputs_digest or latest.inputs_digest)
        serves = unchanged and not wanted.fresh and policy.reusable(published.result)
    return latest if serves else replace(wanted, attempt=latest.attempt + 1)
