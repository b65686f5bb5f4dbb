"""One request to one model: paid for in advance, retried a bounded number of times, and held to its deadlines."""

import asyncio
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import stamina

from bokgi.lib.desk import Desk
from bokgi.lib.llm.access import Server
from bokgi.lib.llm.prices import Price
from bokgi.lib.llm.provider import CallFailed, Provider, Reply, Transcript, connect
from bokgi.lib.records import model_calls
from bokgi.lib.records.model_calls import UNKNOWN_COST, OverBudget, Usage
from bokgi_contracts.core.common import Reason

TRIES = 3
LONGEST_WAIT_SECONDS = 30
BUDGET_POLL_SECONDS = 0.2
WORTH_RETRYING = ("busy", "unreachable", "cut_connection")

log = logging.getLogger(__name__)
# A command says it in its report; only a server has a log.
log.addHandler(logging.NullHandler())
stamina.instrumentation.set_on_retry_hooks([])


class NoMoreCalls(Exception):
    """No model can be asked in this run any more."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class KeyRefused(Exception):
    """This server will answer no more calls of this run. Another may."""

    def __init__(self, server: Server, detail: str) -> None:
        super().__init__(detail)
        if server.is_anthropic:
            self.reason = Reason("model.bad_key", {"detail": detail})
        else:
            self.reason = Reason("model.bad_server_key", {"server": server.name, "detail": detail})


@dataclass
class Caller:
    """Makes one agent's calls in one run, and puts each on the bill."""

    desk: Desk
    run_id: str
    agent: str
    servers: Mapping[str, Server]
    """The models that may be asked, in order, each with its server."""
    prices: Mapping[str, Price]
    deadline: float
    """When the run's time for models is up, on the event loop's clock."""
    _providers: dict[Server, Provider] = field(default_factory=dict)

    async def aclose(self) -> None:
        """Closes the connections."""
        for provider in self._providers.values():
            await provider.close()

    async def call(self, model: str, transcript: Transcript) -> Reply:
        """Asks the model, retrying outages, and returns its reply. Raises CallFailed, KeyRefused or NoMoreCalls."""

        def worth_retrying(error: BaseException) -> bool | float:
            """Returns whether to try again, or the seconds to wait first if the server named them."""
            if not isinstance(error, CallFailed) or error.outcome not in WORTH_RETRYING:
                return False
            wait = error.wait_seconds
            if not wait:
                return True
            return wait if wait <= min(LONGEST_WAIT_SECONDS, self._seconds_left()) else False

        settings = self.desk.settings
        pause = 2 * settings.retry_delay_seconds
        self._raise_known_failure(model, before_first_try=True)
        server = self.servers[model]
        if server not in self._providers:
            self._providers[server] = connect(server)
        provider = self._providers[server]
        effort = self.prices[model].effort_for(settings.model_effort)
        request = provider.request(server.model_id(model), transcript, settings.model_max_tokens, effort)
        async for attempt in stamina.retry_context(
            worth_retrying, TRIES, timeout=None, wait_initial=pause, wait_jitter=pause
        ):
            with attempt:
                reply = await self._call_once(model, provider, request)
        return reply

    def _seconds_left(self) -> float:
        return self.deadline - asyncio.get_running_loop().time()

    def _raise_known_failure(self, model: str, *, before_first_try: bool) -> None:
        """Raises if any agent of the run, in any process, has found the key of this model's server refused.

        Before a first try, it also raises if this model is unknown to the provider or keeps failing.
        """
        ended = model_calls.outcomes_of(self.desk.journal, self.run_id)
        server = self.servers[model]
        for name, outcome, detail in ended:
            if outcome == "bad_key" and self.servers.get(name) == server:
                raise KeyRefused(server, detail)
        of_model = [(outcome, detail) for name, outcome, detail in ended if name == model]
        if not before_first_try or not of_model:
            return
        latest = [outcome for outcome, _ in of_model[-TRIES:]]
        keeps_failing = len(latest) == TRIES and "answered" not in latest
        if latest[-1] == "no_model" or keeps_failing:
            raise CallFailed(*of_model[-1])

    async def _call_once(self, model: str, provider: Provider, request: dict[str, Any]) -> Reply:
        """Makes one try: reserves its highest possible cost, sends it, and settles the true cost."""
        price = self.prices[model]
        request_bytes = len(json.dumps(request, ensure_ascii=False).encode(errors="replace"))
        ceiling = price.ceiling_micro_usd(request_bytes, self.desk.settings.model_max_tokens)
        call_id = await self._reserve(model, ceiling)
        try:
            reply = await self._send(provider, request)
        except CallFailed as failure:
            charge = ceiling if failure.outcome in UNKNOWN_COST else 0
            self._settle(call_id, model, failure.outcome, str(failure), Usage(), charge)
            if failure.outcome == "bad_key":
                log.error(
                    "the API key was refused", extra={"run_id": self.run_id, "model": model, "error": str(failure)}
                )
            self._raise_known_failure(model, before_first_try=False)
            raise
        # Tokens that a server does not count must not get past the budget.
        charge = price.micro_usd(reply.usage) if reply.usage else ceiling
        body = {"stop_reason": reply.stop_reason, "content": reply.content}
        self._settle(call_id, model, "answered", body, reply.usage or Usage(), charge)
        return reply

    async def _send(self, provider: Provider, request: dict[str, Any]) -> Reply:
        """Sends the request, and raises CallFailed if the call's or the run's time is up before the reply."""
        call_seconds = self.desk.settings.model_call_seconds
        seconds = min(call_seconds, self._seconds_left())
        try:
            async with asyncio.timeout(seconds):
                return await provider.send(request, call_seconds + 1)
        except TimeoutError:
            raise CallFailed("timeout", f"no answer within {seconds:.3g} s") from None

    async def _reserve(self, model: str, micro_usd: int) -> str:
        """Reserves money for a call and returns the call's id, waiting while calls under way hold the budget."""
        settings = self.desk.settings
        patience = self._seconds_left() - settings.model_call_seconds
        while self._seconds_left() > 0:
            try:
                return model_calls.reserve_call(self.desk.journal, settings, self.run_id, self.agent, model, micro_usd)
            except OverBudget as over:
                if not over.may_clear or self._seconds_left() < patience:
                    values = {
                        "setting": f"BOKGI_BUDGET_{over.limit.upper()}",
                        "limit": getattr(settings, f"budget_{over.limit}"),
                    }
                    raise NoMoreCalls(Reason("model.budget", values)) from None
            await asyncio.sleep(BUDGET_POLL_SECONDS)
        raise NoMoreCalls(Reason("model.deadline", {"seconds": settings.model_run_seconds}))

    def _settle(self, call_id: str, model: str, outcome: str, body: object, usage: Usage, micro_usd: int) -> None:
        """Records how a call ended and what it cost, on the bill and in the metrics."""
        model_calls.settle_call(self.desk.journal, call_id, outcome, body, usage, micro_usd)
        self.desk.meter(self.agent, model, outcome, vars(usage), micro_usd / model_calls.MICRO)
