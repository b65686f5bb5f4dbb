"""The judge's routes: one for each agent, from its packages to its verdicts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bokgi.domain.errors import BadInput, RunStop
from bokgi.domain.strategy_file import parse_strategy
from bokgi.judge.definitions import judge_packages
from bokgi.lib.bus.delivery import Route
from bokgi.lib.desk import Desk
from bokgi.lib.llm.agent import client_for
from bokgi.lib.store.wire import in_batches
from bokgi_contracts.core.common import Agent, Reason
from bokgi_contracts.core.messages import Batch
from bokgi_contracts.discovery.events import PACKAGES, VERDICTS, D9Packages, D9Verdicts, DataReady, no_self_check
from bokgi_contracts.discovery.registry import AGENTS


def judge_batch(agent: Agent, batch: Batch[Any], desk: Desk) -> list[Batch[Any]]:
    """Returns the verdicts on a batch of packages. With a model, the first batch answers for all of the agent's."""
    run = desk.journal.run(batch.run_id)
    strategy = parse_strategy(run.rules)
    if run.judge == "rules":
        verdicts = judge_packages(agent, batch.items, strategy)
        return [VERDICTS[agent](run_id=run.id, part=batch.part, parts=batch.parts, items=tuple(verdicts))]
    # A gate's batches are stored together. Taking them all at the first fills each call, and runs the calls at once.
    if batch.part:
        return []
    packages = desk.journal.items(run.id, PACKAGES[agent]) or []
    market, _ = desk.market_of(run.id, desk.journal.first(run.id, DataReady).lake_version)
    verdicts = judge_packages(agent, packages, strategy, run.judge, client_for(run, market.snapshot, desk))
    return in_batches(VERDICTS[agent], run.id, verdicts)


def judge_self_check(batch: D9Packages, desk: Desk) -> Sequence[Batch[Any]]:
    """Returns D9's verdict, or a stand-in for it: a self-check that fails never ends the run."""
    try:
        return judge_batch("D9", batch, desk)
    except BadInput as error:
        return skip_self_check(batch, Reason("problem.bad_setting", {"error": str(error)}))
    except RunStop as stop:
        return skip_self_check(batch, stop.reason)


def skip_self_check(batch: D9Packages, why: Reason) -> list[D9Verdicts]:
    """Returns a verdict that says why the self-check could not be made."""
    return no_self_check(batch.run_id, batch.items[0].date, why)


def _route(agent: Agent) -> Route:
    """Returns the route that takes this agent's packages. Only D9's has a fallback, which skips the self-check."""
    service = f"judge.{agent.lower()}"
    if agent == "D9":
        return Route(service, D9Packages, judge_self_check, fallback=skip_self_check)
    return Route(service, PACKAGES[agent], partial(judge_batch, agent))


ROUTES = [_route(agent) for agent in AGENTS]
