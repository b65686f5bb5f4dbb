"""bokgi as real processes, and the compose file as the source of their commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import yaml
from typer.testing import CliRunner

from bokgi.cli.main import app
from tests.support.servers import COMPOSE_FILE, PATIENCE_SECONDS, ROOT, eventually
from tests.support.tools import find, require

# What the image puts on PATH: bokgi, and the Python that has it.
PROGRAMS = {"PATH": str(Path(sys.executable).parent), "PYTHONUTF8": "1", "BOKGI_OFFLINE": "1"}
# The code under test, should the environment have been made for another checkout.
PROGRAMS["PYTHONPATH"] = os.pathsep.join(str(ROOT / folder) for folder in ("services", "contracts"))


def environment(desk):
    """The variables that give a process this desk's settings."""
    return variables({name: getattr(value, "get_secret_value", lambda v=value: v)() for name, value in desk.settings})


def variables(settings):
    return {f"BOKGI_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


def start(command, env):
    return subprocess.Popen(command, env=PROGRAMS | env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def bokgi(env, *arguments):
    return finish(start(["bokgi", *map(str, arguments)], env))


def bokgi_here(env, *arguments):
    """The same command without the cost of a process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


def answer_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Service:
    """One `bokgi serve` process."""

    def __init__(self, command, env, log):
        self.command, self.env, self.log = command, env, log
        self.earlier_logs = ""
        self.start()

    def start(self):
        self.earlier_logs += self.log.read_text("utf-8") if self.log.exists() else ""
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, env=PROGRAMS | self.env, stdout=log, stderr=log)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        def address():
            assert self.process.poll() is None, self.log.read_text("utf-8")
            return re.search(r'"address": "(.+?)"', self.log.read_text("utf-8"))

        return httpx.get(eventually(address, "an address")[1] + path, timeout=PATIENCE_SECONDS, trust_env=False)

    def ready(self):
        eventually(lambda: self.get("/healthz").status_code == 200, f"{self.command} to be healthy")
        return self

    def count(self, outcome="handled", service=""):
        pattern = rf'^bokgi_messages_total{{outcome="{outcome}",service="{service}.*}} (\S+)'
        return sum(map(float, re.findall(pattern, self.get("/metrics").text, re.M)))

    def entries(self):
        return [json.loads(line) for line in self.log.read_text("utf-8").split("\n")[:-1]]


def compose_config(folder, *options, **variables):
    """The file as compose reads it with these variables and this folder's .env, not the developer's."""
    plugin = [find("docker"), "compose"]
    has_plugin = plugin[0] and subprocess.run([*plugin, "version"], capture_output=True, check=False).returncode == 0
    compose = plugin if has_plugin else [require("docker-compose")]
    (folder / ".env").touch()
    command = [*compose, "--file", COMPOSE_FILE, "--env-file", folder / ".env", *options, "config"]
    env = (
        {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | {"BOKGI_OFFLINE": "1"} | variables
    )
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def mounts(service):
    """{path: (volume, writable)}. Compose 1 prints volumes and ports as text, and later versions as tables."""
    found = {}
    for volume in service.get("volumes", ()):
        if isinstance(volume, str):
            source, target, *modes = re.split("[:,]", volume)
            volume = {"source": source, "target": target, "read_only": "ro" in modes}
        found[volume["target"]] = (volume["source"], not volume.get("read_only"))
    return found


def published(service):
    """The host address of each published port."""
    return [port.split(":")[0] if isinstance(port, str) else port.get("host_ip") for port in service.get("ports", ())]


def translate(text, places):
    """Replaces what Docker would resolve, all in one pass."""
    return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)
