"""Results as a Python session gets them: with a short repr, a report for a notebook, and their tables as frames.

Each is a subclass that adds no field, so it encodes as the plain result does, and nothing that is stored changes.
"""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from bokgi.app.frames import frame_of
from bokgi.app.portfolios import PlannedHolding, PlannedOrder, PortfolioPlan
from bokgi.lab.factor_results import FactorStudy
from bokgi.lab.results import Backtest, EquityPoint, Trade
from bokgi.lib.reports.render.document import Document
from bokgi.lib.reports.render.html import to_fragment
from bokgi_contracts.discovery.results import Result
from bokgi_contracts.plan.results import Plan
from bokgi_contracts.study.results import Research

TARGET_COLUMNS = ("code", "name", "weight", "anchor", "rank", "score", "close", "shares", "overheated")


class Displayed:
    """A result that shows its headline figures as its repr, and its report in a notebook."""

    __slots__ = ()
    demo: bool

    @classmethod
    def of(cls, result: Any, document: Document) -> Self:
        """Returns the plain result as one of this class, which shows the document."""
        names = getattr(result, "__struct_fields__", None) or vars(result)
        displayed = cls(**{name: getattr(result, name) for name in names})
        vars(displayed)["_document"] = document
        return displayed

    def _headlines(self) -> dict[str, object]:
        raise NotImplementedError

    def __repr__(self) -> str:
        headlines = self._headlines() | ({"demo": True} if self.demo else {})
        return f"<{type(self).__name__} {' '.join(f'{name}={value}' for name, value in headlines.items())}>"

    def _repr_html_(self) -> str | None:
        """Returns the report. A copy has none, as its fields may differ, and a notebook then shows the repr."""
        document = vars(self).get("_document")
        return to_fragment(document) if document else None


class DiscoveryResult(Displayed, Result, frozen=True, dict=True):
    def _headlines(self) -> dict[str, object]:
        picks = ", ".join(f"{pick.name} ({pick.code})" for pick in self.picks)
        return {"strategy": self.strategy, "date": self.date, "status": self.status, "picks": f"[{picks}]"}


class ResearchResult(Displayed, Research[str], frozen=True, dict=True):
    def _headlines(self) -> dict[str, object]:
        stock = f"{self.instrument.display_name} ({self.instrument.code})"
        return {"stock": stock, "date": self.date, "team": self.team, "rating": self.decision and self.decision.rating}


class PlanResult(Displayed, Plan, frozen=True, dict=True):
    def _headlines(self) -> dict[str, object]:
        actions = ", ".join(f"{held.name}: {held.action}" for held in self.holdings if held.action != "keep")
        return {"date": self.date, "profit": self.account and self.account.profit, "actions": f"[{actions}]"}


class BacktestResult(Displayed, Backtest, frozen=True, dict=True):
    def trades_frame(self) -> pl.DataFrame:
        return frame_of(self.trades, Trade)

    def equity_frame(self) -> pl.DataFrame:
        return frame_of(self.equity, EquityPoint)

    def _headlines(self) -> dict[str, object]:
        has_given_scores = any(bias.key == "bias.given_scores" for bias in self.biases)
        return {
            "strategy": self.strategy,
            "first": self.first,
            "last": self.last,
            "return": f"{self.metrics.total_return:+z.1%}",
            "kospi": f"{self.metrics.kospi_return:+z.1%}",
            "grade": self.grade,
            **({"look_ahead": "unchecked"} if has_given_scores else {}),
        }


class FactorResult(Displayed, FactorStudy, frozen=True, dict=True):
    def _headlines(self) -> dict[str, object]:
        span = {"first": self.first, "last": self.last}
        return {"formula": f"{self.formula!r:.60}", **span, "rank_ic": self.rank_ic.mean, "verdict": self.verdict}


@dataclass(frozen=True, repr=False)
class PortfolioResult(Displayed, PortfolioPlan):
    def targets_frame(self) -> pl.DataFrame:
        return frame_of(self.targets, PlannedHolding, TARGET_COLUMNS)

    def trades_frame(self) -> pl.DataFrame:
        return frame_of(self.trades, PlannedOrder)

    def _headlines(self) -> dict[str, object]:
        counts = {"targets": len(self.targets), "trades": len(self.trades)}
        return {"strategy": self.strategy, "date": self.date, **counts, "grade": self.grade}
