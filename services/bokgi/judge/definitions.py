"""The judge's agent for each entry of the registry, and the check of their prompts."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bokgi.domain.errors import BadInput
from bokgi.domain.strategy import Strategy
from bokgi.judge.base import Assignment, DiscoveryAgent
from bokgi.lib.llm.agent import run_agent
from bokgi.lib.settings import Settings
from bokgi_contracts.core.common import Agent, Package
from bokgi_contracts.discovery.registry import AGENTS

if TYPE_CHECKING:
    from bokgi.lib.llm.client import ModelClient

JUDGES: dict[Agent, DiscoveryAgent[Any, Any]] = {
    name: import_module(f"bokgi.judge.agents.{spec.subject}").AGENT for name, spec in AGENTS.items()
}


def judge_packages(
    agent: Agent,
    packages: Sequence[Package],
    strategy: Strategy,
    mode: str = "rules",
    client: "ModelClient | None" = None,
) -> list[Any]:
    """Returns the agent's verdict on each package, of its own verdict type. Without a client, the rules answer."""
    return run_agent(JUDGES[agent], Assignment(packages, strategy, mode), client)


def check_setup(settings: Settings) -> None:
    """Raises BadInput if the model's address, a price or one of the user's prompt files is wrong."""
    from bokgi.lib.llm.definitions import FOLDER
    from bokgi.lib.llm.prices import chain_prices

    chain_prices(settings)
    for agent in JUDGES.values():
        agent.definition(settings.home)
    names = [f"{agent.lower()}.toml" for agent in AGENTS]
    for path in (settings.home / FOLDER).glob("[!.]*"):
        if path.is_file() and path.name not in names:
            raise BadInput("error.prompt_for_no_agent", path=path, names=", ".join(names))
