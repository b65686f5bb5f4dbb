"""Any server that speaks OpenAI's Chat Completions API: Gemini, Ollama, llama.cpp and others."""

import json
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion

from bokgi.lib.llm import provider
from bokgi.lib.llm.access import Server
from bokgi.lib.llm.provider import CallFailed, Reply, Stop, ToolUse, Transcript, token_count
from bokgi.lib.records.model_calls import Usage

STOPS: dict[str, Stop] = {
    "stop": "answered",
    "tool_calls": "tool_use",
    "content_filter": "refused",
    "length": "cut_off",
}
# OpenAI's reasoning models refuse `max_tokens`, and Ollama knows no other name for it.
HOSTS_WITH_MAX_COMPLETION_TOKENS = (".openai.com", ".openai.azure.com")


class _Client(openai.AsyncOpenAI):
    """The SDK's client, without the headers that it takes from OPENAI_* variables, which are for OpenAI alone."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class OpenAICompatible:
    """The `Provider` for a server from BOKGI_MODEL_SERVERS."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.client = _Client(
            # Without a key of ours, the SDK would send OPENAI_API_KEY or OPENAI_ADMIN_KEY.
            api_key=server.key or "none",
            admin_api_key="",
            base_url=server.url,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(**provider.http_options(server)),
        )

    def request(self, model_id: str, transcript: Transcript, max_tokens: int, effort: str | None) -> dict[str, Any]:
        schema = openai.pydantic_function_tool(transcript.reply_type)["function"]["parameters"]
        # llama.cpp and Ollama hold a model to the schema without showing it, and some servers do neither.
        shown_schema = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        system = f"{transcript.system}\n\n# Your reply\n\nReply with JSON alone, in this schema:\n{shown_schema}"
        messages = [{"role": "system", "content": system}, {"role": "user", "content": transcript.question}]
        for tool_round in transcript.rounds:
            messages.append(tool_round.reply.content)
            for result in tool_round.results:
                messages.append({"role": "tool", "tool_call_id": result.use_id, "content": result.text})
        request: dict[str, Any] = {
            "model": model_id,
            self._max_tokens_field: max_tokens,
            "messages": messages,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema, "strict": True},
            },
        }
        if effort:
            request["reasoning_effort"] = effort
        if transcript.tools:
            request["tools"] = [_function(tool) for tool in transcript.tools]
            request["tool_choice"] = "auto" if transcript.may_use_tools else "none"
        return request

    async def send(self, request: dict[str, Any], seconds: float) -> Reply:
        try:
            return _reply(await self.client.chat.completions.create(**request, timeout=seconds))
        except openai.APITimeoutError:
            raise TimeoutError from None
        except openai.APIConnectionError as error:
            raise provider.connection_failure(error) from None
        except openai.APIStatusError as error:
            raise self._status_failure(error) from None
        # The SDK does not check a reply's shape, so a wrong one fails only when it is read.
        except (openai.OpenAIError, ValueError, AttributeError, TypeError, LookupError):
            raise provider.malformed_failure() from None

    async def close(self) -> None:
        await self.client.close()

    @property
    def _max_tokens_field(self) -> str:
        host = urlsplit(self.server.url or "").hostname or ""
        return "max_completion_tokens" if host.endswith(HOSTS_WITH_MAX_COMPLETION_TOKENS) else "max_tokens"

    def _status_failure(self, error: openai.APIStatusError) -> CallFailed:
        text = _error_text(error.body)
        # Gemini answers a wrong key with 400, and OpenAI an empty account with 429.
        wrong_key = error.status_code == 400 and "API key" in text
        key_refused = wrong_key or error.code == "insufficient_quota"
        return provider.status_failure(self.server, error.response, text, key_refused=key_refused)


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


def _error_text(body: object) -> str:
    """Returns the message in an error's body, which Gemini wraps in a list."""
    match body:
        case [{"error": {"message": str(text)}}, *_] | {"message": str(text)}:
            return text
    return ""


def _reply(completion: ChatCompletion) -> Reply:
    choice = completion.choices[0]
    message = choice.message
    calls: list[Any] = message.tool_calls or []
    uses = [ToolUse(call.id, str(call.function.name), _arguments(call.function.arguments)) for call in calls]
    stop = STOPS.get(str(choice.finish_reason), "stopped")
    if message.refusal:
        stop = "refused"
    elif uses and stop == "answered":
        # Some servers say "stop" after a call of a tool.
        stop = "tool_use"
    return Reply(
        text=str(message.content or ""),
        tool_uses=uses,
        stop=stop,
        stop_reason=str(choice.finish_reason),
        usage=_usage(completion.usage) if completion.usage else None,
        content={**message.to_dict(exclude_none=True, warnings=False), "role": "assistant"},
    )


def _arguments(text: Any) -> Any:
    """Returns a tool's arguments from their JSON, or as they came if they are not JSON, for the tool to refuse."""
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return text


def _usage(used: CompletionUsage) -> Usage:
    """Returns the tokens by price. Here, unlike at Anthropic, the prompt's count includes the cached ones."""
    prompt = token_count(used.prompt_tokens)
    details = used.prompt_tokens_details
    cache_read = token_count(details and details.cached_tokens)
    cache_write = token_count(details and details.cache_write_tokens)
    # A server may count the model's thinking in the total alone, and it is billed as output.
    output = max(token_count(used.completion_tokens), token_count(used.total_tokens) - prompt)
    return Usage(max(prompt - cache_read - cache_write, 0), output, cache_write, cache_read)
