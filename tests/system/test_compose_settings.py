"""Every setting that the code reads gets from .env to the services that need it, and a secret to no other."""

import os
import re
from unittest.mock import patch

import pytest

from bokgi.app.wiring import ROUTES
from bokgi.collector.sync.chains import CHAIN_PREFIX, Chains
from bokgi.collector.sync.kinds import KINDS
from bokgi.collector.vendors.catalogue import VENDORS
from bokgi.lib.bus import order_stream
from bokgi.lib.desk import Desk
from bokgi.lib.settings import Settings, load_settings, vendor_settings_digest
from tests.support.servers import ROOT
from tests.support.stack import compose_config

SERVICES = {route.service.partition(".")[0] for route in ROUTES}
EVERYONE = {*SERVICES, "restore"}
AGENTS = {"briefing", "judge", "research", "retro"}
FIXED_BY_THE_STACK = {"BOKGI_HOME", "BOKGI_NATS_URL", "BOKGI_JOURNAL_URL"}


def readers():
    """Each setting, with the containers that must get it."""
    found = {}
    for name, field in Settings.model_fields.items():
        is_secret = "SecretStr" in str(field.annotation) and not name.startswith("lake_")
        found[f"BOKGI_{name.upper()}"] = {"gateway"} if is_secret else EVERYONE
    for vendor in VENDORS.values():
        found |= {vendor.setting(suffix): {"collector"} for suffix in (*vendor.credentials, "URL", "RATE")}
        found |= {vendor.setting(suffix): {"collector", "gateway"} for suffix in vendor.choices}
    found |= {CHAIN_PREFIX + kind.upper(): {"collector", "gateway"} for kind in KINDS}
    for suffix in ("KEY", "SECRET", "URL", "RATE"):
        found |= {f"BOKGI_KIS_{suffix}": {"collector", "trader"}, f"BOKGI_KIS_MOCK_{suffix}": {"trader"}}
    found |= {
        "BOKGI_KIS_ACCOUNT": {"trader"},
        "BOKGI_KIS_MOCK_ACCOUNT": {"trader"},
        "BOKGI_SCHEDULE": {"gateway"},
        "BOKGI_GATEWAY_TOKEN": {"gateway", "prometheus"},
        "BOKGI_MODEL_KEYS": AGENTS,
        "ANTHROPIC_API_KEY": AGENTS,
        "ANTHROPIC_BASE_URL": AGENTS,
    }
    return {name: services for name, services in found.items() if name not in FIXED_BY_THE_STACK}


def test_each_setting_reaches_its_readers_and_nobody_else(tmp_path):
    expected = readers()
    (tmp_path / ".env").write_text("".join(f"{name}=/{name}/\n" for name in (*expected, "GRAFANA_PASSWORD")))
    config = compose_config(tmp_path, "--profile", "tools", BOKGI_OFFLINE="/BOKGI_OFFLINE/")
    for name, services in expected.items():
        assert {service for service in config if f"/{name}/" in str(config[service])} == services, name
        assert {config[service]["environment"][name] for service in services} == {f"/{name}/"}
    assert [service for service in config if "/GRAFANA_PASSWORD/" in str(config[service])] == ["grafana"]


def test_the_docs_and_the_compose_file_name_no_other_setting():
    files = [ROOT / "docker-compose.yml", *(ROOT / "docs").glob("*.md")]
    named = {
        name for file in files for name in re.findall(r"\b(?:BOKGI|ANTHROPIC)_\w*[A-Z]\b", file.read_text("utf-8"))
    }
    assert named - readers().keys() == {*FIXED_BY_THE_STACK, "BOKGI_VENDORS_WITH_KEY", order_stream.NAME}


@pytest.fixture(scope="module")
def unset(tmp_path_factory):
    return compose_config(tmp_path_factory.mktemp("no env"))


def test_a_setting_that_is_left_out_keeps_its_default(unset, tmp_path):
    places = {"home": tmp_path, "nats_url": None, "journal_url": None}
    defaults = load_settings(**places)
    with patch.dict(os.environ, unset["collector"]["environment"]), Chains(Desk(load_settings(**places))) as chains:
        assert load_settings(**places) == defaults
        assert chains.order == {name: kind.chain for name, kind in KINDS.items()}


def test_the_gateway_learns_that_a_key_was_added_without_holding_it(unset, tmp_path):
    def setup_seen(config):
        with patch.dict(os.environ, config["gateway"]["environment"]):
            return vendor_settings_digest()

    keys = [vendor.setting(suffix) for vendor in VENDORS.values() for suffix in vendor.credentials]
    config = compose_config(tmp_path, **dict.fromkeys((*keys, "ANTHROPIC_API_KEY"), "a-secret"))
    gateway = config["gateway"]["environment"]
    assert len(set(gateway["BOKGI_VENDORS_WITH_KEY"].split())) == len(keys)
    assert setup_seen(config) != setup_seen(unset)
    assert (gateway["BOKGI_JUDGE"], "a-secret" in str(gateway)) == ("hybrid", False)
