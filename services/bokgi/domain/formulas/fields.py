"""Every field that a formula or a score can name. The catalogue describes each, under `field.NAME`."""

from typing import Literal

from msgspec import Struct

from bokgi.domain.features.prices import LIQUIDITY_BARS, SCREEN_BARS, YEAR_BARS

Source = Literal["bars", "index", "groups", "ratios", "results", "dividends", "net_buying", "discovery"]


class Field(Struct, frozen=True):
    """A figure that each stock has on each day, in the units of that day.

    `warm_up` is how many bars it needs, and `format` how it is shown. `power` is 1 for a price and -1 for a count of
    shares, which a corporate action scales, and 0 for what it leaves alone.
    """

    source: Source
    format: str
    warm_up: int = 1
    power: int = 0

    @property
    def is_text(self) -> bool:
        return not self.format


PRICE = Field("bars", ",.0f", power=1)
COUNT = Field("bars", ",.0f", power=-1)
FIELDS = {
    **dict.fromkeys(("open", "high", "low", "close"), PRICE),
    "volume": COUNT,
    "shares": COUNT,
    "value": Field("bars", "amount"),
    "market_cap": Field("bars", "amount"),
    "ret": Field("bars", "+.2%", warm_up=2),
    "market": Field("bars", ""),
    "code": Field("bars", ""),
    "index_weight": Field("bars", ".2%"),
    "kospi": Field("index", ",.2f"),
    "industry": Field("groups", ""),
    "theme": Field("groups", ""),
    "per": Field("ratios", ".1f"),
    "pbr": Field("ratios", ".2f"),
    "roe": Field("ratios", ".1%"),
    "dividend_yield": Field("dividends", ".2%"),
    **dict.fromkeys(("revenue_ttm", "op_income_ttm", "net_income_ttm"), Field("results", "amount")),
    **dict.fromkeys(("foreign_net_buy", "institution_net_buy"), Field("net_buying", "amount")),
    "foreign_ownership": Field("net_buying", ".1%"),
    **dict.fromkeys(("stock_rs", "theme_rs", "rs_vs_theme"), Field("discovery", "points", SCREEN_BARS)),
    "accel_ratio": Field("discovery", ".2f", SCREEN_BARS),
    "high_proximity_52w": Field("discovery", ".1%", YEAR_BARS),
    "turnover": Field("discovery", ".1%", LIQUIDITY_BARS),
    **dict.fromkeys(("ofm_cvd_z", "ea_z", "sue"), Field("discovery", "+.2f")),
    "earnings_yield": Field("discovery", ".1%"),
}
TERMS = tuple(name for name, field in FIELDS.items() if field.source == "discovery")
"""The figures that discovery measures of every candidate, whatever its strategy's score."""
GROUPS = ("industry", "theme", "market")
MARKETS = ("KOSPI", "KOSDAQ")
