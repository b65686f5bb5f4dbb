"""The bases of the agents that are gates: their cases, and which close calls the hybrid judge takes to a model."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from bokgi.domain.gates import Rule, passes, stock_rule
from bokgi.domain.packages import flatten
from bokgi.domain.strategy import Strategy
from bokgi.judge.base import NO_DATA, Assignment, DiscoveryAgent, P, V, new_case, new_sheet, with_advice
from bokgi.judge.rulings import Figures, Ruling, apply_rule
from bokgi.lib.llm.agent import Answers
from bokgi_contracts.core.common import Check, Gate, Package, Reason, StockPackage, StockVerdict
from bokgi_contracts.core.phrases import Phrase

if TYPE_CHECKING:
    from bokgi.lib.llm.answers import Answer
    from bokgi.lib.llm.cases import Case
    from bokgi.lib.llm.sheet import Sheet

StockP = TypeVar("StockP", bound=StockPackage)
StockV = TypeVar("StockV", bound=StockVerdict)
NEAR_MISSES = 8
# What a figure needs beyond its threshold to meet a strict comparison.
JUST_PAST = {">": 1e-9, "<": -1e-9}


class GateAgent(DiscoveryAgent[P, V]):
    """A gate. Each package, which has `blocks` and `data_quality`, is one case."""

    @property
    @abstractmethod
    def name(self) -> Gate: ...

    @abstractmethod
    def close_calls(self, ruled: Sequence[V], strategy: Strategy) -> set[str]:
        """Returns the ids of the cases that the hybrid judge takes to a model."""

    @abstractmethod
    def rule(self, strategy: Strategy) -> Rule:
        """Returns the rule that the strategy gives this gate."""

    def add_facts(self, sheet: "Sheet", package: P) -> dict[str, object]:
        """Adds the package's figures that the gate's section of the glossary names. Returns more for the setting."""
        sheet.add(self.name, flatten(asdict(package)["blocks"]))
        return {}

    def cases(self, given: Assignment[P], ruled: list[V]) -> "list[Case]":
        pairs = list(zip(given.packages, ruled, strict=True))
        if given.mode == "hybrid":
            close = self.close_calls(ruled, given.strategy)
            pairs = [(package, verdict) for package, verdict in pairs if _case_id(package) in close]
        rule = self.rule(given.strategy)
        return [self._case(package, verdict, rule) for package, verdict in pairs]

    def apply_to(self, package: P, ruled: V, answers: Answers, strategy: Strategy) -> V:
        outcome = answers.get(_case_id(package))
        if outcome is None or isinstance(outcome, Reason):
            return replace(ruled, model_failure=outcome)
        return with_advice(ruled, outcome)

    def _case(self, package: P, ruled: V, rule: Rule) -> "Case":
        """Returns the package as a case, with the rule's routes and the signals that fired, but not the verdict."""
        sheet = new_sheet()
        if isinstance(package, StockPackage):
            sheet = sheet.stock(package.name)
        setting = {
            "date": package.date,
            **self.add_facts(sheet, package),
            "routes": [_route(name, [ruled.checks[at] for at in places]) for name, places in rule.routes.items()],
            "signals": sheet.points(_signals(ruled.reasons)),
        }

        def objections(answer: "Answer") -> Iterator[str]:
            # A stock with no half-hour bars passes D5, so neither side of this is the model's to choose.
            if ruled.verdict in NO_DATA and answer.verdict != ruled.verdict:
                yield f"the figures that this question needs are missing, so the verdict must be {ruled.verdict}"
            elif ruled.verdict not in NO_DATA and answer.verdict in NO_DATA:
                yield f"the figures that this question needs are there, so the verdict cannot be {answer.verdict}"

        return new_case(
            _case_id(package), sheet, setting, objections, needs_evidence=lambda answer: answer.verdict not in NO_DATA
        )


def _route(name: str, checks: Sequence[Check]) -> dict[str, object]:
    """Returns one way through a gate as a model sees it. Whether it is open is null while a figure is missing."""
    passed = {check.passed for check in checks}
    is_open = next((outcome for outcome in (False, None) if outcome in passed), True)
    wants = {f"{check.name} {check.comparison} {_short(check.threshold)}": check.passed for check in checks}
    return {"route": name, "checks": wants, "open": is_open}


def _short(threshold: float | None) -> str:
    return "?" if threshold is None else f"{threshold:g}"


def _signals(reasons: Sequence[Reason]) -> Iterator[Phrase]:
    """Yields each signal among the reasons, together with its measured record, which follows it."""
    for reason, following in zip_longest(reasons, reasons[1:]):
        if reason.key.startswith("signal."):
            has_record = following and following.key.startswith("measured.")
            yield Phrase((reason, following) if has_record else (reason,))


def _case_id(package: Package) -> str:
    """Returns the stock's code, or the date for a package about the whole market."""
    return package.code if isinstance(package, StockPackage) else str(package.date)


class _NearMiss(NamedTuple):
    """A stock that failed one check narrowly, and its figures had it just met that check."""

    shortfall: float
    code: str
    figures: Figures


class StockGate(GateAgent[StockP, StockV]):
    """A gate that judges one stock at a time, by the rule that the strategy gives it."""

    margins: ClassVar[Mapping[str, float]] = {}
    """By a check's name: how far short of its threshold a figure may fall, in its own unit, and be a close call."""

    @abstractmethod
    def verdict(self, package: StockP, figures: Figures, ruling: Ruling, strategy: Strategy) -> StockV:
        """Returns the whole verdict on one stock: the rule's ruling, with a confidence and reasons."""

    def rule(self, strategy: Strategy) -> Rule:
        return stock_rule(self.name, strategy)

    def figures(self, package: StockP) -> Figures:
        """Returns the package's figures by name. They must include every figure that the rule reads."""
        return flatten(asdict(package)["blocks"])

    def unchecked_figures(self, verdict: StockV) -> Figures:
        """Returns the figures that the rule reads and the verdict's checks do not hold, for a stock with data."""
        return {}

    def by_rules(self, given: Assignment[StockP]) -> list[StockV]:
        figures = [self.figures(package) for package in given.packages]
        rulings = apply_rule(self.rule(given.strategy), figures)
        return [
            self.verdict(package, row, ruling, given.strategy)
            for package, row, ruling in zip(given.packages, figures, rulings, strict=True)
        ]

    def close_calls(self, ruled: Sequence[StockV], strategy: Strategy) -> set[str]:
        """Returns the codes of the stocks that passed with LOW confidence, and of those that nearly passed.

        On a clear pass or failure, a model would only restate the rule. A stock without data is neither.
        """
        with_data = [verdict for verdict in ruled if verdict.verdict not in NO_DATA]
        dropped = [verdict for verdict in with_data if not passes(self.name, verdict.verdict, verdict.confidence)]
        doubted = {verdict.code for verdict in with_data if verdict.confidence == "LOW" and verdict not in dropped}
        return doubted | self._nearest_misses(dropped, strategy)

    def _nearest_misses(self, dropped: Sequence[StockV], strategy: Strategy) -> set[str]:
        """Returns the few stocks that came nearest, of those that one figure within its margin kept from passing."""
        misses = [miss for verdict in dropped for miss in self._near_misses(verdict)]
        if not misses:
            return set()
        rulings = apply_rule(self.rule(strategy), [miss.figures for miss in misses])
        nearest = sorted(
            (miss.shortfall, miss.code)
            for miss, ruling in zip(misses, rulings, strict=True)
            if ruling.verdict == "POSITIVE"
        )
        codes = list(dict.fromkeys(code for _, code in nearest))
        return set(codes[:NEAR_MISSES])

    def _near_misses(self, verdict: StockV) -> Iterator[_NearMiss]:
        """Yields one near miss for each check that the stock failed by no more than its margin."""
        for check in verdict.checks:
            if check.passed or check.value is None or check.threshold is None or check.name not in self.margins:
                continue
            shortfall = abs(check.value - check.threshold) / self.margins[check.name]
            if shortfall <= 1:
                figures = self.unchecked_figures(verdict) | {other.name: other.value for other in verdict.checks}
                figures[check.name] = check.threshold + JUST_PAST.get(check.comparison, 0)
                yield _NearMiss(shortfall, verdict.code, figures)
