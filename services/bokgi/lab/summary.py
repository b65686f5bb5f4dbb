"""An account and its trades into the figures of a result."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import polars as pl

from bokgi.domain.estimates import deflated_sharpe, drawdowns, rounded, sharpe
from bokgi.domain.returns import annual_rate, years_between
from bokgi.domain.strategy import Universe
from bokgi.lab.account import SimulatedAccount
from bokgi.lab.history import History
from bokgi.lab.outcomes import Outcomes
from bokgi.lab.results import EquityPoint, Metrics, Slice, Trade, TradeMeans
from bokgi_contracts.core.evidence import Lead


def _rounded_or_none(value: float | None) -> float | None:
    """Returns the value rounded for publishing, or None if it is missing or NaN."""
    return None if value is None or np.isnan(value) else rounded(value)


def _int_if_whole(amount: float) -> float:
    """Returns an integer for whole won or whole shares, so that it prints as one, and else rounds."""
    return int(amount) if amount == int(amount) else round(amount, 6)


def trades_of(account: SimulatedAccount, outcomes: Outcomes, history: History) -> tuple[Trade, ...]:
    """Returns a row for each of the account's lots, with its return and its benchmarks'."""
    trades = []
    for lot, net, kospi, universe in zip(account.lots, outcomes.net, outcomes.kospi, outcomes.universe, strict=True):
        order = lot.intent.order
        trip = lot.course.trip
        trade = Trade(
            signal_date=history.sessions[lot.intent.signal],
            code=order.code,
            name=history.market.names[order.code],
            status="open" if lot.proceeds is None else "closed",
            entry_date=order.entry_date,
            entry_price=_int_if_whole(trip.entry_price),
            shares=_int_if_whole(float(lot.shares)),
            exit_date=trip.exit_date,
            exit_price=None if trip.exit_price is None else _int_if_whole(trip.exit_price),
            exit_reason=None if lot.proceeds is None else trip.outcome,
            split_ratio=rounded(trip.split_ratio),
            cost=_int_if_whole(float(lot.cost)),
            proceeds=None if lot.proceeds is None else _int_if_whole(float(lot.proceeds)),
            net_return=_rounded_or_none(net),
            kospi_return=_rounded_or_none(kospi),
            universe_return=_rounded_or_none(universe),
        )
        trades.append(trade)
    return tuple(trades)


def equity_points(account: SimulatedAccount, history: History, universe: Universe) -> tuple[EquityPoint, ...]:
    """Returns the account's value at each close, beside the same capital in KOSPI and in the universe."""
    curves = (history.kospi_close[account.first :], history.universe_curve(universe)[account.first :])
    in_kospi, in_universe = (
        np.round(curve / curve[0] * account.equity[0]).astype(np.int64).tolist() for curve in curves
    )
    values = map(_int_if_whole, account.equity.tolist())
    return tuple(map(EquityPoint, history.sessions[account.first :], values, in_kospi, in_universe))


def metrics_of(
    account: SimulatedAccount,
    points: Sequence[EquityPoint],
    means: TradeMeans,
    days: Mapping[str, int],
    tried: Sequence[float | None],
    lead: Lead,
) -> Metrics:
    """Returns a backtest's headline figures.

    `days` counts the sessions by status, and `tried` has the Sharpe ratio of each variant ever tried.
    """
    equity = account.equity
    start = points[0].value
    end = points[-1]
    years = years_between(points[0].date, end.date)
    bought = sum(float(lot.cost) / equity[lot.intent.signal - account.first] for lot in account.lots)
    return Metrics(
        total_return=end.value / start - 1,
        annual_return=annual_rate(end.value / start - 1, points[0].date, end.date),
        kospi_return=rounded(end.kospi / start - 1),
        universe_return=rounded(end.universe / start - 1),
        sharpe=_rounded_or_none(sharpe(equity)),
        information_ratio=lead.information_ratio,
        deflated_sharpe=_rounded_or_none(deflated_sharpe(equity, tried)),
        variants_tried=len(tried),
        max_drawdown=rounded(drawdowns(equity).min()),
        turnover=rounded(bought / years),
        hit_rate=means.hit_rate.mean,
        mean_excess_vs_kospi=means.excess_vs_kospi.mean,
        mean_excess_vs_universe=means.excess_vs_universe.mean,
        abstained=rounded(1 - days.get("SELECTED", 0) / sum(days.values())),
        closed_trades=means.hit_rate.n,
        open_trades=len(account.lots) - means.hit_rate.n,
        final_equity=end.value,
    )


def by_year(outcomes: Outcomes, points: Sequence[EquityPoint], history: History) -> tuple[Slice, ...]:
    """Returns each calendar year's account return, and the means of the trades signalled in it."""
    signalled = np.array([day.year for day in history.sessions])[outcomes.signal]
    slices = []
    before = points[0]
    for year, group in groupby(points, lambda point: point.date.year):
        inside = list(group)
        slices.append(
            Slice(
                name=str(year),
                sessions=len(inside),
                total_return=rounded(inside[-1].value / before.value - 1),
                kospi_return=rounded(inside[-1].kospi / before.kospi - 1),
                **outcomes.means(signalled == year),
            )
        )
        before = inside[-1]
    return tuple(slices)


def by_regime(outcomes: Outcomes, days: pl.DataFrame, history: History) -> tuple[Slice, ...]:
    """Returns the means of the trades signalled in each macro regime."""
    numbered = days.join(history.session_table, on="date").with_columns(pl.col("regime").fill_null("UNKNOWN"))
    regimes = numbered.group_by("regime").agg("session").sort("regime")
    return tuple(
        Slice(name=regime, sessions=len(sessions), **outcomes.means(np.isin(outcomes.signal, sessions)))
        for regime, sessions in regimes.iter_rows()
    )
