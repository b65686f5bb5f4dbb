"""Models on OpenAI-compatible servers, through the real SDK."""

import json
import logging
from contextlib import closing
from pathlib import Path

import pytest

from bokgi.domain.errors import BadInput
from bokgi.lib.llm.access import Server, chain_servers, default_judge
from bokgi.lib.llm.answers import Statement
from bokgi.lib.llm.prices import chain_prices
from bokgi.lib.llm.provider import Transcript, connect
from bokgi.lib.records.model_calls import spend_of
from bokgi.lib.settings import load_settings
from tests.lib.llm.helpers import FIRST, GANA, ask, bokgi, in_turn, run
from tests.support.chat_server import JSON, KEYS, USAGE, ChatServer, answers, completion, failure, tool_call
from tests.support.hand_made import T0
from tests.support.markets import desk_at, files_under
from tests.support.model_server import KEY, data_in, error, sound_answer
from tests.support.servers import silent_port
from tests.support.vendor_server import LOGIN_PAGE, SECRET, Response

ALPHA, BETA, OPEN = "alpha/maker/large:8b", "beta/small", "open/tiny"
PRICE = f'[models."{ALPHA}"]\ninput = 2\noutput = 10\ncache_write = 2\ncache_read = 0.2\n'
# An address that is not this machine's, for settings that are read and never called.
REMOTE = "far=https://models.invalid/v1"


@pytest.fixture
def chat(set_env):
    with closing(ChatServer()) as server:
        set_env({**server.environment(), "BOKGI_MODELS": f"{ALPHA},{BETA}"})
        yield server


@pytest.fixture
def desk(chat, home):
    return desk_at(home)


def servers_asked(chat):
    return [request.vendor for request in chat.requests]


def with_usage(usage):
    return lambda call: answers(map(sound_answer, call.cases), usage=usage)


def test_a_local_model_judges_by_default_and_for_nothing(chat, desk):
    result = run(desk)
    assert (result.verdicts.D7.judged_by, result.model.fallbacks) == (ALPHA, ())
    assert {call.model for call in chat.asked} == {"maker/large:8b"}
    assert (result.model.spend.calls, result.model.spend.usd) == (len(chat.requests), 0)
    assert {"Claude" in Path(path).read_text("utf-8") for path in result.reports} == {False}


def test_its_answer_is_replayed(chat, desk):
    assert ask(desk) == ask(desk, run_id="again")
    assert len(chat.requests) == 1


def test_the_request_holds_the_schema_and_no_effort_unless_the_model_takes_one(chat, desk, home):
    ask(desk)
    (home / "prices.toml").write_text(PRICE + 'efforts = ["low", "high"]')
    ask(desk, run_id="again", fresh=True)
    first, second = (call.body for call in chat.asked)
    schema = first["response_format"]["json_schema"]["schema"]
    assert (schema["required"], first["max_tokens"]) == (["answers"], 16_000)
    assert json.loads(first["system"][0]["text"].splitlines()[-1]) == schema
    assert ("reasoning_effort" in first, second["reasoning_effort"]) == (False, "low")


def test_openais_own_server_gets_its_own_name_for_the_limit():
    transcript = Transcript("system", "question", [], Statement, [], may_use_tools=False)
    request = connect(Server("openai", "https://api.openai.com/v1", None)).request("model", transcript, 300, None)
    assert (request["max_completion_tokens"], "max_tokens" in request) == (300, False)


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        # 1,000 × $2 + 500 × $0.20 + 200 × $10, a million.
        (USAGE, 0.0041),
        # And 300 of thinking, which only the total shows.
        ({**USAGE, "total_tokens": 2000}, 0.0071),
    ],
)
def test_cached_and_thinking_tokens_are_billed_at_their_own_prices(usage, usd, chat, desk, home):
    (home / "prices.toml").write_text(PRICE)
    chat.script = with_usage(usage)
    ask(desk)
    assert spend_of(desk.journal, "run").usd == usd


def test_a_reply_that_counts_no_tokens_is_charged_in_full_and_the_budget_holds(chat, home):
    (home / "prices.toml").write_text(PRICE)
    chat.script = with_usage(None)
    desk = desk_at(home, budget_run_usd=0.3)
    assert ask(desk).opinion.model == ALPHA
    assert spend_of(desk.journal, "run").usd > 16_000 * 10 / 1e6
    assert ask(desk, agent="D2").key == "model.budget"


@pytest.mark.parametrize("finish_reason", ["tool_calls", "stop"])
def test_a_tool_call_goes_back_with_its_signature_and_its_result(finish_reason, chat, home):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    calls = [tool_call("daily_bars", json.dumps({"code": GANA, "count": 2}), **signed), tool_call("daily_bars", "{")]
    chat.script = in_turn(completion(finish_reason=finish_reason, tool_calls=calls))
    assert ask(desk_at(home, model_tool_steps=1)).tools_used == ("daily_bars",)
    first, second = (call.body for call in chat.asked)
    _, turn, result, mistake = second["messages"]
    assert (first["tool_choice"], second["tool_choice"]) == ("auto", "none")
    assert (turn["tool_calls"], result["tool_call_id"]) == (calls, "call_1")
    assert data_in(result["content"])
    assert "<data>" not in mistake["content"]


@pytest.mark.parametrize(
    ("response", "key"),
    [
        (completion("{", "length"), "model.cut_off"),
        (completion(None, "content_filter"), "model.refused"),
        (completion(refusal="I cannot."), "model.refused"),
        (completion(None, "error"), "model.stopped"),
        (completion("POSITIVE, I would say."), "model.rejected"),
    ],
)
def test_an_unusable_answer_is_named(response, key, chat, home):
    chat.script = lambda call: response
    assert ask(desk_at(home, models=ALPHA)).key == key


@pytest.mark.parametrize(
    ("trouble", "tries"),
    [
        (failure(429), 3),
        (Response(answers([]).body, cut=True), 3),
        (failure(404), 1),
        (Response(LOGIN_PAGE), 1),
        (Response({"choices": []}, headers=JSON), 1),
    ],
)
def test_a_server_that_stays_down_gives_way_to_the_next(trouble, tries, chat, desk):
    chat.script = lambda call: None if call.model == "small" else trouble
    assert ask(desk).opinion.model == BETA
    assert servers_asked(chat) == ["alpha"] * tries + ["beta"]


@pytest.mark.parametrize(
    "refusal",
    [
        failure(401),
        failure(429, code="insufficient_quota"),
        Response([{"error": {"code": 400, "message": "Please pass a valid API key"}}], 400, JSON),
    ],
)
def test_a_refused_key_stops_its_own_server_and_no_other(refusal, chat, home):
    chat.script = lambda call: None if call.model == "small" else refusal
    desk = desk_at(home, models=f"{ALPHA},alpha/other,{BETA}")
    assert ask(desk).opinion.model == ask(desk, agent="D2").opinion.model == BETA
    assert servers_asked(chat) == ["alpha", "beta", "beta"]


def test_each_server_gets_its_own_key_and_nothing_from_the_sdks_variables(claude, chat, home, set_env):
    claude.script = lambda call: error(401)
    chat.script = lambda call: None if call.model == "tiny" else failure(404)
    set_env({f"OPENAI_{name}": "ambient" for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID")})
    set_env({"OPENAI_BASE_URL": chat.url("ambient"), "OPENAI_CUSTOM_HEADERS": "Authorization: ambient\nX-Own: ambient"})
    assert ask(desk_at(home, models=f"{FIRST},{ALPHA},{BETA},{OPEN}")).opinion.model == OPEN
    sent = {request.vendor: str(request.headers) for request in (*claude.requests, *chat.requests)}
    secrets = (KEY, *KEYS.values(), "ambient")
    assert {server: [secret for secret in secrets if secret in headers] for server, headers in sent.items()} == {
        "anthropic": [KEY],
        "alpha": [KEYS["alpha"]],
        "beta": [KEYS["beta"]],
        "open": [],
    }


def test_a_local_call_takes_no_proxy_and_follows_no_redirect(chat, home, set_env):
    chat.script = in_turn(Response(status=307, headers={"Location": chat.url("open") + "/chat/completions"}))
    with silent_port() as port:
        set_env({"http_proxy": f"http://127.0.0.1:{port}", "no_proxy": "", "NO_PROXY": ""})
        assert ask(desk_at(home)).opinion.model == BETA
    assert servers_asked(chat) == ["alpha", "beta"]


def test_a_refused_key_is_named_before_an_outage_and_written_nowhere(chat, home, set_env, caplog):
    set_env({"BOKGI_MODEL_KEYS": f"alpha=old-{SECRET},beta={KEYS['beta']}"})
    chat.script = lambda call: failure(404)
    with caplog.at_level(logging.INFO):
        done = bokgi("discover", T0, "--json")
    assert "The server alpha refused the API key (HTTP 401 Incorrect API key: Bearer [key])" in done.stderr
    assert SECRET not in done.output + repr([vars(record) for record in caplog.records])
    assert not [path for path, content in files_under(home).items() if SECRET.encode() in content]


def test_claude_without_a_key_is_passed_over(chat, home):
    assert ask(desk_at(home, models=f"{FIRST},{OPEN}")).opinion.model == OPEN


def test_offline_only_a_server_on_this_machine_may_be_asked(chat):
    settings = load_settings(
        models=f"far/model,{OPEN}", model_servers=f"{REMOTE},open={chat.url('open')}", model_keys=""
    )
    far, near = chain_servers(settings).values()
    assert (far.unavailable_reason(online=False).key, near.unavailable_reason(online=False)) == ("model.offline", None)
    far_alone = settings.model_copy(update={"models": "far/model"})
    assert (default_judge(far_alone, online=False), default_judge(far_alone, online=True)) == ("rules", "hybrid")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"models": "far/model"}, "has no price"),
        ({"models": "near/model"}, "has no server near"),
        ({"model_servers": "http://127.0.0.1/v1"}, "should read name=value"),
        ({"model_servers": f"{REMOTE},{REMOTE}"}, "each name once"),
        ({"model_servers": "far=127.0.0.1:11434"}, "far should be an address"),
        ({"model_servers": f"far=http://me:{SECRET}@127.0.0.1"}, "no query or password"),
        ({"model_keys": SECRET}, "should read name=value"),
        ({"model_keys": f"far={SECRET}키"}, "in ASCII"),
        ({"model_keys": f"{SECRET}=="}, "does not name"),
    ],
)
def test_a_bad_setting_is_refused_without_showing_a_key(settings, complaint):
    with pytest.raises(BadInput, match=complaint) as refusal:
        chain_prices(load_settings(**{"model_servers": REMOTE, **settings}))
    assert SECRET not in str(refusal.value)
