from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bokgi.domain.strategy import Strategy
from bokgi.domain.strategy_file import parse_strategy
from bokgi.judge import chart, earnings, macro, orderflow, positions, selection, strength, theme
from bokgi.runtime.desk import Desk
from bokgi.runtime.worker import Route
from bokgi_contracts.common import Agent
from bokgi_contracts.events import PACKAGES, VERDICTS, Batch

JUDGES: dict[Agent, Callable[[Sequence[Any], Strategy], Sequence[Any]]] = {
    "D1": macro.judge,
    "D2": chart.judge,
    "D3": strength.judge,
    "D4": theme.judge,
    "D5": orderflow.judge,
    "D6": earnings.judge,
    "D7": selection.judge,
    "D8": positions.judge,
}


def judge_batch(agent: Agent, batch: Batch[Any], desk: Desk) -> list[Batch[Any]]:
    verdicts = JUDGES[agent](batch.items, parse_strategy(desk.journal.run(batch.run_id).rules))
    return [VERDICTS[agent](run_id=batch.run_id, part=batch.part, parts=batch.parts, items=tuple(verdicts))]


ROUTES = [Route(f"judge.{agent.lower()}", PACKAGES[agent], partial(judge_batch, agent)) for agent in JUDGES]
