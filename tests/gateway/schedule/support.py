"""A desk that keeps its schedule on a moved clock, and a local Telegram and Slack."""

import datetime as dt
import html
import json
import re
import time

from bokgi.app.wiring import ROUTES
from bokgi.gateway.notify.channels import channels
from bokgi.gateway.notify.notifier import notify
from bokgi.gateway.notify.outbox import PACE, recent_messages
from bokgi.gateway.schedule.keeper import keep_schedule
from bokgi.gateway.schedule.progress import due_slots
from bokgi.lib.bus import local
from tests.support.vendor_server import SECRET, VendorServer, seoul

TOKEN, HOOK = f"123456789:{SECRET}", f"/services/T0001/B0001/{SECRET}"


class Clock:
    """A ticking one goes on from wherever it is put, as a sweeper needs."""

    def __init__(self, text, ticking=False):
        self.ticking = ticking
        self.at(text)

    def at(self, text):
        self.set = seoul(text), time.monotonic()

    def skip(self, **span):
        self.set = self() + dt.timedelta(**span), time.monotonic()

    def __call__(self):
        now, since = self.set
        return now + dt.timedelta(seconds=(time.monotonic() - since) * self.ticking)


class Phone(VendorServer):
    """Each app takes a message unless `script[app]` has another reply for its turn."""

    def __init__(self):
        super().__init__()
        self.script, self.taken = {"telegram": {}, "slack": {}}, {"telegram": [], "slack": []}
        self.handlers = dict.fromkeys(self.script, self._answer)
        self.address = f"http://127.0.0.1:{self.http.server_port}"

    def _answer(self, request):
        if reply := self.script[request.vendor].get(len(self.calls(request.vendor))):
            return reply
        assert request.path in (f"/bot{TOKEN}/sendMessage", HOOK)
        self.taken[request.vendor].append(json.loads(request.body))
        return {"ok": True, "result": {"message_id": 1}} if request.vendor == "telegram" else "ok"

    def settings(self, *apps):
        chosen = {
            "telegram": {"telegram_token": TOKEN, "telegram_chat": "-100", "telegram_url": f"{self.address}/telegram"},
            "slack": {"slack_webhook": f"{self.address}/slack{HOOK}"},
        }
        return {name: value for app in apps or chosen for name, value in chosen[app].items()}

    def read(self, app="telegram"):
        """The messages as their reader sees them."""
        return [html.unescape(re.sub("</?b>", "", body["text"])) for body in self.taken[app]]

    def titles(self, app="telegram"):
        return [text.partition("\n")[0] for text in self.read(app)]


def work(desk, routes=ROUTES):
    """Fires and finishes all that is due."""
    while True:
        assert keep_schedule(desk) == []
        if not (runs := desk.journal.open_runs()):
            return
        for run in runs:
            local.finish(run.id, desk, routes)


def deliver(desk):
    """Lets the clock go on until nothing is left to send."""
    for _ in range(20):
        for channel in channels(desk.settings):
            notify(channel, desk)
        desk.clock.skip(seconds=PACE.seconds)
        if not any(message.state == "queued" for message in recent_messages(desk, PACE)):
            return
    raise AssertionError("the outbox is stuck")


def states(desk, *jobs):
    return {state.slot.id: state.state for state in due_slots(desk) if not jobs or state.slot.job in jobs}
