"""Claude, through Anthropic's Messages API."""

from typing import Any

import anthropic
from anthropic.types import Message

from bokgi.lib.llm import provider
from bokgi.lib.llm.access import Server
from bokgi.lib.llm.provider import CallFailed, Reply, Stop, ToolResult, ToolUse, Transcript
from bokgi.lib.records.model_calls import Usage

STOPS: dict[str, Stop] = {
    "end_turn": "answered",
    "tool_use": "tool_use",
    "refusal": "refused",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
}
NO_CREDIT = (anthropic.EnforcedSpendLimitReachedError, anthropic.ContractSpendLimitReachedError)


class Claude:
    """The `Provider` for Anthropic's server."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.client = anthropic.AsyncAnthropic(
            api_key=server.key,
            base_url=server.url,
            max_retries=0,
            http_client=anthropic.DefaultAsyncHttpxClient(**provider.http_options(server)),
        )

    def request(self, model_id: str, transcript: Transcript, max_tokens: int, effort: str | None) -> dict[str, Any]:
        messages: list[dict[str, Any]] = [{"role": "user", "content": transcript.question}]
        for tool_round in transcript.rounds:
            messages.append({"role": "assistant", "content": tool_round.reply.content})
            messages.append({"role": "user", "content": [_result_block(result) for result in tool_round.results]})
        answer_format = {"type": "json_schema", "schema": anthropic.transform_schema(transcript.reply_type)}
        request: dict[str, Any] = {
            "model": model_id,
            "max_tokens": max_tokens,
            "system": [{"type": "text", "text": transcript.system, "cache_control": {"type": "ephemeral"}}],
            "messages": messages,
            "output_config": {"format": answer_format},
        }
        if effort:
            request["output_config"]["effort"] = effort
        if transcript.tools:
            request["tools"] = [
                {**tool, "input_schema": anthropic.transform_schema(tool["input_schema"]), "strict": True}
                for tool in transcript.tools
            ]
            request["tool_choice"] = {"type": "auto" if transcript.may_use_tools else "none"}
        return request

    async def send(self, request: dict[str, Any], seconds: float) -> Reply:
        try:
            return _reply(await self.client.messages.create(**request, timeout=seconds))
        except anthropic.APITimeoutError:
            raise TimeoutError from None
        except anthropic.APIConnectionError as error:
            raise provider.connection_failure(error) from None
        except anthropic.APIStatusError as error:
            raise self._status_failure(error) from None
        # The SDK does not check a reply's shape, so a wrong one fails only when it is read.
        except (anthropic.AnthropicError, ValueError, AttributeError, TypeError):
            raise provider.malformed_failure() from None

    async def close(self) -> None:
        await self.client.close()

    def _status_failure(self, error: anthropic.APIStatusError) -> CallFailed:
        api_error = error.body.get("error") if isinstance(error.body, dict) else None
        text = str(api_error.get("message", "")) if isinstance(api_error, dict) else ""
        no_credit = isinstance(error, NO_CREDIT) or "credit balance" in text
        return provider.status_failure(self.server, error.response, text, key_refused=no_credit)


def _result_block(result: ToolResult) -> dict[str, Any]:
    block: dict[str, Any] = {"type": "tool_result", "tool_use_id": result.use_id, "content": result.text}
    if result.is_error:
        block["is_error"] = True
    return block


def _reply(message: Message) -> Reply:
    used = message.usage
    counts = (used.input_tokens, used.output_tokens, used.cache_creation_input_tokens, used.cache_read_input_tokens)
    category = message.stop_details.category if message.stop_details else None
    return Reply(
        text="".join(str(block.text) for block in message.content if block.type == "text"),
        tool_uses=[ToolUse(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"],
        stop=STOPS.get(str(message.stop_reason), "stopped"),
        stop_reason=str(message.stop_reason),
        usage=Usage(*map(provider.token_count, counts)),
        content=[block.to_dict() for block in message.content],
        refusal_category=str(category) if category else None,
    )
