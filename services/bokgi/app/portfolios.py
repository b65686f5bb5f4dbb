"""A portfolio's targets on a day, and the trades that would take the user's account there."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal

from bokgi.app.accounts import account_on, statement_on
from bokgi.domain.errors import BadInput, data_unavailable
from bokgi.domain.money import ZERO, to_decimal
from bokgi.domain.portfolio import Holding, choose_targets, is_decision_day, orders_for, ranked
from bokgi.domain.strategy import Portfolio
from bokgi.lab.span import Span, warm_up_sessions
from bokgi.lib.advice.strategies import portfolio_equity, portfolio_holdings
from bokgi.lib.desk import Desk
from bokgi.lib.market.guards import flags_of
from bokgi.lib.market.portfolios import candidates_on
from bokgi.lib.records.account.statement import capital_of
from bokgi.lib.records.following import followed
from bokgi.lib.records.statistics import Statistics
from bokgi_contracts.account.book import REAL, Book, Side
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation
from bokgi_contracts.core.evidence import Grade, TrackRecord

DEFAULT_CAPITAL_KRW = Decimal(100_000_000)
# With more than this of its weights unbought, what is held is another portfolio.
TOO_FAR_OFF = 0.1


@dataclass(frozen=True)
class PlannedHolding:
    """One target. `shares` are what the trades leave the account with, and an anchor has no `rank`."""

    code: str
    name: str
    weight: float
    anchor: bool
    rank: int | None
    score: float | None
    close: Decimal
    shares: Decimal
    overheated: bool
    overheated_reason: Reason | None
    designations: tuple[Designation, ...] | None


@dataclass(frozen=True)
class PlannedOrder:
    code: str
    name: str
    side: Side
    shares: Decimal
    amount: Decimal


@dataclass(frozen=True)
class PortfolioPlan:
    """What a portfolio would hold if it decided at the close of `date`. Its own next decision is on `decision_date`."""

    strategy: str
    date: dt.date
    decision_date: dt.date
    demo: bool
    capital: Decimal
    grade: Grade
    record: TrackRecord | None
    caveat: dict[str, str]
    thin_fields: dict[str, float]
    unbought: float
    """The share of the capital that belongs in the targets, and that whole shares leave out."""
    too_small: bool
    targets: list[PlannedHolding]
    trades: list[PlannedOrder]


def plan_portfolio(desk: Desk, name: str, day: dt.date | None, capital: Decimal | None, book: Book) -> PortfolioPlan:
    """Returns the targets on `day`, by default the lake's latest session, for the account's won holdings then.

    The capital is by default the account's equity in won, or 100 million if it has none.
    """
    portfolio = desk.strategies.rules(name)
    if not isinstance(portfolio, Portfolio):
        raise BadInput("error.strategy_not_portfolio", name=name)
    if capital is not None and capital <= 0:
        raise BadInput("error.capital_not_positive")
    construction = portfolio.portfolio
    market = Span(desk).market_on(day, warm_up_sessions(portfolio))
    candidates = candidates_on([market.last], portfolio, market).get(market.last, [])
    thin_fields = market.thin_fields(portfolio)
    if not ranked(candidates, construction) and (candidates or thin_fields):
        raise data_unavailable("problem.no_terms", terms=", ".join(thin_fields or portfolio.score.weights))

    statement = statement_on(desk, book, day)
    held = [item for item in statement.holdings if item.currency == "KRW"]
    holdings = {item.code: Holding(item.shares, item.last_price or ZERO) for item in held}
    following = followed(desk).get("portfolio")
    # A followed portfolio leaves the user's other holdings alone.
    if following and following.strategy == name and book == REAL:
        holdings = portfolio_holdings(statement)
        capital = capital or portfolio_equity(account_on(desk, book, day)[0], statement, following.capital)
    names = market.names | {item.code: item.name for item in held}
    capital = capital or max(capital_of(statement.purses[0]), ZERO) or DEFAULT_CAPITAL_KRW
    targets = choose_targets(candidates, holdings, construction)
    sales, purchases = orders_for(targets, holdings, capital)
    flags = flags_of(market.snapshot, market.last, [candidate.code for candidate, _, _ in targets])
    planned = []
    for candidate, weight, rank in targets:
        close = to_decimal(candidate.close)
        code = candidate.code
        held_shares, price = holdings.get(code, (ZERO, close))
        shares = held_shares - sales.get(code, ZERO) + purchases.get(code, ZERO) // price
        planned.append(
            PlannedHolding(
                code,
                names[code],
                round(weight, 6),
                rank is None,
                rank,
                candidate.score,
                close,
                shares,
                **flags[code].flags(),
            )
        )

    prices = {item.code: item.close for item in planned} | {code: item.price for code, item in holdings.items()}
    sides: dict[Side, dict[str, Decimal]] = {
        "sell": sales,
        "buy": {code: amount // prices[code] for code, amount in purchases.items()},
    }
    unbought = sum(max(item.weight - float(item.shares * item.close / capital), 0) for item in planned)
    record = Statistics.latest(desk.journal, market.last).records(name, portfolio)[0]
    decision_date = market.last
    while not is_decision_day(decision_date, construction, market.calendar):
        decision_date = market.calendar.shift(decision_date, 1)
    return PortfolioPlan(
        strategy=name,
        date=market.last,
        decision_date=decision_date,
        demo=market.snapshot.manifest.demo,
        capital=capital,
        grade=record.grade if record else "unmeasured",
        record=record,
        caveat=portfolio.caveat.by_language(),
        thin_fields=thin_fields,
        unbought=round(unbought, 4),
        too_small=unbought > TOO_FAR_OFF,
        targets=planned,
        trades=[
            PlannedOrder(code, names[code], side, shares, round(shares * prices[code], 0))
            for side, orders in sides.items()
            for code, shares in orders.items()
        ],
    )
