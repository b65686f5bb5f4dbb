"""The compose file's services as processes, each from the command and environment that the file gives it."""

import subprocess
import sys
import zlib
from contextlib import ExitStack, closing, contextmanager
from itertools import count

import psycopg

from bokgi.app.demo.market import LAST_DAY
from bokgi.app.wiring import routes_of
from bokgi.domain.calendar import Calendar
from bokgi.gateway.intake import first_attempt
from bokgi.lib.clock import system_clock
from bokgi_contracts.discovery.events import Trigger
from tests.support.runs import desk_in_bucket, desk_on_lake, send
from tests.support.servers import ROOT, Nats, eventually, free_port
from tests.support.stack import Service, compose_config, finish, mounts, start, translate, variables


def credentials(folder, action):
    command = [sys.executable, ROOT / "infra" / "credentials.py", action]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, check=True).stdout.strip()


class Hold:
    """One of the journal's locks, taken so that whoever would commit under it has to wait."""

    def __init__(self, connection, name):
        self.connection, self.lock = connection, zlib.crc32(name.encode())
        connection.execute(f"SELECT pg_advisory_lock({self.lock})")

    def waiters(self):
        """The port of each process that waits."""
        waiting = f"locktype = 'advisory' AND objid = {self.lock} AND NOT granted"
        query = f"SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE {waiting}"
        return [port for (port,) in self.connection.execute(query)]

    def let_through(self):
        self.connection.execute(f"SELECT pg_advisory_unlock({self.lock}), pg_advisory_lock({self.lock})")


class Stack(ExitStack):
    """With the secrets that `make up` generates. Its `desk` reaches NATS as the user's own shell would.

    With `seaweed` the lake is copied into its bucket, and only the gateway shares the desk's home.
    """

    def __init__(self, folder, lake, postgres, seaweed=None, **settings):
        super().__init__()
        self.seaweed = seaweed
        self.folder, self.lake, self.postgres, self.settings = folder, lake, postgres, settings
        self.services, self.health_checks = {}, {}
        self.earlier = count()

    def __enter__(self):
        port = free_port()
        (self.folder / ".env").write_text(f"POSTGRES_PASSWORD={self.postgres.password}\nNATS_PORT={port}\n")
        credentials(self.folder, "generate")
        self.secrets = [line.partition("=")[2] for line in (self.folder / ".env").read_text().split() if len(line) > 40]
        self.config = compose_config(self.folder, BOKGI_ACK_WAIT_SECONDS="2", BOKGI_SCHEDULE="0")
        # The store folder and the monitoring port are the server's own affair.
        declared = self.config["nats"]
        _, *options = declared["command"][: declared["command"].index("--store_dir")]
        options = [mounts(declared).get(word, [word])[0] for word in options]
        self.nats = self.enter_context(Nats(*options, port=port, env=declared["environment"]))
        journal_url, nats_url = self.postgres.new_database(), credentials(self.folder, "nats-url")
        shared = {"clock": system_clock, "nats_url": nats_url, "journal_url": journal_url}
        if self.seaweed:
            bucket = self.seaweed.new_lake()
            self.settings |= variables(bucket)
            self.secrets += [self.seaweed.key, self.seaweed.secret]
            self.desk = desk_in_bucket(self.folder / "home", self.lake, **shared, **bucket)
        else:
            self.desk = desk_on_lake(self.folder / "home", self.lake, **shared)
        self.callback(self.desk.close)
        self.places = {
            "nats:4222": f"127.0.0.1:{self.nats.port}",
            f"postgres:5432/{self.config['postgres']['environment']['POSTGRES_DB']}": journal_url.partition("@")[2],
            "/data": str(self.desk.settings.home),
            "0.0.0.0": "127.0.0.1",
        }
        return self

    def up(self, services):
        self.services |= {name: self.container(name) for name in services}
        return self

    def ready(self):
        for service in self.services.values():
            service.ready()
        return self

    def container(self, names):
        """Several names, parted by spaces, share the first one's process: starting one is most of its cost."""
        port, declared = free_port(), self.config[names.split()[0]]
        places = self.places | {"8000": str(port)}
        command = [translate(word, places) for word in declared["command"]] + names.split()[1:]
        env = {variable: translate(value, self.places) for variable, value in declared["environment"].items()}
        if self.seaweed and "gateway" not in names:
            env["BOKGI_HOME"] = str(self.folder / f"home-{port}")
        service = Service(command, env | self.settings | {"PGAPPNAME": str(port)}, self.folder / f"{port}.log")
        service.port, service.names = port, names.split()
        self.callback(service.kill)
        kind, *check = declared["healthcheck"]["test"]
        assert kind == "CMD"
        self.health_checks[service] = [translate(word, places) for word in check]
        return service

    def passes_health_check(self, service):
        return finish(start(self.health_checks[service], service.env)).returncode == 0

    def unused_day(self):
        """Each is earlier than the last, so no run finds positions left by another test."""
        return Calendar().shift(LAST_DAY, -next(self.earlier))

    @contextmanager
    def holding(self, lock):
        url = self.desk.settings.journal_url.get_secret_value()
        with closing(psycopg.connect(url, autocommit=True)) as connection:
            yield Hold(connection, lock)

    @contextmanager
    def caught_mid_message(self, name, day):
        """Runs the day one commit at a time, until this service has handled an event but not stored it."""
        run_id = first_attempt(Trigger(date=day), self.desk).id
        kinds = {route.takes for route in routes_of([name])}
        with self.holding(run_id) as hold:
            send(self.desk, day, wait=False)
            while True:
                eventually(hold.waiters, "a service to reach its commit")
                waiting = self.desk.journal.unhandled(run_id)
                if waiting and all(type(event) in kinds for event in waiting):
                    break
                hold.let_through()
            yield waiting[0]
