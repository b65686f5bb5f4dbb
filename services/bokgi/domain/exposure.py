"""The suggested share of capital in stocks. It is a rule of thumb that has not been measured, and sizes nothing."""

from collections.abc import Iterable

from bokgi_contracts.core.common import Call, Confidence
from bokgi_contracts.discovery.agents.selection import MarketExtreme

CRASH_DRAWDOWN = -0.1
OVERHEATED_ABOVE_AVERAGE = 0.15
EXPOSURE_BY_VERDICT = {"POSITIVE": 0.8, "NEUTRAL": 0.4}
EXPOSURE_BY_CONFIDENCE = {"HIGH": 1.0, "MED": 0.75, "LOW": 0.5}
EXPOSURE_IN_EXTREME_MARKET = 0.5
NO_CEILING = 1.0


def market_extreme(drawdown_60d: float, vs_average_60d: float) -> MarketExtreme:
    """Returns whether KOSPI has crashed, is overheated or is normal."""
    if drawdown_60d <= CRASH_DRAWDOWN:
        return "crash"
    return "overheated" if vs_average_60d >= OVERHEATED_ABOVE_AVERAGE else "normal"


def exposure_for(verdict: Call, confidence: Confidence, extreme: MarketExtreme) -> float:
    """Returns the share that one day's figures suggest: by D1's verdict and confidence, less in an extreme market."""
    calm = 1.0 if extreme == "normal" else EXPOSURE_IN_EXTREME_MARKET
    return EXPOSURE_BY_VERDICT.get(verdict, 0.0) * EXPOSURE_BY_CONFIDENCE[confidence] * calm


def last_suggested(days: Iterable[tuple[float, bool]]) -> float:
    """Returns the last share suggested over these (share, stressed) days, on which stress allows no rise."""
    suggested = NO_CEILING
    for share, stressed in days:
        suggested = min(share, suggested) if stressed else share
    return suggested
