"""Real NATS, PostgreSQL and SeaweedFS on loopback: the installed programs, else containers where Docker answers."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import yaml

from tests.support.tools import find, missing, require

ROOT = Path(__file__).parents[2]
COMPOSE_FILE = ROOT / "docker-compose.yml"
# Only ends a test that would hang. Nothing is asserted about speed.
PATIENCE_SECONDS = 120


def eventually(condition, what):
    """The first true value of `condition()`."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < PATIENCE_SECONDS, f"gave up waiting for {what}"
        # Asking takes time from what is being waited for.
        time.sleep(min(0.02 + waited / 10, 0.5))
    return value


# Below the ports of outgoing connections, one of which could take a server's while it restarts.
PORTS = iter(random.SystemRandom().sample(range(12_000, 32_000), 20_000))


def free_port():
    for port in PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("No port is free.")


@contextmanager
def silent_port():
    """A port that is ours, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Program:
    """A server that can be stopped, and started again on the same files."""

    def __init__(self, command, stop_with, options):
        self.command, self.stop_with, self.options = command, stop_with, options

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.options
        )

    def stop(self):
        self.process.send_signal(self.stop_with)
        self.process.wait()


@contextmanager
def running_process(command, stop_with, **options):
    program = Program(command, stop_with, options)
    program.start()
    try:
        yield program
    finally:
        program.stop()


def _container(service, inner_port, port):
    try:
        from testcontainers.core.container import DockerContainer

        container = DockerContainer(yaml.safe_load(COMPOSE_FILE.read_text("utf-8"))["services"][service]["image"])
        container.get_docker_client().client.ping()
    except Exception:
        missing(f"the {service} server is not installed, and no Docker engine answers")
    return container.with_bind_ports(inner_port, ("127.0.0.1", port))


class Nats:
    """Each start has an empty store, at the same address."""

    def __init__(self, *arguments, port=None, env=None):
        self.arguments, self.port, self.running = arguments, port or free_port(), ExitStack()
        self.env = env or {}
        self.url = f"nats://127.0.0.1:{self.port}"

    def __enter__(self):
        with ExitStack() as starting:
            if program := find("nats-server"):
                store = starting.enter_context(tempfile.TemporaryDirectory())
                command = [program, *self.arguments, "-sd", store, "-a", "127.0.0.1", "-p", str(self.port)]
                self.server = starting.enter_context(running_process(command, signal.SIGKILL, env=self.env))
            else:
                container = _container("nats", 4222, self.port).with_command(["nats-server", *self.arguments])
                container.with_envs(**self.env).with_volume_mapping(ROOT / "infra", str(ROOT / "infra"))
                starting.enter_context(container)
            eventually(self._greets, "NATS to start")
            self.running = starting.pop_all()
        return self

    def __exit__(self, *error):
        self.running.close()

    def resume(self):
        """After `server.stop()`, with the store that it had."""
        self.server.start()
        eventually(self._greets, "NATS to start again")

    def wipe(self):
        self.__exit__()
        self.__enter__()

    def _greets(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
            return connection.recv(4) == b"INFO"


class Postgres:
    def __init__(self, durable=False):
        self.fsync = f"--fsync={durable}"
        self.port, self.password, self.running = free_port(), uuid.uuid4().hex, ExitStack()

    def __enter__(self):
        with ExitStack() as starting:
            if initdb := find("initdb"):
                self._start_installed(Path(initdb).resolve().parent, starting)
            else:
                container = _container("postgres", 5432, self.port).with_env("POSTGRES_USER", "bokgi")
                starting.enter_context(container.with_env("POSTGRES_PASSWORD", self.password))
            eventually(self._answers, "PostgreSQL to start")
            self.running = starting.pop_all()
        return self

    def __exit__(self, *error):
        self.running.close()

    def resume(self):
        """After `server.stop()`, which is a crash: it recovers from its log."""
        self.server.start()
        eventually(self._answers, "PostgreSQL to start again")

    def url(self, database):
        return f"postgresql://bokgi:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, name=None):
        name = name or f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    @contextmanager
    def outage(self, url):
        name = url.rpartition("/")[2]
        self.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        self.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'")
        try:
            yield
        finally:
            self.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    def _start_installed(self, programs, starting):
        # PostgreSQL refuses root, and pytest's own folders are closed to anyone else.
        folder = Path(starting.enter_context(tempfile.TemporaryDirectory()))
        (folder / "password").write_text(self.password)
        options = {"cwd": folder}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                shutil.chown(path, nobody.pw_uid)
        setup = ["-D", "data", "-U", "bokgi", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        subprocess.run([programs / "initdb", *setup, "--no-sync"], check=True, stdout=subprocess.DEVNULL, **options)
        serve = [programs / "postgres", "-D", "data", self.fsync, "-k", "", "-h", "127.0.0.1", "-p", str(self.port)]
        self.server = starting.enter_context(running_process(serve, signal.SIGQUIT, **options))

    def _answers(self):
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True


class Seaweed:
    """An S3 server with one bucket, started as the compose file starts it. It has no container to fall back on."""

    def __init__(self):
        self.key, self.secret, self.running = uuid.uuid4().hex, uuid.uuid4().hex, ExitStack()
        names = [f"{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
        with ExitStack() as held:
            self.ports = {name: held.enter_context(silent_port()) for name in names}
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"

    def __enter__(self):
        weed = require("weed")
        with ExitStack() as starting:
            folder = starting.enter_context(tempfile.TemporaryDirectory())
            starting.callback(self._remove_sockets)
            declared = yaml.safe_load(COMPOSE_FILE.read_text("utf-8"))["services"]["seaweedfs"]["command"]
            command = [weed, *(word.replace("0.0.0.0", "127.0.0.1").replace("/data", folder) for word in declared)]
            command += [f"-{name}={port}" for name, port in self.ports.items()]
            env = {"AWS_ACCESS_KEY_ID": self.key, "AWS_SECRET_ACCESS_KEY": self.secret}
            self.server = starting.enter_context(running_process(command, signal.SIGKILL, env=env, cwd=folder))
            eventually(self._answers, "SeaweedFS to start")
            filer = f"http://127.0.0.1:{self.ports['filer.port']}"
            httpx.post(f"{filer}/buckets/bokgi/", trust_env=False).raise_for_status()
            self.running = starting.pop_all()
        return self

    def __exit__(self, *error):
        self.running.close()

    def resume(self):
        """After `server.stop()`, which is a crash, with the files that it had."""
        self.server.start()
        eventually(self._answers, "SeaweedFS to start again")

    def new_lake(self):
        """The settings for a lake of its own."""
        place = {"lake_url": f"s3://bokgi/{uuid.uuid4().hex}", "lake_endpoint": self.endpoint}
        return place | {"lake_region": "us-east-1", "lake_key": self.key, "lake_secret": self.secret}

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.endpoint}/healthz", trust_env=False).is_success

    def _remove_sockets(self):
        for port in self.ports.values():
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                path.unlink()
