"""The web desk in this process, for a test's client or a browser."""

import re

from bokgi.app.serving.health import Probes, probe_handlers
from bokgi.app.serving.metrics import Metrics
from bokgi.app.serving.run_starter import starter
from bokgi.app.wiring import ROUTES
from bokgi.web.site import WebDesk

TOKEN = "a-token-that-only-the-tests-use"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ADDRESS = "http://127.0.0.1:8000"
PLANTED = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def probes_of(desk, is_bearer=None):
    return Probes(["gateway"], desk, Metrics(ROUTES), None, is_bearer)


def app_of(desk, start=None):
    site = WebDesk(desk)
    return site.app(probe_handlers(probes_of(desk, site.is_bearer)), start or starter(desk, None))


def log_in(client):
    """Returns what this session's forms carry."""
    page = client.post("/login", data={"token": TOKEN})
    return {"csrf": re.search(r'name="csrf" value="(\w+)"', page.text)[1]}


def submit(client, action, **fields):
    """Sends an action's form as a browser that has logged in would, and returns the page that it ends on."""
    form = client.get(f"/actions/{action}").text
    proof = dict(re.findall(r'name="(csrf|once)" value="([\w.]+)"', form))
    return client.post(f"/actions/{action}", data=proof | fields)
