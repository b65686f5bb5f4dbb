"""The derived tables that strategies are tested on, and what each depends on."""

from functools import partial

import polars as pl

from bokgi.domain.calendar import Calendar
from bokgi.domain.formulas.fields import FIELDS, Source
from bokgi.domain.formulas.tree import Formula, lookback_of
from bokgi.domain.portfolio import decision_days
from bokgi.domain.strategy import AverageGate, Portfolio, Strategy, Universe
from bokgi.lab.derived.store import Item
from bokgi.lab.derived.tables import Table
from bokgi.lib.market.features import Market
from bokgi.lib.market.portfolios import candidate_rows

DISCOVERY_TABLES = ("themes", "financials", "intraday")
TABLES_OF: dict[Source, tuple[str, ...]] = {
    "bars": (),
    "index": (),
    "groups": ("themes",),
    "ratios": ("valuations", "financials"),
    "results": ("financials",),
    "dividends": ("dividends",),
    "net_buying": ("stock_flows",),
    "discovery": DISCOVERY_TABLES,
}
MACRO = Table(Item("macro", ("macro", "us_bars")), lambda market: market.macro)


def members_of(universe: Universe) -> Table:
    """Returns the table of the universe's (date, stock) rows."""
    item = Item("members", _tables_read_by(universe.formulas), repr(universe))
    if not universe.most_traded:
        warm_up = lookback_of(universe.formulas).bars
        return Table(item, lambda market: market.formula_values(universe, {}).select("date", "stock"), warm_up=warm_up)
    return Table(item, lambda market: market.subjects.filter(market.inside(universe)).select("date", "stock"), universe)


def figures_of(strategy: Strategy) -> Table:
    """Returns the table of what the strategy's gates and score read. Other thresholds or weights share it."""
    gate = strategy.gates.D2
    averages = (gate.average_bars, gate.trend_bars) if isinstance(gate, AverageGate) else None
    score = strategy.score
    terms = (strategy.universe, strategy.stock_gates, averages, sorted(score.terms), score.formula, score.given)
    tables = (*DISCOVERY_TABLES, *_tables_read_by(strategy.formulas))
    return Table(Item("figures", tables, repr(terms)), lambda market: market.figures(strategy), strategy.universe)


def candidates_of(portfolio: Portfolio, calendar: Calendar) -> Table:
    """Returns the table of the stocks that the portfolio chooses among on its decision days."""
    due_among = partial(decision_days, construction=portfolio.portfolio, calendar=calendar)

    def compute(market: Market) -> pl.DataFrame:
        return candidate_rows(due_among(calendar.sessions(market.first, market.last)), portfolio, market)

    item = Item("candidates", _tables_read_by(portfolio.formulas), portfolio.digest)
    return Table(item, compute, days_among=due_among, warm_up=lookback_of(portfolio.formulas).bars)


def _tables_read_by(formulas: list[Formula]) -> tuple[str, ...]:
    sources = {FIELDS[name].source for formula in formulas for name in formula.fields()}
    return tuple(sorted({table for source in sources for table in TABLES_OF[source]}))
