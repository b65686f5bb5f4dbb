"""On a real NATS, an order message outlives the main stream's limits, and its sender is answered."""

import asyncio
import json
from contextlib import closing

import pytest
from nats.js.api import ConsumerConfig

from bokgi.app.serving.asyncapi import describe_bus
from bokgi.lib.bus import nats_link, order_stream
from bokgi.lib.bus.nats_link import STREAM, STREAM_CONFIG
from bokgi.lib.records.account.statement import open_account
from bokgi.trader.handlers import FILLS, ROUTES
from bokgi_contracts.account.events import FillReported, OrderAnswered, OrderReported
from tests.support.hand_made import T0, day
from tests.support.runs import BRISK, Clock, desk_on_lake, serving, with_client
from tests.support.servers import PATIENCE_SECONDS, Nats, eventually
from tests.trader.market import evening
from tests.trader.test_delivery import LONER, with_two_orders


@pytest.fixture
def nats():
    with Nats("--jetstream") as server:
        yield server


@pytest.fixture
def desk(eventful, tmp_path, nats):
    clock = Clock()
    clock.now = evening(T0)
    with closing(desk_on_lake(tmp_path / "home", eventful / "lake", clock=clock, nats_url=nats.url, **BRISK)) as desk:
        with_two_orders(desk)
        yield desk


def fill(reference, **changes):
    fields = {"order_id": "R2", "reference": reference, "date": str(day(1)), "shares": 10, "price": "10000"}
    return json.dumps(fields | changes).encode()


def on(nats, work):
    return with_client(nats.url, lambda connection: work(connection.jetstream()))


def send(nats, reference):
    on(nats, lambda jetstream: jetstream.publish(FillReported.subject(), fill(reference)))


def stored(nats, stream):
    return on(nats, lambda jetstream: jetstream.stream_info(stream)).state.messages


def wait_for_shares(desk, shares):
    def held():
        position = open_account(desk, "real").ledger().positions.get(LONER)
        return position and position.shares == shares

    eventually(held, f"{shares} shares to be booked")


@pytest.mark.parametrize("limit", [{"max_age": 0.3, "duplicate_window": 0.1}, {"max_bytes": 4_096}])
def test_a_fill_outlives_the_main_streams_limits_and_a_restart_and_goes_once_it_is_read(nats, desk, limit):
    async def has_dropped_a_later_message(jetstream):
        await jetstream.update_stream(STREAM_CONFIG.evolve(**limit))
        await jetstream.publish(OrderAnswered.subject(), b"x" * 1_024)
        return (await jetstream.stream_info(STREAM)).state.first_seq > 2

    on(nats, nats_link.ensure_streams)
    send(nats, "a")
    eventually(lambda: on(nats, has_dropped_a_later_message), "the main stream to reach its limit")
    nats.server.stop()
    nats.resume()
    with serving(desk, ROUTES):
        wait_for_shares(desk, 10)
        eventually(lambda: stored(nats, order_stream.NAME) == 0, "the fill to be dropped")


def test_fills_that_wait_in_a_stream_that_took_every_subject_are_booked(nats, desk):
    async def as_it_was(jetstream):
        await jetstream.add_stream(name="BOKGI", subjects=["bokgi.>"], max_age=24 * 3600, max_bytes=512 * 1024**2)
        await jetstream.add_consumer(
            "BOKGI", ConsumerConfig(durable_name=FILLS.consumer, filter_subject=FillReported.subject())
        )

    on(nats, as_it_was)
    send(nats, "a")
    send(nats, "b")
    with serving(desk, ROUTES):
        wait_for_shares(desk, 20)
    assert FILLS.consumer not in [one.name for one in on(nats, lambda jetstream: jetstream.consumers_info(STREAM))]
    left = on(nats, lambda jetstream: jetstream.stream_info(STREAM, subjects_filter=FillReported.subject()))
    assert not left.state.subjects


def test_every_subject_is_kept_by_the_stream_that_it_is_read_from(nats):
    async def streams(jetstream):
        await nats_link.ensure_streams(jetstream)
        return {subject: (await jetstream.publish(subject, b"{}")).stream for subject in describe_bus()["channels"]}

    elsewhere = {subject for subject, stream in on(nats, streams).items() if stream != "BOKGI"}
    assert elsewhere == {"bokgi.v1.order.filled", "bokgi.v1.order.reported"}


def test_every_message_is_answered_at_its_first_delivery_and_again_when_it_is_repeated(nats, desk):
    sent = b'{"order_id": "R2", "state": "sent"}'
    conversation = [
        (FillReported, fill("a"), ("a", "booked")),
        (FillReported, fill("a"), ("a", "repeat")),
        (FillReported, fill("b", price="1000"), ("b", "queried")),
        (FillReported, fill("b", price="1000", force=True), ("b", "booked")),
        (FillReported, fill("c", shares=101), ("c", "refused")),
        (FillReported, fill("d", shares=0), ("d", "refused")),
        (OrderReported, sent, (None, "booked")),
        (OrderReported, sent, (None, "repeat")),
    ]

    async def talk(connection):
        answers = await connection.subscribe(OrderAnswered.subject())
        for kind, body, expected in conversation:
            await connection.publish(kind.subject(), body)
            answer = json.loads((await asyncio.wait_for(anext(answers.messages), PATIENCE_SECONDS)).data)
            assert (answer["order_id"], answer["reference"], answer["outcome"]) == ("R2", *expected)
            assert bool(answer["reason"]) == (answer["outcome"] in ("queried", "refused"))

    with serving(desk, ROUTES) as bus:
        with_client(nats.url, talk)
    assert b'outcome="retried"' not in bus.metrics.exposition()
