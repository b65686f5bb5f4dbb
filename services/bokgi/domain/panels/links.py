"""Which Korean themes have followed which US sectors, measured afresh each time from the sessions before.

Some 4,000 pairs are tried, so a plain correlation finds links everywhere. A link must pass three checks:

- Extreme days are clipped, and the standard error grows with the days on which both sides moved a lot.
- Both sides are net of the US market's night, Korea's average stock, and large stocks against the average. Otherwise
  every theme of large or volatile stocks follows every volatile sector.
- It is found in the first two thirds of the sessions, and must show again in the last third.
"""

import datetime as dt
from dataclasses import dataclass
from itertools import islice
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from bokgi.domain.panels.america import MARKET, UsPanel
from bokgi.domain.panels.korea import KoreanPanel
from bokgi.domain.panels.series import FEWEST_FOR_LINK, Floats, correlate, forecast, mean
from bokgi.domain.us_market import SECTOR_MEMBERS
from bokgi_contracts.brief.facts import Link

# The chance that any of all the pairs passes both windows by luck, and that one pair passes the later window so.
CHANCE_OF_ANY = 0.05
CHANCE_LATER = 0.05
FINDING_SHARE = 2 / 3
# In mean absolute moves, which for a normal series is 2.4 standard deviations.
CLIP = 3
THEMES_A_SECTOR = 2
INDEX_DRIVERS = ("SPY", "QQQ", "EWY")


@dataclass(frozen=True)
class Follower:
    """A Korean theme that has followed a US sector. `slope` is its excess return for each unit of the sector's.

    `market_slope` is the sector's own excess for each unit of the US market's return.
    """

    theme: str
    link: Link
    slope: float
    market_slope: float = 0.0

    def expected(self, excess: float, market: float) -> float:
        """Returns the theme's excess that a night implies, without the part of the sector's that its beta explains."""
        return round(self.slope * (excess - self.market_slope * market), 6)


def find_followers(korea: KoreanPanel, us: UsPanel, sector: str, before_row: int) -> dict[str, Follower]:
    """Returns the themes that have clearly followed a US sector, by name, the closest first.

    It sets a theme's excess in each session before `before_row` against the sector's excess in the night before it.
    """
    sessions = korea.sessions[:before_row]
    market = us.nights(MARKET, sessions)
    nights = us.nights(sector, sessions) - market
    factors = np.column_stack([market, korea.average[:before_row], korea.size_premium[:before_row]])
    rows = np.flatnonzero(np.isfinite(nights) & np.isfinite(factors).all(1))
    if len(rows) < FEWEST_FOR_LINK or not korea.themes:
        return {}
    moves = np.column_stack([nights, korea.theme_excess[:before_row]])
    earlier, later = (_net_of(moves[part], factors[part]) for part in np.split(rows, [int(len(rows) * FINDING_SHARE)]))
    chance_earlier = CHANCE_OF_ANY / CHANCE_LATER / (len(SECTOR_MEMBERS) * len(korea.themes))
    both = np.vstack([earlier, later])
    correlations, slopes, counts = correlate(both[:, 0], both[:, 1:])
    clear = (counts >= FEWEST_FOR_LINK) & _follows(earlier, chance_earlier) & _follows(later, CHANCE_LATER)
    market_slope = float(correlate(market, nights[:, None])[1][0])
    places = {theme: korea.themes.index(theme) for theme in korea.ranked(np.where(clear, correlations, np.nan))}
    return {
        theme: Follower(
            theme=theme,
            link=Link(correlation=round(float(correlations[at]), 2), n=int(counts[at])),
            slope=float(slopes[at]),
            market_slope=market_slope,
        )
        for theme, at in places.items()
    }


def _net_of(moves: Floats, factors: Floats) -> Floats:
    """Returns each column of `moves` less what the factors explain of it, with extreme days clipped.

    The fit is made on clipped moves too, or one wild day would leak into every other.
    """
    terms = np.column_stack([np.ones(len(factors)), factors])
    weights = np.linalg.pinv(terms) @ np.nan_to_num(_clipped(moves))
    weights += np.linalg.pinv(terms) @ np.nan_to_num(_clipped(moves - terms @ weights))
    return _clipped(moves - terms @ weights)


def _clipped(moves: Floats) -> Floats:
    """Returns the columns with their extreme days cut back."""
    limit = CLIP * mean(np.abs(moves), 0)
    clipped: Floats = np.clip(moves, -limit, limit)
    return clipped


def _follows(moves: Floats, chance: float) -> NDArray[np.bool_]:
    """Returns whether each later column goes with the first more closely than luck would have it with this chance."""
    products = np.nan_to_num(moves[:, :1] * moves[:, 1:])
    standard_error = np.sqrt((products**2).sum(0))
    follows: NDArray[np.bool_] = products.sum(0) > NormalDist().inv_cdf(1 - chance) * standard_error
    return follows


def closest_followers(korea: KoreanPanel, links: dict[str, Follower]) -> list[Follower]:
    """Returns the few closest followers, without any that is largely another of them."""
    return [links[theme] for theme in islice(korea.distinct(links), THEMES_A_SECTOR)]


def index_outlook(korea: KoreanPanel, us: UsPanel, index: str, day: dt.date) -> tuple[float, Link] | None:
    """Returns the index's return on `day` as the US night predicts it, with the fit; None if nothing can be said.

    The Korea fund's night includes Korea's own last session, which is why that session is a term too.
    """
    known = [session for session in korea.sessions if session < day]
    moves = korea.index_returns(index)[: len(known)]
    nights = np.column_stack([us.nights(symbol, [*known, day]) for symbol in INDEX_DRIVERS])
    if not np.isfinite(nights[-1]).any():
        return None
    terms = np.column_stack([nights, np.concatenate([[np.nan], moves])])
    return forecast(terms[:-1], moves, terms[-1])
