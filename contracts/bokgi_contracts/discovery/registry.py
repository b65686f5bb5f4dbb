"""The discovery's agents, in order. Their messages, routes, report sections and funnel steps follow from this list."""

from typing import Literal, get_args

from msgspec import Struct

from bokgi_contracts.core.common import Agent, Call, Gate, Package, Verdict
from bokgi_contracts.discovery.agents.chart import D2Input, D2Output
from bokgi_contracts.discovery.agents.earnings import D6Input, D6Output
from bokgi_contracts.discovery.agents.macro import D1Input, D1Output
from bokgi_contracts.discovery.agents.orderflow import D5Input, D5Output
from bokgi_contracts.discovery.agents.positions import D8Input, D8Output
from bokgi_contracts.discovery.agents.selection import D7Input, D7Output
from bokgi_contracts.discovery.agents.self_check import D9Input, D9Output
from bokgi_contracts.discovery.agents.strength import D3Input, D3Output
from bokgi_contracts.discovery.agents.theme import D4Input, D4Output

Role = Literal["macro_gate", "stock_gate", "selection", "review"]


class AgentSpec(Struct, frozen=True):
    """What every service needs to know of one agent."""

    name: Agent
    subject: str
    """The name of its module, in `agents/` here and in the judge."""
    role: Role
    package: type[Package]
    verdict: type[Verdict]
    passing: tuple[Call, ...] = ("POSITIVE",)
    """For a gate, the verdicts that let the day or the stock go on."""


# A stock meets the gates in this order, and reports list the agents in it. The number in a name means nothing.
_SPECS = (
    AgentSpec("D1", "macro", "macro_gate", D1Input, D1Output, passing=("POSITIVE", "NEUTRAL")),
    AgentSpec("D2", "chart", "stock_gate", D2Input, D2Output),
    AgentSpec("D3", "strength", "stock_gate", D3Input, D3Output),
    AgentSpec("D4", "theme", "stock_gate", D4Input, D4Output),
    AgentSpec("D5", "orderflow", "stock_gate", D5Input, D5Output, passing=("POSITIVE", "UNAVAILABLE")),
    AgentSpec("D6", "earnings", "stock_gate", D6Input, D6Output, passing=get_args(Call)),
    AgentSpec("D7", "selection", "selection", D7Input, D7Output),
    AgentSpec("D8", "positions", "review", D8Input, D8Output),
    AgentSpec("D9", "self_check", "review", D9Input, D9Output),
)
AGENTS: dict[Agent, AgentSpec] = {spec.name: spec for spec in _SPECS}


def order_of(agent: Agent) -> int:
    """Returns the agent's place in the order, from 0. Compare these, never the names."""
    return list(AGENTS).index(agent)


GATES: tuple[Gate, ...] = tuple(sorted(get_args(Gate), key=order_of))
STOCK_GATES: tuple[Gate, ...] = tuple(gate for gate in GATES if AGENTS[gate].role == "stock_gate")
# The agents whose verdicts lead to the day's pick.
DECIDING_AGENTS: tuple[Agent, ...] = tuple(spec.name for spec in _SPECS if spec.role != "review")
