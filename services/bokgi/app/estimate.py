"""`--estimate`: what the model would be asked for a date, and roughly what that would cost. Nothing is called."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bokgi.app.inspection import Inspection
from bokgi.domain.errors import BadInput
from bokgi.judge.definitions import JUDGES, check_setup, judge_packages
from bokgi.lib.desk import Desk
from bokgi.lib.llm.cases import Case, opening_message
from bokgi.lib.llm.client import Advice, ModelClient, in_even_batches
from bokgi.lib.llm.definitions import Definition
from bokgi.lib.llm.prices import OVERHEAD_TOKENS, Price, chain_prices
from bokgi.lib.records.model_calls import MICRO, Usage
from bokgi.selector import chain
from bokgi_contracts.core.common import Agent, Package, Reason
from bokgi_contracts.discovery.events import Trigger

# Assumptions, on the high side. `bokgi costs` has the true figures afterwards.
BYTES_A_TOKEN = 2.5
ANSWER_TOKENS = 400
THINKING_TOKENS_A_CALL = 1_500


@dataclass(frozen=True)
class AgentEstimate:
    """One agent's share. `cases` would be asked, and `stored` have an answer already."""

    agent: Agent
    cases: int
    stored: int
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


@dataclass(frozen=True)
class CostEstimate:
    """What `discover --estimate` prints, at the prices of the first model in the chain."""

    date: dt.date
    judge: str
    model: str
    calls: int
    usd: float
    budget_run_usd: float
    agents: list[AgentEstimate]


@dataclass(frozen=True)
class _DryRunClient(ModelClient):
    """Notes the cases that each agent asks about, and gives only the answers that are stored."""

    asked: dict[str, list[Case]] = field(default_factory=dict)

    def consult(self, definition: Definition, cases: Sequence[Case]) -> dict[str, Advice | Reason]:
        self.asked[definition.agent] = list(cases)
        return self.recall(definition, cases)


def estimate(trigger: Trigger, desk: Desk) -> CostEstimate:
    """Returns what the triggered discovery would ask of a model, and about what that would cost."""
    settings = desk.settings
    mode = trigger.judge or settings.judge or "hybrid"
    if mode == "rules":
        raise BadInput("error.estimate_of_rules")
    check_setup(settings)
    inspection = Inspection(desk, trigger.date, trigger.strategy)
    model, price = next(iter(chain_prices(settings).items()))
    client = _dry_run_client(inspection, fresh=trigger.fresh)
    asked = foreseen_cases(inspection, mode, trigger.ignore_macro, fresh=trigger.fresh)
    agents = [_estimate_agent(agent, cases, client, price) for agent, cases in asked.items()]
    return CostEstimate(
        date=inspection.date,
        judge=mode,
        model=model,
        calls=sum(agent.calls for agent in agents),
        usd=round(sum(agent.usd for agent in agents), 6),
        budget_run_usd=settings.budget_run_usd,
        agents=agents,
    )


def foreseen_cases(
    inspection: Inspection, mode: str, ignore_macro: bool = False, *, fresh: bool = False
) -> dict[Agent, list[Case]]:
    """Returns what each agent would be asked, if the model agreed with the rules wherever no answer is stored."""
    client = _dry_run_client(inspection, fresh=fresh)
    asked: dict[Agent, list[Case]] = {}

    def judge(agent: Agent, packages: Sequence[Package]) -> list[Any]:
        verdicts = judge_packages(agent, packages, inspection.strategy, mode, client)
        asked[agent] = client.asked.get(agent, [])
        return verdicts

    judge("D9", [inspection.package("D9")])
    [macro] = judge("D1", [inspection.package("D1")])
    if ignore_macro or not chain.macro_stop(macro, inspection.strategy):
        judge("D7", [inspection.selection_package(macro, judge)])
    judge("D8", [inspection.book_package(macro)])
    return asked


def _dry_run_client(inspection: Inspection, *, fresh: bool) -> _DryRunClient:
    return _DryRunClient(inspection.desk, "estimate", inspection.market.snapshot, online=False, fresh=fresh)


def _estimate_agent(agent: Agent, cases: Sequence[Case], client: ModelClient, price: Price) -> AgentEstimate:
    """Returns the calls, tokens and dollars that the agent's unanswered cases would take."""
    definition = JUDGES[agent].definition(client.desk.settings.home)
    waiting = client.unanswered(definition, cases)
    # Call by call, because a long prompt may have a price of its own.
    calls = [_estimate_call(definition, batch) for batch in in_even_batches(waiting)]
    return AgentEstimate(
        agent=agent,
        cases=len(waiting),
        stored=len(cases) - len(waiting),
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        usd=sum(map(price.micro_usd, calls)) / MICRO,
    )


def _estimate_call(definition: Definition, cases: Sequence[Case]) -> Usage:
    """Returns the tokens that one call about these cases would take."""
    request_bytes = len((definition.system_prompt + opening_message(cases)).encode())
    return Usage(
        input_tokens=round(request_bytes / BYTES_A_TOKEN) + OVERHEAD_TOKENS,
        output_tokens=len(cases) * ANSWER_TOKENS + THINKING_TOKENS_A_CALL,
    )
