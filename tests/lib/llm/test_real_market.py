"""Claude on 2026-05-26."""

import datetime as dt

from tests.lib.llm.helpers import run

DAY = dt.date(2026, 5, 26)


def test_a_hybrid_run_takes_at_most_15_calls_and_its_rerun_none(claude, real_desk):
    result = run(real_desk, DAY)
    calls = len(claude.requests)
    assert (result.judge, result.selected.code, result.model.differing) == ("hybrid", "069540", 0)
    assert (result.model.fallbacks, result.model.spend.calls) == ((), calls)
    assert 7 <= calls <= 15
    assert (run(real_desk, DAY), len(claude.requests)) == (result, calls)
