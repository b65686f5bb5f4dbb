"""Every case of a run that a model was asked about, beside what the rules said of it."""

import datetime as dt
from collections.abc import Iterator

from msgspec import Struct

from bokgi.lib.records.discoveries import verdicts_of
from bokgi.lib.store.journal.store import Journal
from bokgi_contracts.core.common import Agent, Reason, StockPackage, StockVerdict, Verdict
from bokgi_contracts.core.opinions import Opinion
from bokgi_contracts.discovery.agents.positions import D8Output
from bokgi_contracts.discovery.agents.selection import D7Output
from bokgi_contracts.discovery.agents.self_check import D9Output
from bokgi_contracts.discovery.events import PACKAGES
from bokgi_contracts.discovery.registry import AGENTS

# The block that names the stocks, in a package that is about several.
STOCK_LISTS = {"D7": "candidates", "D8": "positions", "D9": "calls"}


class AskedCase(Struct, frozen=True):
    """One case put to a model. Either `opinion` or `failure` is set.

    For D7, `verdict` and `rules` are the codes picked, parted by commas.
    """

    agent: Agent
    code: str | None
    verdict: str
    rules: str
    opinion: Opinion | None
    failure: Reason | None
    confidence: str | None = None
    rules_confidence: str | None = None
    exit_date: dt.date | None = None

    @property
    def differs(self) -> bool:
        """Whether the model's verdict is not the rules'. The order of D7's picks does not count."""
        return set(self.verdict.split(",")) != set(self.rules.split(","))

    def mentions(self, code: str) -> bool:
        """Returns whether the case is about this stock, or either side picked it."""
        return code == self.code or code in self.verdict.split(",") or code in self.rules.split(",")


def cases_asked_in(journal: Journal, run_id: str) -> list[AskedCase]:
    """Returns the cases that a model answered, or should have, in the agents' order."""
    found = (
        item
        for agent in AGENTS
        for verdict in verdicts_of(journal, run_id, agent) or ()
        for item in _cases(agent, verdict)
    )
    return [item for item in found if item.opinion or item.failure]


def _cases(agent: Agent, verdict: Verdict) -> Iterator[AskedCase]:
    """Yields each case within a verdict, asked or not: one for each of D8's positions and D9's calls, and else one."""
    if isinstance(verdict, D8Output):
        for held in verdict.positions:
            status = held.rules_status or held.status
            yield AskedCase(
                agent, held.code, held.status, status, held.opinion, held.model_failure, exit_date=held.exit_date
            )
    elif isinstance(verdict, D9Output):
        for call in verdict.calls:
            # Only a call with a cause can have been asked about.
            if call.root_cause:
                cause = call.rules_cause or call.root_cause
                yield AskedCase(agent, call.code, call.root_cause, cause, call.opinion, call.model_failure)
    elif isinstance(verdict, D7Output):
        picks = ",".join(pick.code for pick in verdict.picks)
        rules_picks = ",".join(verdict.rules.codes) if verdict.rules else picks
        yield AskedCase(agent, None, picks, rules_picks, verdict.opinion, verdict.model_failure)
    else:
        by_rules = verdict.rules or verdict
        yield AskedCase(
            agent=agent,
            code=verdict.code if isinstance(verdict, StockVerdict) else None,
            verdict=verdict.verdict,
            rules=by_rules.verdict,
            opinion=verdict.opinion,
            failure=verdict.model_failure,
            confidence=verdict.confidence,
            rules_confidence=by_rules.confidence,
        )


def stock_names_in(journal: Journal, run_id: str) -> dict[str, str]:
    """Returns the name of every stock in the run's packages, by code."""
    names: dict[str, str] = {}
    for agent, kind in PACKAGES.items():
        for package in journal.items(run_id, kind) or ():
            if isinstance(package, StockPackage):
                names[package.code] = package.name
            elif agent in STOCK_LISTS:
                stocks = getattr(package.blocks, STOCK_LISTS[agent])
                names |= {stock.code: stock.name for stock in stocks if stock.code}
    return names
