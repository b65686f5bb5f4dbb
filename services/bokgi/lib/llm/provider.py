"""What a provider of models does, and the transcript, reply and failure that are the same for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import httpx2
from pydantic import BaseModel

from bokgi.lib.llm.access import Server
from bokgi.lib.records.model_calls import Usage

DETAIL_CHARACTERS = 200
Stop = Literal["answered", "tool_use", "refused", "cut_off", "stopped"]


@dataclass(frozen=True)
class ToolUse:
    """A model's request to run a tool. Its name and arguments are not checked yet."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class ToolResult:
    """What a tool gave, or why it gave nothing."""

    use_id: str
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Reply:
    """What a model sent back."""

    text: str
    tool_uses: Sequence[ToolUse]
    stop: Stop
    stop_reason: str
    """The provider's own word for `stop`."""
    usage: Usage | None
    """None if the server did not count the tokens."""
    content: Any
    """The reply as it came, for the bill and for the next turn: providers sign a model's thinking, and want it back."""
    refusal_category: str | None = None


@dataclass(frozen=True)
class ToolRound:
    """A reply that asked for tools, and their results."""

    reply: Reply
    results: Sequence[ToolResult]


@dataclass(frozen=True)
class Transcript:
    """All that a model is told in one call."""

    system: str
    question: str
    rounds: Sequence[ToolRound]
    reply_type: type[BaseModel]
    tools: Sequence[dict[str, Any]]
    """As `tool_specification` returns them."""
    may_use_tools: bool


class CallFailed(Exception):
    """This model did not answer. The next one may. `outcome` goes on the bill."""

    def __init__(self, outcome: str, detail: str, wait_seconds: float | None = None) -> None:
        super().__init__(detail)
        self.outcome = outcome
        self.wait_seconds = wait_seconds


class Provider(Protocol):
    """A connection to one server, in that server's protocol. It never retries."""

    def request(self, model_id: str, transcript: Transcript, max_tokens: int, effort: str | None) -> dict[str, Any]:
        """Returns the body of a call."""

    async def send(self, request: dict[str, Any], seconds: float) -> Reply:
        """Makes the call. Raises CallFailed, or TimeoutError if no reply came."""

    async def close(self) -> None:
        """Closes the connection."""


def connect(server: Server) -> Provider:
    """Returns a connection to the server. An SDK takes a second to load, so only the one that is needed is."""
    if server.is_anthropic:
        from bokgi.lib.llm.claude import Claude

        return Claude(server)
    from bokgi.lib.llm.openai_compatible import OpenAICompatible

    return OpenAICompatible(server)


def http_options(server: Server) -> dict[str, Any]:
    """Returns the options of an HTTP client that goes only where the user said.

    It follows no redirect, and a call to this machine never goes through a proxy.
    """
    options: dict[str, Any] = {"follow_redirects": False}
    if server.is_local:
        options["transport"] = httpx2.AsyncHTTPTransport()
    return options


def token_count(reported: Any) -> int:
    """Returns a count of tokens as a server gave it, or 0 if it is missing or negative."""
    return max(int(reported or 0), 0)


def malformed_failure() -> CallFailed:
    """Returns the failure of a reply that is not in the server's protocol."""
    return CallFailed("malformed", "the reply is not a message")


def connection_failure(error: Exception) -> CallFailed:
    """Returns an SDK's connection error as a failure. Only a call that never arrived is sure to be free."""
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ProxyError):
        return CallFailed("unreachable", "no connection")
    return CallFailed("cut_connection", "the connection was cut")


def status_failure(server: Server, response: httpx2.Response, text: str, *, key_refused: bool) -> CallFailed:
    """Returns an HTTP error as a failure, with a detail that never holds the key.

    `key_refused` is for a provider that says so, or that the account cannot pay, under some other status.
    """
    status = response.status_code
    if server.key:
        text = text.replace(server.key, "[key]")
    detail = " ".join(f"HTTP {status} {text}".split())[:DETAIL_CHARACTERS].encode(errors="replace").decode()
    if key_refused or status in (401, 402, 403):
        return CallFailed("bad_key", detail)
    if status in (408, 409, 429) or status >= 500:
        wait = response.headers.get("retry-after", "")
        return CallFailed("busy", detail, float(wait) if wait.isdecimal() else None)
    return CallFailed("no_model" if status == 404 else "bad_request", detail)
