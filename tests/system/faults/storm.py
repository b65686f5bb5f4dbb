"""Runs a plan on a stack. Each fault strikes while a chosen message is in hand, and wherever the other lanes are."""

import threading
from collections import Counter, deque
from contextlib import contextmanager
from random import Random

from bokgi.app.wiring import routes_of
from bokgi.lab.freshness import is_measured
from bokgi.lib.bus import nats_link
from bokgi.lib.records.account.entries import entries_of
from bokgi.lib.records.discoveries import discovery_result
from bokgi.lib.store import wire
from bokgi.trader.paper import sessions_due
from bokgi_contracts.account.events import FillReported
from bokgi_contracts.discovery.events import Trigger
from tests.support import streams
from tests.support.runs import rows, with_client
from tests.support.servers import PATIENCE_SECONDS, eventually
from tests.system.faults.checker import misparked
from tests.system.faults.scene import furnish

JUNK = {
    "malformed": lambda subject, name: (subject, b'{"\xff\x00' + name),
    "oversized": lambda subject, name: (subject, b'{"request_id": "%s"}'.ljust(wire.MAX_MESSAGE_BYTES + 1) % name),
    "future-version": lambda subject, name: (subject, b'{"schema": "%s", "id": "%s"}' % (_v2(subject).encode(), name)),
}


def _v2(subject):
    return subject.replace(".v1.", ".v2.")


class Storm:
    def __init__(self, plan, stack, model, undisturbed):
        self.plan = plan
        self.stack = stack
        self.model = model
        self.undisturbed = undisturbed
        self.desk = stack.desk
        self.chance = Random(plan.seed)
        self.news = deque(furnish(self.desk, plan))
        self.desk.share_files()
        self.subjects = [route.takes.subject() for route in routes_of(plan.services)]
        self.processes = []
        self.sent = []
        self.done = Counter()
        self.junk = set()
        self.maybe_wiped = set()
        self.interrupted = set()

    def run(self):
        self._start()
        lanes = [deque(lane) for lane in self.plan.lanes]
        under_way = {}

        def free_lanes():
            ended = {run_id for (run_id,) in rows(self.desk, "SELECT run_id FROM outcomes")}
            # The lanes keep in step, because computing a date's figures again is most of a run's cost.
            day = min(lane[0].date for lane in lanes if lane)
            due = [number for number, lane in enumerate(lanes) if lane and lane[0].date == day]
            return [number for number in due if number not in under_way or under_way[number] in ended]

        while any(lanes):
            for number in self._until(free_lanes, "a run to end"):
                trigger = lanes[number].popleft()
                under_way[number] = self._run_of(trigger)
                if fault := self.plan.faults.get(trigger.request_id):
                    getattr(self, fault[0])(trigger, fault[1])
                    self.done[fault[0]] += 1
                else:
                    self._send(trigger)
                self._make_noise()
        self._send(*self.news)
        self._until(self._is_calm, "the last work to be done")

    def parking_problems(self):
        return misparked(self.desk.journal.dead_letters(), self.junk, self.maybe_wiped)

    def kill_before_commit(self, trigger, service):
        with self._in_hand(trigger, service) as process:
            self._kill(process)
        process.start().ready()

    def kill_after_commit(self, trigger, service, wipe=False):
        """With NATS away, what the service stores is neither published nor acknowledged."""
        count = "SELECT count(*) FROM handled WHERE event_id LIKE :run"
        with self._in_hand(trigger, service) as process:
            before = rows(self.desk, count, run=f"{self._run_of(trigger)}/%")
            self.stack.nats.server.stop()
        self._until(lambda: rows(self.desk, count, run=f"{self._run_of(trigger)}/%") > before, "the commit")
        self._until(lambda: process.get("/healthz").status_code == 503, "the outage to show")
        self._kill(process)
        (self.stack.nats.wipe if wipe else self.stack.nats.resume)()
        process.start().ready()

    def wipe_nats(self, trigger, service):
        """The one process that knew the run's next step goes too. Senders repeat only what the journal lacks."""
        self.kill_after_commit(trigger, service, wipe=True)
        self.maybe_wiped |= self.junk - {name for name in self.junk if self._is_parked(name)}
        self._publish([_on_the_wire(message) for message in self.sent if not self._is_journaled(message)])

    def restart_nats(self, trigger, service):
        with self._in_hand(trigger, service):
            self.stack.nats.server.stop()
        self.stack.nats.resume()

    def restart_postgres(self, trigger, service):
        with self._in_hand(trigger, service) as process:
            self._note_interrupted_calls()
            self.stack.postgres.server.stop()
        self._until(lambda: process.get("/healthz").status_code == 503, "the outage to show")
        self.stack.postgres.resume()

    def restart_store(self, trigger, service):
        """The store stays away until every process knows, and one has had to return a message."""

        def returned():
            return sum(process.count("returned") for process in self.processes)

        with self._in_hand(trigger, service):
            before = returned()
            self._note_interrupted_calls()
            self.stack.seaweed.server.stop()
        self._publish([_on_the_wire(trigger)])
        self._until(lambda: returned() > before, "a message to be returned")
        for process in self.processes:
            assert process.get("/healthz").json()["lake"] is False
        self.stack.seaweed.resume()

    def kill_mid_call(self, trigger, service):
        with self._mid_call(trigger):
            for process in self._hosts(service):
                self._kill(process)
        for process in self._hosts(service):
            process.start().ready()

    def restart_postgres_mid_call(self, trigger, service):
        """The answer comes while the journal is away. It has been paid for, so it must not be asked for again."""

        def waits():
            return sum(host.log.read_text("utf-8").count("waiting for the journal") for host in self._hosts(service))

        with self._mid_call(trigger):
            before = waits()
            self.stack.postgres.server.stop()
        self._until(lambda: waits() > before, "the judge to miss the journal")
        self.stack.postgres.resume()
        self._until(lambda: discovery_result(self.desk.journal, self._run_of(trigger)), "the run to end")

    def kill_after_parking(self, trigger, service):
        self._send(trigger)
        self._until(lambda: not self.parking_problems(), "the earlier junk to be parked")
        with self.stack.holding("dead letters") as hold:
            name = self._send_junk("malformed", Trigger.subject())
            process = self._waiter(hold, service)
            self.stack.nats.server.stop()
        self._until(lambda: self._is_parked(name), "the dead letter")
        self._kill(process)
        self.stack.nats.resume()
        process.start().ready()

    def kill_mid_fill(self, trigger, service):
        with self.stack.holding("book real") as hold:
            self._send(trigger, self.news.pop())
            self._kill(process := self._waiter(hold, service))
        process.start().ready()

    def _start(self):
        """Where they run alone, the lab is killed as it stores its measures, and the trader between paper sessions."""
        with self.stack.holding("statistics") as measures, self.stack.holding("book paper") as sessions:
            self.processes = [self.stack.container(names) for names in self.plan.processes]
            for service, hold, commits in (("lab", measures, 0), ("trader", sessions, len(self.plan.days) // 2)):
                if service in self.plan.processes:
                    for _ in range(commits):
                        self._waiter(hold, service)
                        hold.let_through()
                    self._kill(process := self._waiter(hold, service))
                    process.start()
        for process in self.processes:
            process.ready()
        self._until(lambda: "lab" not in self.plan.services or is_measured(self.desk), "the records")

    @contextmanager
    def _in_hand(self, trigger, service):
        """Runs the trigger a commit at a time, until the service has handled a chosen event but not stored it."""
        run_id = self._run_of(trigger)
        query = "SELECT event_id FROM handled WHERE event_id LIKE :run AND consumer LIKE :service ORDER BY event_id"
        (event_id,) = self.chance.choice(rows(self.undisturbed, query, run=f"{run_id}/%", service=f"{service}-%"))

        def has_come():
            return rows(self.desk, "SELECT 1 FROM events WHERE id = :id", id=event_id)

        with self.stack.holding(run_id) as hold:
            self._send(trigger)
            while self._until(lambda: hold.waiters() or has_come(), f"a step towards {event_id}") and not has_come():
                hold.let_through()
            yield self._waiter(hold, service)

    @contextmanager
    def _mid_call(self, trigger):
        asked = threading.Event()
        advance = threading.Event()

        def hold_the_answer(call):
            asked.set()
            advance.wait(PATIENCE_SECONDS)

        self.model.script = hold_the_answer
        self._send(trigger)
        try:
            self._until(asked.is_set, "a call to the model")
            yield
        finally:
            self.model.script = lambda call: None
            advance.set()

    def _make_noise(self):
        """Copies without the id by which NATS would drop them, junk, and the broker's news."""
        events = rows(self.desk, "SELECT subject, body FROM events ORDER BY seq DESC LIMIT 200")
        copies = [(subject, body.encode()) for subject, body in self.chance.sample(events, min(3, len(events)))]
        copies += [_on_the_wire(self.chance.choice(self.sent))]
        self._publish(copies)
        self.done["duplicate"] += len(copies)
        # The fewer the triggers, the more comes with each.
        if self.chance.random() < 20 / len(self.plan.triggers):
            for kind in JUNK:
                self._send_junk(kind, self.chance.choice(self.subjects))
            # No service of this version takes it.
            self._publish([(_v2(Trigger.subject()), b"{}")])
            if len(self.news) > 1:
                self._send(*[self.news.popleft()] * 2)

    def _send_junk(self, kind, subject):
        self.junk.add(name := f"junk-{len(self.junk):03}")
        self._publish([JUNK[kind](subject, name.encode())])
        self.done[kind] += 1
        return name

    def _send(self, *messages):
        self.sent += messages
        self._publish(list(map(_on_the_wire, messages)))

    def _publish(self, messages):
        async def each(jetstream):
            await nats_link.ensure_streams(jetstream)
            for subject, body in messages:
                await jetstream.publish(subject, body)

        self._on_nats(each)

    def _on_nats(self, work):
        url = self.desk.settings.nats_url.get_secret_value()
        return with_client(url, lambda connection: work(connection.jetstream(timeout=PATIENCE_SECONDS)))

    def _kill(self, process):
        process.kill()
        self.done.update(f"SIGKILL {name}" for name in process.names)
        if "judge" in process.names:
            self._note_interrupted_calls()

    def _note_interrupted_calls(self):
        self.interrupted |= {run.id for run in self.desk.journal.open_runs() if run.judge != "rules"}

    def _hosts(self, service):
        return [process for process in self.processes if service in process.names]

    def _waiter(self, hold, service):
        def waiting():
            return [process for process in self._hosts(service) if str(process.port) in hold.waiters()]

        return self._until(waiting, f"the {service} to reach its commit")[0]

    def _run_of(self, trigger):
        return self.undisturbed.journal.run_for(trigger.request_id)

    def _is_parked(self, name):
        return any(name in letter.body for letter in self.desk.journal.dead_letters())

    def _is_journaled(self, message):
        if hasattr(message, "request_id"):
            return self.desk.journal.run_for(message.request_id)
        entry_id = f"{message.order_id}/{message.reference if isinstance(message, FillReported) else message.state}"
        return any(entry.id == entry_id for entry in entries_of(self.desk.journal, "real"))

    def _is_calm(self):
        queued = len(self._on_nats(streams.consumers)) < len(self.subjects) or not self._on_nats(streams.is_drained)
        journal = self.desk.journal
        return not (queued or journal.open_runs() or sessions_due(entries_of(journal, "paper"), self.desk))

    def _until(self, condition, what):
        def while_all_live():
            for process in self.processes:
                assert process.process.poll() is None, (
                    f"{process.names} ended: {process.log.read_text('utf-8')[-2000:]}"
                )
            return condition()

        return eventually(while_all_live, what)


def _on_the_wire(message):
    return message.subject(), wire.encode(message)
