"""One date's agents, called directly and recorded nowhere: the work of `judge`, `why`, `positions` and `--estimate`."""

import datetime as dt
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from msgspec import Struct

from bokgi.collector.coverage import check_coverage
from bokgi.domain.errors import BadInput, data_unavailable
from bokgi.domain.resolver import Resolver
from bokgi.domain.signals import Evidence
from bokgi.indicator import candidates
from bokgi.indicator.gate_packages import BUILDERS
from bokgi.indicator.market_state import market_state
from bokgi.judge.definitions import judge_packages
from bokgi.lib.desk import Desk
from bokgi.lib.market.features import Market
from bokgi.lib.market.former_names import other_names
from bokgi.lib.records.model_book import EarlierDays
from bokgi.lib.records.run_inputs import account_entries
from bokgi.lib.records.statistics import Statistics
from bokgi.monitor.package import positions_package, with_holdings
from bokgi.monitor.self_check import self_check_package
from bokgi.selector import chain
from bokgi_contracts.core.common import Agent, Gate, Package, StockVerdict, Verdict
from bokgi_contracts.discovery.agents.macro import D1Output
from bokgi_contracts.discovery.agents.positions import D8Input
from bokgi_contracts.discovery.agents.selection import D7Input
from bokgi_contracts.discovery.registry import STOCK_GATES

# Gives an agent's verdict on each package, of the agent's own verdict type.
JudgeFunction = Callable[[Agent, Sequence[Package]], list[Any]]


class Inspection:
    """One strategy on one session, as the lake has it now."""

    def __init__(self, desk: Desk, day: dt.date | None, strategy_name: str = "v6") -> None:
        self.desk = desk
        self.strategy_name = strategy_name
        self.date = desk.session(day)
        self.strategy = desk.strategies.get(strategy_name)
        manifest = desk.lake.manifest()
        if not manifest.tables:
            raise data_unavailable("problem.empty_lake")
        self.demo = manifest.demo
        self._unchecked_market = desk.market(self.date, manifest.version, self.strategy)
        self._single_stock_markets: dict[str, Market] = {}

    @cached_property
    def market(self) -> Market:
        """The date's market. Raises RunStop if the lake does not cover the date."""
        check_coverage(self._unchecked_market.snapshot, self._unchecked_market.calendar, self.date)
        return self._unchecked_market

    @cached_property
    def evidence(self) -> Evidence:
        """The signals' measured records, as they were known on the date."""
        return Statistics.latest(self.desk.journal, self.date).signals()

    @cached_property
    def book(self) -> EarlierDays:
        """The strategy's model book before the date."""
        return EarlierDays.read(self.desk.journal, self.strategy_name, self.date, self.desk.calendar())

    @cached_property
    def macro(self) -> D1Output:
        """D1's verdict by rule."""
        verdict: D1Output = self.verdict("D1", self.package("D1"))
        return verdict

    @cached_property
    def selection(self) -> D7Input:
        """D7's package by rule, with every candidate."""
        return self.selection_package(self.macro, self._judge_by_rules, max_candidates=None)

    def code_of(self, stock: str) -> str:
        """Returns the code of a stock given by code, name or symbol."""
        resolver = Resolver(self.market.instruments, other_names=partial(other_names, self.market.snapshot.scan))
        return resolver.find(stock).code

    def package(self, agent: Agent, code: str | None = None) -> Package:
        """Builds the agent's package. A stock gate needs the stock's code."""
        match agent:
            case "D1":
                return BUILDERS[agent].build(self._unchecked_market, self.strategy, (), self.evidence)[0]
            case "D7":
                return self.selection
            case "D8":
                return with_holdings(
                    self.book_package(self.macro), account_entries(self.desk, self.date), self.desk, self.market
                )
            case "D9":
                return self_check_package(self.desk.journal, self.book.recent, self.strategy, self.market)
        assert code is not None
        return BUILDERS[agent].build(self._market_for(code), self.strategy, [code], self.evidence)[0]

    def verdict(self, agent: Agent, package: Package, mode: str = "rules") -> Any:
        """Returns the agent's verdict, of its own type. In any mode but `rules` a model is asked, close call or not."""
        if mode == "rules":
            return self._judge_by_rules(agent, [package])[0]
        from bokgi.lib.llm.client import ModelClient

        # The answer is stored and billed like any other, so a later run of the date does not pay for it again.
        run_id = f"judge.{self.date}.{agent}.{uuid.uuid4().hex[:8]}"
        client = ModelClient(self.desk, run_id, self._unchecked_market.snapshot, online=not self.demo)
        return judge_packages(agent, [package], self.strategy, "llm", client)[0]

    def stock_verdicts(self, code: str) -> dict[Gate, StockVerdict]:
        """Returns the rules' verdict on one stock at each stock gate, including those that it would not reach."""
        verdicts = self._walk_gates(self._market_for(code), [code], self._judge_by_rules, drop_rejected=False)[0]
        return {gate: verdict for gate, [verdict] in verdicts.items()}

    def selection_package(
        self, macro: D1Output, judge: JudgeFunction, max_candidates: int | None = chain.MAX_CANDIDATES
    ) -> D7Input:
        """Takes the universe through the stock gates, and returns D7's package of the survivors."""
        universe = candidates.universe(self.market)
        verdicts, survivors = self._walk_gates(self.market, universe, judge, drop_rejected=True)
        measured = candidates.measures(self.market, self.strategy, survivors)
        state = market_state(self.market, self.strategy)
        return chain.selection_package(
            macro, len(universe), verdicts, measured, state, self.strategy, self.evidence, max_candidates
        )

    def book_package(self, macro: D1Output) -> D8Input:
        """Builds D8's package of the model book, without the user's own holdings."""
        return positions_package(self.book, self.market, chain.macro_call(macro), self.strategy.macro_gate)

    def _walk_gates(
        self, market: Market, codes: Sequence[str], judge: JudgeFunction, *, drop_rejected: bool
    ) -> tuple[dict[Gate, Sequence[StockVerdict]], Sequence[str]]:
        """Takes stocks through the strategy's stock gates in order. Returns the verdicts and the codes left."""
        verdicts: dict[Gate, Sequence[StockVerdict]] = {}
        for gate in self.strategy.stock_gates:
            if not codes:
                break
            verdicts[gate] = judge(gate, BUILDERS[gate].build(market, self.strategy, codes, self.evidence))
            if drop_rejected:
                codes = chain.survivors(gate, verdicts[gate])
        return verdicts, codes

    def _judge_by_rules(self, agent: Agent, packages: Sequence[Package]) -> list[Any]:
        return judge_packages(agent, packages, self.strategy)

    def _market_for(self, code: str) -> Market:
        """Returns the shared market for a stock in the universe, and for any other one that studies it alone."""
        if code not in self.market.stocks["code"]:
            raise data_unavailable("problem.no_stock_bar", name=self.market.names[code], code=code, date=str(self.date))
        if code in self.market.subjects["code"]:
            return self.market
        return self._single_stock_markets.setdefault(code, replace(self.market, chosen=(code,)))


class Judgement(Struct, frozen=True):
    """What `bokgi judge` shows: one agent's package, and its verdict on it."""

    package: Package
    verdict: Verdict
    demo: bool


def judge_alone(desk: Desk, agent: Agent, day: dt.date | None, stock: str | None, mode: str = "rules") -> Judgement:
    """Runs one agent alone, with the default strategy's thresholds. Only a stock gate takes a stock."""
    is_stock_gate = agent in STOCK_GATES
    if is_stock_gate and stock is None:
        raise BadInput("error.judge_needs_code", agent=agent)
    inspection = Inspection(desk, day)
    if is_stock_gate and agent not in inspection.strategy.stock_gates:
        raise BadInput("error.judge_gate_not_applied", agent=agent, strategy=inspection.strategy_name)
    code = inspection.code_of(stock) if is_stock_gate and stock is not None else None
    package = inspection.package(agent, code)
    return Judgement(package, inspection.verdict(agent, package, mode), inspection.demo)
