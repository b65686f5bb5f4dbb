from decimal import Decimal

import pytest

from bokgi.domain.errors import BadInput
from bokgi.lib.settings import load_settings


def test_a_variable_sets_its_setting_unless_it_is_empty_or_the_caller_gives_one(monkeypatch):
    variables = {"lang": "ko", "FEE_KRW": "0.001", "SCHEDULE": "yes", "HISTORY_YEARS": "", "RUNS_AT_ONCE": "9"}
    for name, text in variables.items():
        monkeypatch.setenv(f"BOKGI_{name}", text)
    settings = load_settings(runs_at_once=2)
    assert (settings.lang, settings.fee_krw, settings.schedule) == ("ko", Decimal("0.001"), True)
    assert (settings.history_years, settings.runs_at_once) == (3, 2)


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("BOKGI_HISTORY_YEARS", "many")
    with pytest.raises(BadInput, match="BOKGI_HISTORY_YEARS"):
        load_settings()
