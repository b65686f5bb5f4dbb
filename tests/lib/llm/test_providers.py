"""What Claude is sent and what is kept of its reply: effort, thinking, refusals, corrections and long prompts."""

import pytest

from bokgi.lib.llm.prices import OVERHEAD_TOKENS, chain_prices
from bokgi.lib.records.model_calls import Usage
from bokgi.lib.settings import load_settings
from bokgi.lib.text.words import Words
from tests.lib.llm.helpers import FIRST, GANA, OTHER, SECOND, ask, case, consult, in_turn
from tests.support.markets import desk_at
from tests.support.model_server import data_in, message, reply, sound_answer


def bars_of(code):
    return {"type": "tool_use", "id": f"toolu_{code}", "name": "daily_bars", "input": {"code": code, "count": 2}}


def price_of(model, **settings):
    return chain_prices(load_settings(models=model, **settings))[model]


@pytest.mark.parametrize(
    ("model", "wanted", "sent"),
    [
        (FIRST, "xhigh", "xhigh"),
        (FIRST, "default", None),
        ("claude-sonnet-4-6", "xhigh", "high"),
        ("claude-haiku-4-5", "medium", None),
    ],
)
def test_a_model_is_sent_only_an_effort_that_it_takes(model, wanted, sent, claude, home):
    ask(desk_at(home, models=model, model_effort=wanted))
    assert claude.asked[0].body["output_config"].get("effort") == sent


def test_thinking_goes_back_whole_with_a_tools_result(claude, desk):
    thinking = {"type": "thinking", "thinking": "The bars would help.", "signature": "c2ln"}
    claude.script = in_turn(message(thinking, bars_of(GANA), stop_reason="tool_use"))
    assert ask(desk).tools_used == ("daily_bars",)
    assert claude.asked[1].body["messages"][1]["content"][0] == thinking


@pytest.mark.parametrize(
    ("category", "ending"), [("reasoning_extraction", " (category: reasoning_extraction)."), (None, ".")]
)
def test_a_refusal_is_stored_and_worded_with_its_category(category, ending, claude, desk):
    refusal = message(stop_reason="refusal")
    refusal.body["stop_details"] = {"type": "refusal", "category": category}
    claude.script = lambda call: refusal
    ask(desk)
    stored = ask(desk, run_id="again")
    assert (Words("en").reason(stored), len(claude.asked)) == (f"{SECOND} declined to answer{ending}", 2)
    assert ("reasoning_extraction" in Words("ko").reason(stored)) == bool(category)


def test_a_correction_holds_only_the_failed_case_with_its_answer_and_its_tool_result(claude, desk):
    def script(call):
        if call.problems:
            return None
        if not call.tool_results:
            return message(bars_of(GANA), bars_of(OTHER), stop_reason="tool_use")
        good, bad = call.cases
        return reply([sound_answer(good), sound_answer(bad, verdict="BUY")])

    claude.script = script
    outcomes = consult(desk, [case(GANA), case(OTHER)])
    _, answered, correction = claude.asked
    [question] = correction.body["messages"]
    assert GANA not in question["content"]
    assert (correction.cases, list(correction.problems)) == (answered.cases[1:], [OTHER])
    assert correction.earlier["earlier_answers"] == [sound_answer(answered.cases[1], verdict="BUY")]
    assert correction.earlier["tool_results"] == [data_in(answered.tool_results[1]["content"])]
    assert (outcomes[OTHER].opinion.corrected, outcomes[OTHER].tools_used) == (True, ("daily_bars",))


def test_a_long_prompt_puts_the_whole_call_at_the_higher_prices():
    price = price_of("claude-haiku-5-5")
    # 60,000 × $0.10 + 40,000 × $0.01 + 1,000 × $0.50, and with one more token, each at five times that.
    assert price.micro_usd(Usage(input_tokens=60_000, cache_read_tokens=40_000, output_tokens=1_000)) == 6_900
    assert price.micro_usd(Usage(input_tokens=60_001, cache_read_tokens=40_000, output_tokens=1_000)) == 34_501


@pytest.mark.parametrize("tokens", [100_000, 100_001])
def test_the_reservation_is_the_dearest_call_on_either_side_of_the_limit(tokens):
    price = price_of("claude-haiku-5-5")
    dearest = price.micro_usd(Usage(cache_write_tokens=tokens, output_tokens=16_000))
    assert price.ceiling_micro_usd(tokens - OVERHEAD_TOKENS, 16_000) == dearest


def test_a_corrected_price_keeps_the_shipped_efforts_and_long_prompt_prices(tmp_path):
    shipped = price_of(SECOND)
    (tmp_path / "prices.toml").write_text(f"[models.{SECOND}]\ninput = 1\noutput = 1\ncache_write = 1\ncache_read = 1")
    own = price_of(SECOND, home=tmp_path)
    assert (own.input, own.effort_for("max"), own.long_prompt) == (1, "max", shipped.long_prompt)
