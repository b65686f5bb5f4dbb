"""A lake in a bucket: its settings, its cache, and what is said when the server is wrong or away."""

import json
import os
import stat
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bokgi.collector.writer import write
from bokgi.domain.errors import BadInput
from bokgi.lib.bucket_settings import bucket_access
from bokgi.lib.settings import load_settings, vendor_settings_digest
from bokgi.lib.store.lake import bucket as buckets
from bokgi.lib.store.lake.cache import FileCache
from bokgi.lib.store.lake.manifest import LakeDamaged
from bokgi.lib.store.outage import StoreUnavailable
from tests.collector.test_compaction import bars, read
from tests.support.markets import desk_at
from tests.support.servers import eventually, silent_port
from tests.support.stack import bokgi_here, variables

KEY = "the-key"
SECRET = "the-secret"
GIVEN = {"lake_url": "s3://desk/lake", "lake_region": "us-east-1", "lake_key": KEY, "lake_secret": SECRET}
NOWHERE = GIVEN | {"lake_endpoint": "http://127.0.0.1:1"}


@contextmanager
def scripted_server(status, body=b""):
    """A server with one answer for every request. Yields its settings, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            requests.append(self)
            self.send_response(status)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = answer

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield GIVEN | {"lake_endpoint": f"http://127.0.0.1:{server.server_port}"}, requests
        server.shutdown()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        *(({name: None}, f"BOKGI_{name.upper()}") for name in NOWHERE if name != "lake_url"),
        *(
            ({"lake_url": url}, "s3://bucket/prefix")
            for url in ("/mnt/lake", "s3://", "s3://a:b@desk", "s3://desk/../x")
        ),
        ({"lake_key": None, "lake_secret": None}, "AWS_ACCESS_KEY_ID"),
        ({"lake_key": f"{KEY}\n"}, "line break"),
        ({"lake_endpoint": "127.0.0.1:1"}, "BOKGI_LAKE_ENDPOINT"),
        ({"lake_endpoint": f"http://me:{SECRET}@127.0.0.1:1"}, "BOKGI_LAKE_ENDPOINT"),
    ],
)
def test_a_missing_or_wrong_setting_is_named_before_any_request(change, named):
    with pytest.raises(BadInput, match=named) as refusal:
        bucket_access(load_settings(**NOWHERE | change))
    assert SECRET not in str(refusal.value)


def test_the_aws_names_serve_and_bokgis_own_come_first(set_env, tmp_path):
    digest = vendor_settings_digest()
    with scripted_server(404) as (settings, requests), scripted_server(404) as (other, to_other):
        aws = {"ACCESS_KEY_ID": "aws-key", "SECRET_ACCESS_KEY": "s", "SESSION_TOKEN": "t", "REGION": "ap-northeast-2"}
        set_env({f"AWS_{name}": value for name, value in (aws | {"ENDPOINT_URL_S3": other["lake_endpoint"]}).items()})
        desk_at(tmp_path, lake_url="s3://desk").lake.objects.get("a")
        desk_at(tmp_path, **settings).lake.objects.get("a")
    for [request], key, region, token in (
        (to_other, "aws-key", "ap-northeast-2", "t"),
        (requests, KEY, "us-east-1", None),
    ):
        signed = request.headers["authorization"]
        assert (f"={key}/" in signed, f"/{region}/" in signed, request.headers["x-amz-security-token"]) == (
            True,
            True,
            token,
        )
    set_env(variables(settings))
    assert vendor_settings_digest() == digest


def test_a_system_without_certificates_is_told_so(monkeypatch, tmp_path):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with pytest.raises(BadInput, match="CA certificates"):
        desk_at(tmp_path, **NOWHERE)


def test_a_server_that_ignores_the_condition_gets_no_data(tmp_path):
    with scripted_server(200) as (settings, requests):
        objects = desk_at(tmp_path, **settings).lake.objects
        for send in (objects.put, objects.create):
            with pytest.raises(BadInput, match="ignores If-None-Match"):
                send("versions/1.json", b"{}")
    assert {request.path for request in requests} == {f"/desk/lake/{buckets.PROBE}"}


@pytest.mark.parametrize(
    ("status", "code", "said"),
    [(403, "InvalidAccessKeyId", "refuses access"), (404, "NoSuchBucket", "no such bucket"), (503, "SlowDown", "503")],
)
def test_a_refusal_is_no_empty_lake_and_quotes_no_key(status, code, said, monkeypatch):
    monkeypatch.setattr(buckets, "RETRIES", 1)
    with scripted_server(status, f"<Error><Code>{code}</Code><Key>{KEY}</Key></Error>".encode()) as (settings, _):
        done = bokgi_here(variables(settings), "status")
    assert (done.returncode, said in done.stderr, KEY in done.stderr + done.stdout) == (1, True, False)


def test_in_an_outage_commands_say_so_and_the_kill_switch_works(monkeypatch, tmp_path):
    monkeypatch.setattr(buckets, "RETRIES", 1)
    with silent_port() as port:
        env = variables(GIVEN | {"lake_endpoint": f"http://127.0.0.1:{port}"})
        for command in (["discover"], ["doctor"], ["compact"], ["backup", tmp_path / "desk.zip"]):
            done = bokgi_here(env, *command)
            assert (done.returncode, "is not available" in " ".join((done.stderr + done.stdout).split())) == (
                1,
                True,
            ), command
        assert "does not answer" in json.loads(bokgi_here(env, "doctor", "--json").stdout)["damage"][0]
        assert bokgi_here(env, "halt").returncode == 0


def make_old(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_the_cache_drops_the_least_recently_used_and_never_what_a_scan_may_open(tmp_path):
    cache = FileCache(tmp_path, limit_bytes=30)

    def held():
        return "".join(sorted(path.stem for path in tmp_path.glob("bars/*")))

    for age, name in ((3_000, "a"), (2_000, "b"), (1_000, "c")):
        cache.add(f"bars/{name}.parquet", bytes(10))
        make_old(tmp_path / f"bars/{name}.parquet", age)
    FileCache(tmp_path, limit_bytes=30).use("bars/a.parquet")
    cache.add("bars/d.parquet", bytes(10))
    assert held() == "acd"
    cache.add("bars/e.parquet", bytes(30))
    assert held() == "ade"


def test_a_damaged_copy_is_fetched_again_and_damage_in_the_bucket_is_named(seaweed, tmp_path):
    lake = desk_at(tmp_path, **seaweed.new_lake()).lake
    [part] = write(lake, bars([0]))[0].parts()
    rows = read(lake)
    copy = lake.root / part.file
    assert (stat.S_IMODE(copy.stat().st_mode), stat.S_IMODE(copy.parent.stat().st_mode)) == (0o600, 0o700)
    copy.write_bytes(copy.read_bytes()[:-1])
    assert read(lake).equals(rows)
    lake.objects.put(part.file, copy.read_bytes()[::-1])
    with pytest.raises(LakeDamaged, match=f"s3://bokgi/.*{part.file} fails its checksum"):
        lake.check_files()


def test_a_create_that_meets_its_own_first_try_has_won(seaweed, tmp_path):
    objects = desk_at(tmp_path, **seaweed.new_lake()).lake.objects
    assert [objects.create("versions/1.json", content) for content in (b"a", b"a", b"b")] == [True, True, False]


def test_a_server_that_is_starting_again_is_unavailable_and_never_empty(seaweed, tmp_path, monkeypatch):
    monkeypatch.setattr(buckets, "RETRIES", 1)
    lake = desk_at(tmp_path, **seaweed.new_lake()).lake
    manifest = write(lake, bars([0]))[0]
    seaweed.server.stop()
    seaweed.server.start()
    failures = []

    def checked():
        try:
            lake.check_files()
            return lake.manifest()
        except StoreUnavailable as error:
            failures.append(error)

    assert eventually(checked, "the server to start") == manifest
    assert failures
