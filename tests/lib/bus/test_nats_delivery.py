"""What only a bus can do to a run: strangers' messages, repeats, silence and outages."""

import asyncio
import datetime as dt
import json
import threading

import msgspec
import nats
import pytest

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.retry import retry
from bokgi.domain.errors import BokgiError
from bokgi.gateway.intake import accept
from bokgi.lib.bus import nats_link
from bokgi.lib.bus.nats_bus import MAX_DELIVERIES
from bokgi.lib.bus.nats_link import STREAM
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.store import wire
from bokgi.lib.store.outage import StoreUnavailable
from bokgi_contracts.discovery.events import D1Packages, D9Packages, RunStarted, Trigger
from tests.support.runs import DAILY_ROUTES, failing, record, rows, send, serving, with_client
from tests.support.servers import PATIENCE_SECONDS, eventually
from tests.support.stack import environment, finish, start
from tests.support.streams import is_drained


def publish(server, messages):
    async def each(connection):
        for subject, body in messages:
            await connection.jetstream().publish(subject, body)

    with_client(server.url, each)


def drained(server):
    return with_client(server.url, lambda connection: is_drained(connection.jetstream()))


def test_bad_messages_are_parked_once_with_their_reasons_and_work_goes_on(nats_desk, nats_server):
    bad = {
        "malformed": (Trigger.subject(), b"\xff not json"),
        "truncated": (Trigger.subject(), b""),
        "unknown field `ignore_marco`": (Trigger.subject(), b'{"ignore_marco": true}'),
        "the limit is": (Trigger.subject(), b"{}".ljust(wire.MAX_MESSAGE_BYTES + 1)),
        "$.schema": (Trigger.subject(), b'{"schema": "bokgi.v2.trigger.discover"}'),
        "not in the journal": (RunStarted.subject(), wire.encode(RunStarted(run_id="never.accepted"))),
        "matching regex": (Trigger.subject(), b'{"strategy": "../v6"}'),
    }
    with serving(nats_desk):
        publish(nats_server, bad.values())
        eventually(lambda: drained(nats_server), "every message to be acknowledged")
        assert nats_desk.journal.run_counts() == {}
        assert send(nats_desk, LAST_DAY).result.status == "SELECTED"
    letters = nats_desk.journal.dead_letters()
    assert sorted(reason for letter in letters for reason in bad if reason in letter.error) == sorted(bad)
    for letter in letters:
        with pytest.raises(BokgiError, match="cannot be retried"):
            retry(letter.seq, nats_desk)


@pytest.mark.parametrize("error", [None, StoreUnavailable("a store that answers, and takes no writes")])
def test_trigger_that_kept_failing_is_parked_and_can_be_retried(error, nats_desk, nats_server):
    with serving(nats_desk, failing(Trigger, lambda: not nats_desk.journal.dead_letters(), error)):
        publish(nats_server, [(Trigger.subject(), msgspec.json.encode({"date": LAST_DAY}))])
        (letter,) = eventually(nats_desk.journal.dead_letters, "the dead letter")
        result = retry(letter.seq, nats_desk)
    assert (result.date, result.status) == (LAST_DAY, "SELECTED")


def test_every_event_again_in_reverse_changes_nothing(nats_desk, nats_server, undisturbed):
    with serving(nats_desk):
        send(nats_desk, LAST_DAY)
        events = rows(nats_desk, "SELECT subject, body FROM events ORDER BY seq DESC")
        publish(nats_server, [(subject, body.encode()) for subject, body in events])
        eventually(lambda: drained(nats_server), "the repeats to be handled")
    assert record(nats_desk, LAST_DAY) == undisturbed()
    assert nats_desk.journal.dead_letters() == []


def test_dead_judge_ends_the_run_failed_at_its_deadline_and_is_named(nats_desk, nats_server, clock):
    journal = nats_desk.journal
    with serving(nats_desk, [route for route in DAILY_ROUTES if not route.service.startswith("judge")]):
        waiting = start(["bokgi", "trigger", str(LAST_DAY), "--wait", "--json"], environment(nats_desk))
        (run,) = eventually(journal.open_runs, "the run")
        eventually(lambda: journal.events(run.id, D9Packages), "the judge's first turn")
        clock.now += dt.timedelta(seconds=nats_desk.settings.analyst_seconds + 1)
        eventually(lambda: journal.events(run.id, D1Packages), "the run to go on without D9")
        clock.now = run.deadline
        done = finish(waiting)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "FAILED")
    assert "deadline: judge.d1 did not answer" in done.stderr

    ended = record(nats_desk, LAST_DAY)
    with serving(nats_desk):
        eventually(lambda: drained(nats_server), "the judge's late answer")
    assert record(nats_desk, LAST_DAY)["events"] == ended["events"]
    assert journal.run_counts() == {"FAILED": 1}


def test_journal_outage_uses_up_no_tries(nats_desk, postgres, undisturbed, caplog):
    in_hand, advance = threading.Event(), threading.Event()

    def pause():
        in_hand.set()
        advance.wait(PATIENCE_SECONDS)

    with serving(nats_desk, failing(D1Packages, pause)) as bus:
        run_id = send(nats_desk, LAST_DAY, wait=False).run_id
        assert in_hand.wait(PATIENCE_SECONDS)
        with postgres.outage(nats_desk.settings.journal_url.get_secret_value()):
            advance.set()
            eventually(lambda: caplog.text.count("waiting for the journal") > 2, "the judge to wait")
            assert not nats_desk.journal.database.answers()
        eventually(lambda: discovery_result(nats_desk.journal, run_id), "the result")
    assert record(nats_desk, LAST_DAY) == undisturbed()
    assert b'outcome="retried"' not in bus.metrics.exposition()


def test_services_recover_when_their_stream_is_deleted_under_them(nats_desk, nats_server, undisturbed):
    # So often that they miss the stream while NATS is still removing its files.
    nats_desk.settings = nats_desk.settings.model_copy(update={"sweep_seconds": 0.005})
    with serving(nats_desk):
        with_client(nats_server.url, lambda connection: connection.jetstream().delete_stream(STREAM))
        send(nats_desk, LAST_DAY)
    assert record(nats_desk, LAST_DAY) == undisturbed()


def test_a_client_that_arrives_during_the_deletion_makes_a_stream_that_keeps_its_messages(nats_server):
    async def arrive(connection):
        jetstream = connection.jetstream()
        await nats_link.ensure_streams(jetstream)
        # Each consumer makes the deletion take longer.
        for number in range(100):
            await jetstream.add_consumer(STREAM, durable_name=f"idle-{number}")
        async with await nats.connect(nats_server.url) as operator:
            deletion = asyncio.create_task(operator.jetstream().delete_stream(STREAM))
            while STREAM in {stream.config.name for stream in await jetstream.streams_info()}:
                pass
            await nats_link.ensure_streams(jetstream)
            await deletion
        await nats_link.publish(jetstream, RunStarted(run_id="kept"))
        consumer = await jetstream.pull_subscribe(RunStarted.subject(), "reader")
        return wire.decode((await consumer.fetch(timeout=PATIENCE_SECONDS))[0].data, RunStarted)

    assert with_client(nats_server.url, arrive).run_id == "kept"


def test_gateway_sets_the_retention_of_a_stream_that_another_made(nats_desk, nats_server):
    def retention():
        config = with_client(nats_server.url, lambda connection: connection.jetstream().stream_info(STREAM)).config
        return config.max_age / 3600, config.max_bytes / 1024**2

    with_client(nats_server.url, lambda connection: nats_link.ensure_streams(connection.jetstream()))
    assert retention() == (nats_desk.settings.stream_hours, nats_desk.settings.stream_megabytes)
    nats_desk.settings = nats_desk.settings.model_copy(update={"stream_hours": 72, "stream_megabytes": 64})
    with serving(nats_desk, [route for route in DAILY_ROUTES if route.takes is Trigger]):
        eventually(lambda: retention() == (72, 64), "the new limits")


def test_message_that_kills_every_process_that_takes_it_is_parked(nats_desk, nats_server):
    (route,) = [route for route in DAILY_ROUTES if route.takes is RunStarted]

    async def take_and_never_finish(connection):
        jetstream = connection.jetstream()
        await nats_link.ensure_streams(jetstream)
        await nats_link.publish(jetstream, RunStarted(run_id=run_id))
        consumer = await jetstream.pull_subscribe(RunStarted.subject(), route.consumer)
        for _ in range(MAX_DELIVERIES):
            await (await consumer.fetch(timeout=PATIENCE_SECONDS))[0].nak()

    run_id = accept(Trigger(date=LAST_DAY), nats_desk)
    with_client(nats_server.url, take_and_never_finish)
    with serving(nats_desk):
        result = eventually(lambda: discovery_result(nats_desk.journal, run_id), "the result")
    assert (result.status, result.problem.values["service"]) == ("FAILED", "collector")
    assert [letter.run_id for letter in nats_desk.journal.dead_letters()] == [run_id]
