"""What docker-compose.yml and the files that it mounts declare."""

import configparser
import json
import os
import re
import subprocess
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from bokgi.app.serving.serve import EXIT_SECONDS
from bokgi.app.wiring import ROUTES
from bokgi.lib.bucket_settings import bucket_access
from bokgi.lib.settings import load_settings
from tests.support.composed import credentials
from tests.support.servers import ROOT
from tests.support.stack import compose_config, mounts, published
from tests.support.tools import require

SERVICES = sorted({route.service.partition(".")[0] for route in ROUTES})
SERVERS = ["nats", "postgres", "prometheus", "grafana", "seaweedfs"]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return compose_config(tmp_path_factory.mktemp("no env"), "--profile", "tools", "--profile", "bucket")


def inside(service, path):
    """The file of ours that a container sees at this path."""
    (target,) = [target for target in mounts(service) if Path(path).is_relative_to(target)]
    return Path(mounts(service)[target][0], Path(path).relative_to(target))


def test_only_the_gateway_grafana_and_nats_publish_ports_and_only_on_loopback(config):
    assert sorted(config) == sorted([*SERVICES, *SERVERS, "restore"])
    hosts = {name: set(published(service)) for name, service in config.items() if published(service)}
    assert hosts == {name: {"127.0.0.1"} for name in ("gateway", "grafana", "nats")}


def test_services_are_unprivileged_checked_and_write_only_their_own_volumes(config):
    assert all(config[name]["healthcheck"]["test"] and config[name]["restart"] for name in (*SERVICES, *SERVERS))
    (image,) = {
        (config[name]["image"], *map(config[name]["build"].get, ("context", "dockerfile"))) for name in SERVICES
    }
    assert "\nUSER 10001\n" in Path(*image[1:]).read_text("utf-8")
    for name in SERVICES:
        assert mounts(config[name]) == {
            "/data": ("home", name == "gateway"),
            "/data/lake": ("lake", name == "collector"),
            # The one that is not shared by all holds the KIS token.
            "/data/cache": ("cache" if name in ("collector", "trader") else "shared-cache", True),
        }
        assert int(config[name]["stop_grace_period"].removesuffix("s")) > EXIT_SECONDS
    assert mounts(config["restore"]) == {"/data": ("home", True), "/data/lake": ("lake", True)}


def test_every_service_can_be_scaled_and_no_server_can(config):
    assert sorted(name for name, service in config.items() if "container_name" in service) == sorted(SERVERS)
    assert "8000-8009" in str(config["gateway"]["ports"])


def test_no_server_has_a_default_password(config, tmp_path):
    assert config["postgres"]["environment"]["POSTGRES_PASSWORD"] == ""
    assert config["gateway"]["environment"]["BOKGI_GATEWAY_TOKEN"] == ""
    for name in ("nats", "grafana", "prometheus", "seaweedfs"):
        entrypoint = [word.replace("$$", "$").replace("/tmp", str(tmp_path)) for word in config[name]["entrypoint"]]
        env = {**config[name]["environment"], "PATH": "/bin:/usr/bin"}
        done = subprocess.run(entrypoint, env=env, capture_output=True, text=True, check=False)
        assert (done.returncode > 0, "run make up" in done.stderr) == (True, True), name


def test_the_bucket_profile_gives_the_services_and_its_server_one_generated_key(tmp_path):
    (tmp_path / ".env").write_text("COMPOSE_PROFILES=bucket\nBOKGI_LAKE_URL=s3://bokgi/lake\n")
    credentials(tmp_path, "generate")
    credentials(tmp_path, "has-bucket")
    config = compose_config(tmp_path)
    server = config["seaweedfs"]["environment"]
    for name in SERVICES:
        with patch.dict(os.environ, config[name]["environment"]):
            access = bucket_access(load_settings(home=tmp_path))
        assert (access.endpoint, len(access.secret)) == ("http://seaweedfs:8333", 49)
        assert (access.key, access.secret) == (server["AWS_ACCESS_KEY_ID"], server["AWS_SECRET_ACCESS_KEY"])


def test_prometheus_finds_every_service_once_and_sends_the_token_only_to_the_gateway(config):
    file = inside(config["prometheus"], config["prometheus"]["command"][0].removeprefix("--config.file="))
    # The token's file exists only in the container.
    subprocess.run([require("promtool"), "check", "config", "--syntax-only", file], check=True)
    jobs = yaml.safe_load(file.read_text())["scrape_configs"]
    for name in SERVICES:
        aliases = config[name]["networks"]["default"]["aliases"]
        (job,) = [job for job in jobs if set(job["dns_sd_configs"][0]["names"]) & {name, *aliases}]
        assert config[name]["command"][-4:] == ["--host", "0.0.0.0", "--port", str(job["dns_sd_configs"][0]["port"])]
        assert list(job.get("authorization", ())) == (["credentials_file"] if name == "gateway" else [])


def test_every_alert_fires_when_it_should_and_has_its_line_in_the_runbook():
    folder = ROOT / "infra" / "prometheus"
    subprocess.run([require("promtool"), "test", "rules", folder / "alerts.test.yml"], check=True)
    rules, tests = (yaml.safe_load((folder / name).read_text()) for name in ("alerts.yml", "alerts.test.yml"))
    alerts = {rule["alert"] for group in rules["groups"] for rule in group["rules"] if "alert" in rule}
    cases = [case for test in tests["tests"] for case in test["alert_rule_test"]]
    for fires in (True, False):
        assert {case["alertname"] for case in cases if ("exp_alerts" in case) == fires} == alerts
    assert [name for name in alerts if f"`{name}`" not in (ROOT / "docs" / "operations.md").read_text("utf-8")] == []


def test_grafana_finds_its_dashboards_and_their_source_and_calls_nobody(config):
    def provisioned(kind, key):
        (file,) = inside(config["grafana"], f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(file.read_text())[key][0]

    source = provisioned("datasources", "datasources")
    provider = provisioned("dashboards", "providers")
    files = sorted(inside(config["grafana"], provider["options"]["path"]).glob("*.json"))
    assert (source["url"], [file.stem for file in files]) == ("http://prometheus:9090", ["desk", "operations"])
    for file in files:
        panels = json.loads(file.read_text())["panels"]
        assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}
        assert len({panel["id"] for panel in panels}) == len(panels)

    settings = configparser.ConfigParser()
    settings.read_string(inside(config["grafana"], "/etc/grafana/grafana.ini").read_text())
    assert inside(config["grafana"], settings["dashboards"]["default_home_dashboard_path"]) in files
    calls_home = ("reporting_enabled", "check_for_updates", "check_for_plugin_updates")
    assert [settings.getboolean("analytics", name) for name in calls_home] == [False] * 3


def test_every_bar_gauge_names_even_a_lone_bar():
    """Grafana hides the name of a single bar, unless the panel has a displayName."""
    files = (ROOT / "infra" / "grafana" / "dashboards").glob("*.json")
    panels = [panel for file in files for panel in json.loads(file.read_text())["panels"]]
    gauges = [panel for panel in panels if panel["type"] == "bargauge"]
    assert gauges
    for panel in gauges:
        name = panel["fieldConfig"]["defaults"]["displayName"]
        for target in panel["targets"]:
            assert re.sub(r"{{(\w+)}}", r"${__field.labels.\1}", target["legendFormat"]) == name
            assert f"by ({', '.join(re.findall(r'{{(.+?)}}', target['legendFormat']))})" in target["expr"]
