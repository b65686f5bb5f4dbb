import pytest

from bokgi.collector.sync.chains import Chains
from tests.research.support import bokgi
from tests.support.vendor_server import keys


def naver(report):
    return next(vendor for vendor in report["vendors"] if vendor["vendor"] == "naver_news")


def test_a_naver_key_alone_is_not_used_and_doctor_says_why(vendors, set_env, desk):
    set_env({"BOKGI_RETRY_DELAY_SECONDS": "0"})
    assert naver(bokgi("doctor", "--json"))["terms"] is None
    set_env(keys("naver_news"))

    found = naver(bokgi("doctor", "--json"))

    assert (found["state"], vendors.calls("naver_news")) == ("in no chain", [])
    assert "BOKGI_CHAIN_" in found["problem"]
    assert "forbid" in found["terms"]
    with Chains(desk) as chains:
        assert not chains.is_named(chains.links["naver_news"])


def test_naming_naver_brings_its_terms(set_env):
    set_env({**keys("naver_news"), "BOKGI_CHAIN_NEWS": "naver_news"})

    assert naver(bokgi("doctor", "--json"))["state"] == "unchecked"
    assert "forbid giving its news results to an AI" in bokgi("doctor")


@pytest.mark.parametrize("pattern", ["lake/bars/*.parquet", "lake/versions/*.json", "journal.sqlite"])
def test_damage_is_named_offline_too(desk, pattern):
    desk.journal.open_runs()
    desk.close()
    assert bokgi("doctor", "--json")["damage"] == []
    file = min(desk.settings.home.glob(pattern))
    content = bytearray(file.read_bytes())
    # One bit, so that the size stays the same.
    content[len(content) // 2 if file.suffix == ".parquet" else 0] ^= 1
    file.write_bytes(content)

    report = bokgi("doctor", "--json", exits=1)

    [damage] = report["damage"]
    assert file.name in damage
    assert not report["can_run"]
    assert "cannot be read" in bokgi("doctor", exits=1)
