"""The prices and sizes that a decision may speak of, and the conditions under which there can be none."""

import math
from collections.abc import Iterator

from polars import col

from bokgi.domain.features.prices import STRENGTH_BARS, YEAR_BARS, suspect_returns
from bokgi.domain.market_rules import tick_size
from bokgi.lib.analysis.dossier import Dossier
from bokgi_contracts.core.common import Reason
from bokgi_contracts.study.results import Levels

STOP_ATRS = 2
# Where there are only closes: a day's range is about this many deviations of its return.
RANGE_PER_DEVIATION = 1.5
RISK_BUDGET = 0.01
LARGEST_POSITION = 0.1
FEWEST_BARS = 21
# A day's mean traded value. Below the first a position is hard to leave; below the second, to take at all.
THIN_TRADING = {"KRW": 1e9, "USD": 2e6}
NO_TRADING = {"KRW": 5e7, "USD": 1e5}
# No US limit exists, but a halving or a doubling in a day is more often an unadjusted split than a move.
US_SUSPECT_RETURNS = (-0.48, 0.95)


def obstacles(dossier: Dossier) -> Iterator[Reason]:
    """Yields the reasons that the stock cannot be traded or its prices trusted. No analyst or model outweighs one."""
    listing = dossier.listing
    if listing.delisting_date and listing.delisting_date <= dossier.date:
        yield Reason("obstacle.delisted", {"date": str(listing.delisting_date)})
        return
    if dossier.bars.is_empty():
        yield Reason(
            "obstacle.no_fund_prices" if dossier.is_fund and dossier.korean else "obstacle.no_prices",
            {"code": listing.code},
        )
        return
    last = dossier.last
    if last["date"] < dossier.date:
        yield Reason("obstacle.no_price", {"date": str(last["date"])})
    elif last["halted"]:
        yield Reason("obstacle.halted")
    elif dossier.bars.height < FEWEST_BARS:
        yield Reason("obstacle.too_new", {"bars": dossier.bars.height, "needed": FEWEST_BARS})
    elif last["value_20d"] is not None and last["value_20d"] < NO_TRADING[listing.currency]:
        yield Reason("obstacle.illiquid", {"value_20d": last["value_20d"]})
    # Leveraged funds have wider limits than shares.
    limit = suspect_returns(col("date")) * (2 if dossier.is_fund else 1)
    possible = (-limit, limit) if dossier.korean else US_SUSPECT_RETURNS
    jumps = dossier.bars.tail(STRENGTH_BARS).filter(~col("ret").is_between(*possible))
    if jumps.height:
        date, jump = jumps.select("date", "ret").row(-1)
        yield Reason("obstacle.suspect", {"date": str(date), "jump": jump})


def levels_of(dossier: Dossier) -> Levels:
    """Returns the stop, target, pullback price and full position size that follow from the latest bar."""
    last = dossier.last
    close = last["close"]
    volatility = last["volatility_20d"]
    day_range = last["atr_14"]
    if not day_range and volatility:
        day_range = close * RANGE_PER_DEVIATION * volatility / math.sqrt(YEAR_BARS)

    def on_tick(price: float | None) -> float | None:
        """Returns the price as the exchange would quote it, or None if it is not positive."""
        if not price or price <= 0:
            return None
        if not dossier.korean:
            return round(price, 2)
        tick = tick_size(price, dossier.date, dossier.listing.exchange or "KOSPI")
        return float(round(price) // tick * tick) or None

    stop = on_tick(close - STOP_ATRS * day_range) if day_range else None
    stop = stop if stop and stop < close else None
    # A high within a day's range is no target: the stock is as good as there.
    target = on_tick(last["high_52w"]) if stop and (last["high_52w"] or 0) > close + day_range else None
    distance = round(1 - stop / close, 4) if stop else None
    return Levels(
        date=last["date"],
        close=round(close, 2),
        stop=stop,
        stop_distance=distance,
        pullback=on_tick(last["ma_20"]) if stop and close > (last["ma_20"] or close) + STOP_ATRS * day_range else None,
        average_60=on_tick(last["ma_60"]),
        target=target,
        reward_to_risk=round((target - close) / (close - stop), 2) if target and stop else None,
        risk_budget=RISK_BUDGET,
        full_size=min(math.floor(RISK_BUDGET / distance * 1e4) / 1e4, LARGEST_POSITION) if distance else None,
    )
