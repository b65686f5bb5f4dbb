"""What luck alone makes of a strategy's universe, construction and costs.

A placebo puts random scores in place of the strategy's. They change as slowly as its own do: scores that were drawn
afresh each time would trade more and spread their bets wider, and so be too easy to beat.
"""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal

import numpy as np
import polars as pl
from polars import col

from bokgi.domain.estimates import Floats, rounded
from bokgi.domain.fills import FillRules
from bokgi.domain.formulas.functions import percentile
from bokgi.domain.portfolio import Candidate, is_anchor, ranked
from bokgi.domain.selection import Selection, scored_survivors
from bokgi.domain.strategy import Portfolio, Strategy
from bokgi.lab.account import Opening, SimulatedAccount, intents_of, simulate_account
from bokgi.lab.history import History
from bokgi.lab.rebalancing import Decisions, Holdings, Rebalancer
from bokgi.lab.results import Placebos

SEED = 20_260_101
MOST_PLACEBOS = 1_000
PORTFOLIO_PLACEBOS = 100
# Each of these is thousands of trades.
PICKS_PLACEBOS = 20


def placebos_of_picks(
    strategy: Strategy, selection: Selection, own: SimulatedAccount, history: History, rules: FillRules, count: int
) -> Placebos | None:
    """Returns where the account stands among those that pick at random from the stocks that passed its gates."""
    pool = scored_survivors(selection.judged, strategy).select("date", "code", score="final_score")
    opening = Opening.with_cash(int(own.equity[0]), own.first)

    def final_equity(scores: Floats) -> float:
        drawn = pool.with_columns(score=scores).sort("date", -col("score"))
        picks = drawn.filter(pl.int_range(pl.len()).over("date") < strategy.trade.picks)
        intents = intents_of(picks, strategy, history)
        return float(simulate_account(intents, history, rules, opening).equity[-1])

    return _compare(own, pool, final_equity, count)


def placebos_of_portfolio(
    portfolio: Portfolio, decisions: Decisions, own: SimulatedAccount, history: History, rules: FillRules, count: int
) -> Placebos | None:
    """Returns where the account stands among the same portfolio on random scores."""
    rows = ((session, item.code, item.score) for session, items in decisions.items() for item in items)
    schema = {"date": pl.Int64, "code": pl.String, "score": pl.Float64}
    pool = pl.DataFrame(list(rows), schema, orient="row").drop_nulls()

    construction = portfolio.portfolio
    anchors = {
        session: [item for item in items if is_anchor(item, construction)] for session, items in decisions.items()
    }
    contenders = {session: ranked(items, construction) for session, items in decisions.items()}
    row_of = {key: row for row, key in enumerate(pool.select("date", "code").iter_rows())}
    rows_of = {session: [row_of[session, item.code] for item in items] for session, items in contenders.items()}

    def shortlist(session: int, scores: Floats) -> list[Candidate]:
        """Returns the anchors and the best stocks by these scores. No other could be chosen."""
        drawn = scores[rows_of[session]]
        best = np.argsort(-drawn)[: construction.keep_within or construction.hold]
        chosen = zip((contenders[session][place] for place in best.tolist()), drawn[best].tolist(), strict=True)
        return [*anchors[session], *(Candidate(item.code, item.close, score, *item[3:]) for item, score in chosen)]

    def final_equity(scores: Floats) -> float:
        placebo = {
            session: shortlist(session, scores) if contenders[session] else items
            for session, items in decisions.items()
        }
        holdings = Holdings(cash=Decimal(int(own.equity[0])))
        return Rebalancer(portfolio, history, rules, holdings).final_equity(placebo)

    return _compare(own, pool, final_equity, count)


def _compare(
    own: SimulatedAccount, pool: pl.DataFrame, final_equity: Callable[[Floats], float], count: int
) -> Placebos | None:
    """Runs the placebos, each with a random score for each (date, code, score) row of the pool."""
    if not count or pool.is_empty():
        return None
    ends = np.array([final_equity(scores) for scores in _random_scores(pool, count)])
    low, median, high = np.quantile(ends / own.equity[0] - 1, [0.05, 0.5, 0.95])
    beaten = int((ends < own.equity[-1]).sum())
    return Placebos(count=count, beaten=beaten, low=rounded(low), median=rounded(median), high=rounded(high))


def _random_scores(pool: pl.DataFrame, count: int) -> Iterator[Floats]:
    """Yields so many draws of a score for each row of the pool, each as persistent as the pool's own."""
    places = pool.with_columns(step=col("date").rank("dense") - 1, column=col("code").rank("dense") - 1)
    steps = places["step"].to_numpy()
    columns = places["column"].to_numpy()
    kept = persistence(places)
    random = np.random.default_rng(SEED)
    for _ in range(count):
        scores = random.standard_normal((steps.max() + 1, columns.max() + 1))
        for step in range(1, len(scores)):
            scores[step] = kept * scores[step - 1] + math.sqrt(1 - kept**2) * scores[step]
        yield scores[steps, columns]


def persistence(places: pl.DataFrame) -> float:
    """Returns the correlation, from 0 to 1, of a stock's rank on one `step` with its rank on the next."""
    ranks = places.select("column", "step", rank=percentile(col("score")).over("step"))
    pairs = ranks.join(ranks.with_columns(col("step") + 1), on=["column", "step"])
    correlation = pairs.select(pl.corr("rank", "rank_right")).to_series().fill_nan(None).item()
    return min(max(correlation or 0.0, 0.0), 1.0)
