"""Asking for an agent's answers: from the journal if they are there, else down the chain of models."""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bokgi.lib.desk import Desk
from bokgi.lib.llm.access import Server, chain_servers
from bokgi.lib.llm.cases import Case
from bokgi.lib.llm.companies import Companies
from bokgi.lib.llm.definitions import Definition
from bokgi.lib.llm.prices import chain_prices
from bokgi.lib.llm.withholding import RestrictedHeadlines
from bokgi.lib.records.model_answers import Attempt, store_attempts, stored_attempts
from bokgi.lib.records.model_calls import first_call_at, is_calling
from bokgi.lib.store.journal.database import waiting_out_outages
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.opinions import Opinion

if TYPE_CHECKING:
    from bokgi.lib.llm.caller import Caller

CASES_A_CALL = 20
REPLICA_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Advice:
    """A checked answer, of the definition's answer type."""

    answer: Any
    opinion: Opinion
    tools_used: tuple[str, ...]
    previous: Any = None
    """The answer of the version before."""


def in_even_batches(cases: Sequence[Case]) -> list[Sequence[Case]]:
    """Splits the cases into as few calls as will hold them, of nearly equal size."""
    count = math.ceil(len(cases) / CASES_A_CALL)
    return [cases[len(cases) * n // count : len(cases) * (n + 1) // count] for n in range(count)]


@dataclass(frozen=True)
class ModelClient:
    """One run's way to the models. Tools read `snapshot`; with `fresh`, other runs' answers are not reused."""

    desk: Desk
    run_id: str
    snapshot: Snapshot
    online: bool
    fresh: bool = False

    def consult(self, definition: Definition, cases: Sequence[Case]) -> dict[str, Advice | Reason]:
        """Returns, by case id, the model's advice or why there is none. Only unanswered cases are paid for."""
        cases = [self._restricted.removed_from(case) for case in cases]
        failures: dict[str, Reason] = {}
        with self._exclusive_turn(definition.agent):
            if waiting := self._unanswered(definition, cases):
                failures = self._ask(definition, waiting)
        # Read back, so that this run shows exactly what a replay of it will.
        history = self._history(definition, cases)
        return {case.id: self._outcome(definition, history[case.id], failures.get(case.id)) for case in cases}

    def recall(self, definition: Definition, cases: Sequence[Case]) -> dict[str, Advice | Reason]:
        """Returns what `consult` would for the cases that need no call."""
        history = self._history(definition, [self._restricted.removed_from(case) for case in cases])
        return {
            name: self._outcome(definition, attempts, None)
            for name, attempts in history.items()
            if not self._models_left(attempts)
        }

    def unanswered(self, definition: Definition, cases: Sequence[Case]) -> list[Case]:
        """Returns the cases that `consult` would ask about, as it would show them."""
        return self._unanswered(definition, [self._restricted.removed_from(case) for case in cases])

    @cached_property
    def _restricted(self) -> RestrictedHeadlines:
        return RestrictedHeadlines(self.snapshot)

    def _unanswered(self, definition: Definition, cases: Sequence[Case]) -> list[Case]:
        """Returns the cases on which some model has yet to be tried."""
        history = self._history(definition, cases)
        return [case for case in cases if self._models_left(history[case.id])]

    @contextmanager
    def _exclusive_turn(self, agent: str) -> Iterator[None]:
        """Waits until no other replica is asking for this agent of this run, and holds the turn.

        A second replica may get the same work, and must not pay for the answers that the first awaits. The claim covers
        the time before a call is on the bill; the bill outlasts a restart of the journal.
        """
        journal = self.desk.journal
        settings = self.desk.settings
        while settings.nats_url:
            with journal.database.claiming(f"{self.run_id} {agent}") as claimed:
                if not is_calling(journal, settings, self.run_id, agent) and claimed:
                    yield
                    return
            time.sleep(REPLICA_POLL_SECONDS)
        yield

    def _key(self, definition: Definition, case: Case) -> str:
        """Returns the digest under which this case's answer is stored."""
        return case.key(definition, self.desk.settings.model_effort)

    def _history(self, definition: Definition, cases: Sequence[Case]) -> dict[str, list[Attempt]]:
        """Returns, by case id, the stored attempts of the models in the chain, oldest first."""
        keys = {case.id: self._key(definition, case) for case in cases}
        stored = stored_attempts(self.desk.journal, list(keys.values()))
        chain = self.desk.settings.model_chain
        return {name: [attempt for attempt in stored[key] if attempt.model in chain] for name, key in keys.items()}

    def _valid_for_run(self, history: list[Attempt]) -> list[Attempt]:
        """Returns the attempts that this run may use: all, or only its own if it asks afresh."""
        return [attempt for attempt in history if not self.fresh or attempt.run_id == self.run_id]

    def _models_left(self, history: list[Attempt]) -> list[str]:
        """Returns the models still to be tried on a case, in order. There are none once it is settled."""
        valid = self._valid_for_run(history)
        if any(attempt.is_final for attempt in valid):
            return []
        return [model for model in self.desk.settings.model_chain if all(attempt.model != model for attempt in valid)]

    def _outcome(self, definition: Definition, history: list[Attempt], failure: Reason | None) -> Advice | Reason:
        """Returns a case's advice from its stored attempts, or why there is none.

        This run's answer comes first, and then the latest of another run. `failure` is why no call was made just now.
        """
        # A run's first answer is its version: a message that two workers took at once must not make two.
        versions: dict[str, Attempt] = {}
        for attempt in history:
            if attempt.is_final:
                versions.setdefault(attempt.run_id, attempt)
        current = versions.get(self.run_id)
        if current is None and not self.fresh:
            current = next(reversed(versions.values()), None)
        if current is None:
            return failure or next(
                attempt.failure for attempt in reversed(self._valid_for_run(history)) if attempt.failure
            )
        if current.failure:
            return current.failure
        answered = [attempt for attempt in versions.values() if attempt.answer]
        *earlier, answer = (
            definition.answer.model_validate(attempt.answer, context={fact.field: fact for fact in attempt.evidence})
            for attempt in answered[: answered.index(current) + 1]
        )
        opinion = Opinion(
            model=current.model,
            reasoning=answer.summary.phrase().text,
            evidence=tuple(fact for fact in current.evidence if fact.field in answer.evidence),
            corrected=current.corrected,
            version=len(earlier) + 1,
            previous_verdict=earlier[-1].verdict if earlier else None,
        )
        return Advice(answer, opinion, current.tools_used, earlier[-1] if earlier else None)

    @cached_property
    def _companies(self) -> Companies:
        return Companies(self.snapshot.scan("instruments").select("name", "name_en").collect().iter_rows())

    def _ask(self, definition: Definition, cases: Sequence[Case]) -> dict[str, Reason]:
        """Asks the models that can be asked and stores their answers. Returns, by case id, what went wrong."""
        settings = self.desk.settings
        servers = {}
        failures: dict[str, Reason] = {}
        for model, server in chain_servers(settings).items():
            if obstacle := server.unavailable_reason(online=self.online and not settings.offline):
                failures = {case.id: obstacle for case in cases}
            else:
                servers[model] = server
        if servers:
            with waiting_out_outages(settings.model_call_seconds):
                asyncio.run(self._ask_all(definition, cases, servers, failures))
        return failures

    async def _ask_all(
        self, definition: Definition, cases: Sequence[Case], servers: dict[str, Server], failures: dict[str, Reason]
    ) -> None:
        """Asks about the cases in concurrent batches and stores the answers. Notes in `failures` what went wrong."""
        # A replay should not wait for the HTTP libraries to load.
        from bokgi.lib.llm.caller import Caller

        desk = self.desk
        settings = desk.settings
        began = first_call_at(desk.journal, self.run_id)
        left = settings.model_run_seconds - ((desk.clock() - began).total_seconds() if began else 0)
        slots = asyncio.Semaphore(settings.model_concurrency)
        deadline = asyncio.get_running_loop().time() + left
        caller = Caller(desk, self.run_id, definition.agent, servers, chain_prices(settings), deadline)

        async def ask(batch: Sequence[Case]) -> None:
            async with slots:
                await self._ask_chain(caller, definition, batch, failures)

        async with aclosing(caller):
            await asyncio.gather(*map(ask, in_even_batches(cases)))

    async def _ask_chain(
        self, caller: "Caller", definition: Definition, cases: Sequence[Case], failures: dict[str, Reason]
    ) -> None:
        """Tries the models in turn on one batch and stores their answers. Notes in `failures` what went wrong."""
        from bokgi.lib.llm.caller import KeyRefused, NoMoreCalls
        from bokgi.lib.llm.conversation import Conversation
        from bokgi.lib.llm.provider import CallFailed

        keys = {case.id: self._key(definition, case) for case in cases}
        outages = []
        refused_key = None
        for model in caller.servers:
            history = self._history(definition, cases)
            waiting = [case for case in cases if model in self._models_left(history[case.id])]
            if not waiting:
                continue
            try:
                async for settled in Conversation(caller, definition, model, self.snapshot, self._companies).ask(
                    waiting
                ):
                    store_attempts(self.desk.journal, {keys[name]: item for name, item in settled.items()})
            except CallFailed as failure:
                outages.append(f"{model}: {failure}")
                # An outage passes by itself, so a refused key is the more useful thing to report.
                unavailable = Reason("model.unavailable", {"detail": "; ".join(outages)})
                failures |= dict.fromkeys(keys, refused_key or unavailable)
            except KeyRefused as refusal:
                refused_key = refusal.reason
                failures |= dict.fromkeys(keys, refused_key)
            except NoMoreCalls as stop:
                failures |= dict.fromkeys(keys, stop.reason)
                return
