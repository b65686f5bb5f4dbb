"""What must be true of a table's rows, beyond each cell having the right type."""

import datetime as dt
from dataclasses import dataclass
from typing import get_args

import polars as pl
from polars import col

from bokgi.domain.errors import Sentence, sentence
from bokgi.domain.features.earnings import quarter_end
from bokgi.domain.features.macro import BILLIONS_PER_UNIT, NET_LIQUIDITY_PARTS
from bokgi.domain.features.prices import BOARDS
from bokgi.lib.store.lake.tables import OHLC
from bokgi.lib.text.words import Words
from bokgi_contracts.account.actions import ReportedKind
from bokgi_contracts.core.designations import DesignationKind

KINDS = ["common", "preferred", "spac", "reit", "fund", "foreign", "etf", "etn"]
MARKETS = [*BOARDS, "KONEX"]
ACTION_KINDS = get_args(ReportedKind)
DESIGNATION_KINDS = get_args(DesignationKind)
# By column of `actions`, the kinds that cannot do without it.
NEEDED_BY = {
    "ratio": ("split", "reduction", "bonus", "spin_off"),
    "new_code": ("spin_off", "merger"),
    "new_ratio": ("spin_off", "merger"),
    "amount": ("distribution",),
}
LAST_SATURDAY_SESSION = dt.date(1998, 12, 5)

_IN_RANGE = (col("low") <= pl.min_horizontal("open", "close")) & (col("high") >= pl.max_horizontal("open", "close"))
# Adjusted prices are rounded one by one.
_NEARLY_IN_RANGE = (col("low") <= pl.min_horizontal("open", "close") * 1.001) & (
    col("high") * 1.001 >= pl.max_horizontal("open", "close")
)
_ABOVE_ZERO = pl.min_horizontal(OHLC) > 0
_TRADED = (col("volume") > 0) & (col("open") > 0)
_WEEKDAY = col("date").dt.weekday() <= 5


@dataclass(frozen=True, eq=False)
class Requirement:
    """A condition on a row, and the words for it."""

    text: Sentence
    holds: pl.Expr

    @property
    def english(self) -> str:
        """The words as the reports of a sync and of an import have them."""
        return Words("en").sentence(self.text)


POSITIVE_PRICES = Requirement(sentence("error.row_prices_positive"), _ABOVE_ZERO)
_POSITIVE_CLOSE = Requirement(sentence("error.row_close_positive"), col("close") > 0)
_NOT_NEGATIVE = Requirement(sentence("error.row_not_negative"), pl.min_horizontal(*OHLC, "volume", "value") >= 0)
_WITHIN_RANGE = sentence("error.row_within_range")
_NO_WEEKENDS = sentence("error.row_no_weekends")


def _positive(column: str) -> Requirement:
    return Requirement(sentence("error.row_positive", column=column), col(column) > 0)


def _needed(column: str, kinds: tuple[str, ...]) -> Requirement:
    text = sentence("error.row_needed", column=column, kinds=", ".join(kinds))
    return Requirement(text, ~col("kind").is_in(kinds) | col(column).is_not_null())


def _in_order(earlier: str, later: str, unless: pl.Expr | bool = False) -> Requirement:
    text = sentence("error.row_date_order", earlier=earlier, later=later)
    return Requirement(text, (col(earlier) <= col(later)) | unless)


# By table, in the order in which they are checked.
REQUIREMENTS: dict[str, list[Requirement]] = {
    "bars": [
        Requirement(
            sentence("error.row_one_of", column="market", choices=", ".join(MARKETS)), col("market").is_in(MARKETS)
        ),
        _POSITIVE_CLOSE,
        _NOT_NEGATIVE,
        Requirement(_WITHIN_RANGE, ~_TRADED | (_IN_RANGE & _ABOVE_ZERO)),
        Requirement(sentence("error.row_change_pct"), col("change_pct") > -100),
        Requirement(_NO_WEEKENDS, _WEEKDAY),
        # Loose enough for another day's share count; tight enough for a wrong unit or a lost digit.
        Requirement(
            sentence("error.row_market_cap"), (col("market_cap") / col("close") / col("shares")).is_between(0.2, 5)
        ),
    ],
    "stock_bars": [
        _POSITIVE_CLOSE,
        _NOT_NEGATIVE,
        Requirement(_WITHIN_RANGE, (col("open") == 0) | (col("volume") == 0) | (_NEARLY_IN_RANGE & _ABOVE_ZERO)),
        Requirement(_NO_WEEKENDS, _WEEKDAY | (col("date") <= LAST_SATURDAY_SESSION)),
    ],
    "indices": [POSITIVE_PRICES, Requirement(_NO_WEEKENDS, _WEEKDAY)],
    "intraday": [POSITIVE_PRICES, Requirement(sentence("error.row_volume"), col("volume") >= 0)],
    "instruments": [
        Requirement(sentence("error.row_one_of", column="kind", choices=", ".join(KINDS)), col("kind").is_in(KINDS))
    ],
    "macro": [
        Requirement(
            sentence("error.row_unit", series=", ".join(NET_LIQUIDITY_PARTS), units=" or ".join(BILLIONS_PER_UNIT)),
            ~col("series").is_in(NET_LIQUIDITY_PARTS) | col("unit").is_in(BILLIONS_PER_UNIT).fill_null(False),
        )
    ],
    "actions": [
        Requirement(
            sentence("error.row_one_of", column="kind", choices=", ".join(ACTION_KINDS)),
            col("kind").is_in(ACTION_KINDS),
        ),
        *(_needed(column, kinds) for column, kinds in NEEDED_BY.items()),
        *map(_positive, ("ratio", "new_ratio", "amount")),
        Requirement(sentence("error.row_bonus_ratio"), (col("kind") != "bonus") | (col("ratio") > 1)),
        Requirement(sentence("error.row_reduction_ratio"), (col("kind") != "reduction") | (col("ratio") < 1)),
        Requirement(
            sentence("error.row_new_code"),
            col("new_code").str.contains(r"^[0-9A-Z]{6}$") & (col("new_code") != col("code")),
        ),
        _in_order("date", "listed"),
        # As with a dividend, a distribution's amount may be decided after its ex-date.
        _in_order("announced", "date", unless=col("kind") == "distribution"),
    ],
    "designations": [
        Requirement(
            sentence("error.row_one_of", column="kind", choices=", ".join(DESIGNATION_KINDS)),
            col("kind").is_in(DESIGNATION_KINDS),
        ),
        _in_order("since", "date"),
    ],
    # An amount beyond the price, or a pay date before the ex-date, is in real filings. Readers leave those out.
    "dividends": [_positive("amount"), _in_order("ex_date", "record_date")],
    # Sources write a loss-maker's PER as empty, as 0 or below it.
    "valuations": [Requirement(_NO_WEEKENDS, _WEEKDAY)],
    "financials": [
        Requirement(sentence("error.row_year"), col("year").is_between(1900, 2100)),
        Requirement(sentence("error.row_quarter"), col("quarter").is_between(1, 4)),
        Requirement(sentence("error.row_basis"), col("basis").is_in(["CFS", "OFS"])),
        Requirement(sentence("error.row_filed"), col("filed") > quarter_end(col("year"), col("quarter"))),
    ],
}
