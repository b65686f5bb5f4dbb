"""The one group that a stock counts in, for exposure and for comparison: the one that it really moves with.

A listing's industry puts banks with holding companies, and a vendor's themes name every sideline. So each of a
stock's themes, and its industry, is tried: the best is the one whose other members' daily returns, net of the
average stock's, are most correlated with its own. A stock that closely follows one of the largest takes that
one's group, so that two names for the same trade count once.
"""

import numpy as np
import polars as pl
from polars import col

from bokgi.domain.estimates import Floats
from bokgi.domain.features.themes import INDUSTRIES, MIN_MEMBERS

FEWEST_SESSIONS = 40
# In percent. One limit-up day must not decide a correlation.
LARGEST_MOVE_PCT = 10
# Half a year of noise gives a stock's best theme about 0.2.
LEAST_FIT = 0.3
LEADERS = 100
FOLLOWING_FIT = 0.7
TWIN_FIT = 0.9
# A theme must clearly beat the industry, unless that is one of "other ...".
INDUSTRY_HEAD_START = 0.1
CATCH_ALL = "기타"
# Lists that go by a policy, an index or a listing date, and say nothing of a business.
NO_BUSINESS = "밸류업|신규상장|기업인수목적"


def peer_groups(members: pl.DataFrame, bars: pl.DataFrame) -> dict[str, str]:
    """Returns the group of each stock that moves with one.

    `members` is a `membership` of one snapshot and the industries. `bars` has (date, code, change_pct, market_cap).
    """
    comparable = members.filter(pl.len().over("theme_id") >= MIN_MEMBERS)
    latest = bars.filter(col("date") == col("date").max()).join(comparable, on="code", how="semi")
    stocks = latest.sort(-col("market_cap"), "code").select("code", "market_cap").with_row_index("row")
    if stocks.height < MIN_MEMBERS or bars["date"].n_unique() < FEWEST_SESSIONS:
        return {}
    moves = _own_moves(bars, stocks)
    groups = _best_groups(members, stocks, moves)
    for follower, leader in _followers(moves):
        if leader in groups:
            groups[follower] = groups[leader]
    codes = stocks["code"].to_list()
    return {codes[row]: name for row, name in groups.items()}


def listed_groups(members: pl.DataFrame) -> dict[str, str]:
    """Returns each stock's industry or, without one, its primary theme: its group where prices show none."""
    is_industry = col("as_of") == INDUSTRIES
    return dict(members.filter(is_industry | col("primary")).sort(is_industry).select("code", "theme").iter_rows())


def _own_moves(bars: pl.DataFrame, stocks: pl.DataFrame) -> Floats:
    """Returns a row of daily returns for each stock, less the part that the average stock's explains.

    The row of a stock with too few bars is flat, so that it fits no group.
    """
    cells = bars.join(stocks.select("code", "row"), on="code")
    rows = cells["row"].to_numpy()
    sessions = bars["date"].unique().sort().to_physical().to_numpy()
    moves = np.zeros((stocks.height, len(sessions)))
    moves[rows, sessions.searchsorted(cells["date"].to_physical().to_numpy())] = cells["change_pct"].to_numpy()
    moves[np.bincount(rows, minlength=stocks.height) < FEWEST_SESSIONS] = 0
    moves = moves.clip(-LARGEST_MOVE_PCT, LARGEST_MOVE_PCT)
    moves -= moves.mean(axis=1, keepdims=True)
    market = _unit_rows(moves.mean(axis=0, keepdims=True))
    return moves - (moves @ market.T) * market


def _unit_rows(rows: Floats) -> Floats:
    """Scales each row to a length of 1, so that the product of two is their correlation. A flat row stays 0."""
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
    return scaled


def _best_groups(members: pl.DataFrame, stocks: pl.DataFrame, moves: Floats) -> dict[int, str]:
    """Returns, by row of `moves`, the stock's own group that fits it best, if any fits."""
    groups = (
        members.join(stocks, on="code")
        .filter(~col("theme").str.contains(NO_BUSINESS))
        .group_by("theme")
        .agg(col("row").unique().sort(), is_industry=(col("as_of") == INDUSTRIES).any())
        .filter(col("row").list.len() >= MIN_MEMBERS)
        .with_columns(is_specific=col("is_industry") & ~col("theme").str.starts_with(CATCH_ALL))
        .sort("theme")
    )
    sizes = np.sqrt(stocks["market_cap"].to_numpy())[:, None]
    unit = _unit_rows(moves)
    best: dict[int, tuple[float, str]] = {}
    indices = []
    for name, rows, _, is_specific in groups.iter_rows():
        # Equal weights alone would let small members name a giant, and weights by size any list with a giant in it.
        weighted = moves[rows] * (sizes[rows] / sizes[rows].mean() + 1)
        indices.append(weighted.sum(axis=0))
        fits = (unit[rows] * _unit_rows(indices[-1] - weighted)).sum(axis=1)
        if is_specific:
            fits += INDUSTRY_HEAD_START
        for row, fit in zip(rows, fits.tolist(), strict=True):
            if fit > best.get(row, (LEAST_FIT,))[0]:
                best[row] = (fit, name)
    twins = _twin_industries(groups, np.array(indices)) if indices else {}
    return {row: twins.get(name, name) for row, (_, name) in best.items()}


def _twin_industries(groups: pl.DataFrame, indices: Floats) -> dict[str, str]:
    """Returns, by theme, the industry that is the same trade under another name. `indices` has each group's returns."""
    unit = _unit_rows(indices)
    is_industry = groups["is_industry"].to_numpy()
    fits = unit @ unit.T * np.outer(~is_industry, groups["is_specific"].to_numpy())
    names = groups["theme"].to_list()
    return {names[row]: names[fits[row].argmax()] for row in np.flatnonzero(fits.max(axis=1) >= TWIN_FIT)}


def _followers(moves: Floats) -> list[tuple[int, int]]:
    """Returns (follower, leader) rows, largest first: each stock with the larger one that it follows most closely."""
    unit = _unit_rows(moves)
    fits = np.tril(unit @ unit[:LEADERS].T, -1)
    return [(int(stock), int(fits[stock].argmax())) for stock in np.flatnonzero(fits.max(axis=1) >= FOLLOWING_FIT)]
