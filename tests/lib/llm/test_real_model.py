"""A whole discovery and a study on a real model, whose nonsense must never get past the checks unlabelled."""

from pathlib import Path

import pytest

from bokgi.lib.records.model_calls import spending
from tests.lib.llm.helpers import run
from tests.research.market import full_market
from tests.research.support import page, study, with_settings
from tests.support.llama import running_llama
from tests.support.markets import desk_at, load

pytestmark = pytest.mark.slow
MODEL = "llama/smollm2"
UNUSABLE = {"model.rejected", "model.cut_off"}


@pytest.fixture
def llama(set_env):
    with running_llama() as server:
        set_env({"BOKGI_MODEL_SERVERS": f"llama={server.url}/v1", "BOKGI_MODELS": MODEL})
        set_env({"BOKGI_MODEL_MAX_TOKENS": "256"})
        yield server


def checked_bill(desk, llama):
    """The home's whole bill, which must agree with the server's own count."""
    [(model, spend)] = spending(desk.journal, by="model").items()
    assert (model, spend.failed_calls, spend.usd) == (MODEL, 0, 0)
    assert spend.input_tokens > 0
    assert spend.output_tokens == llama.tokens_written() > 0
    return spend


def for_a_new_run(desk):
    """With a setting that makes a run of its own, and leaves its cases the same."""
    return with_settings(desk, model_tool_steps=1)


def test_a_discovery_falls_to_the_rules_says_so_and_is_replayed(llama, home):
    desk = desk_at(home)
    result = run(desk)
    bill = checked_bill(desk, llama)
    assert result.status in ("SELECTED", "NO_CANDIDATE")
    assert result.model.spend == bill
    assert set() < {fallback.reason.key for fallback in result.model.fallbacks} <= UNUSABLE
    report = Path(next(path for path in result.reports if path.endswith("en.md"))).read_text("utf-8")
    assert f"The answer of {MODEL}" in report

    replay = run(for_a_new_run(desk))
    assert replay.run_id != result.run_id
    assert (replay.status, replay.model.fallbacks) == (result.status, result.model.fallbacks)
    assert checked_bill(desk, llama) == bill


def test_a_study_falls_to_the_rules_says_so_and_is_replayed(llama, tmp_path):
    desk = load(desk_at(tmp_path / "home"), full_market())
    result = study(desk, report=True)
    bill = checked_bill(desk, llama)
    assert (result.status, result.spend) == ("DECIDED", bill)
    failures = {report.model_failure.key for report in result.analysts if report.judged_by == "rules"}
    assert set() < failures <= UNUSABLE
    assert f"The answer of {MODEL}" in page(result)

    replay = study(for_a_new_run(desk))
    assert replay.run_id != result.run_id
    assert replay.analysts == result.analysts
    assert checked_bill(desk, llama) == bill
