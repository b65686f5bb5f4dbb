"""The tables of the lake, which are also the documented import formats."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl
from polars import Boolean, Date, Float64, Int64, String, col

from bokgi.domain.calendar import SEOUL
from bokgi.domain.features.as_known import seoul_date
from bokgi.domain.features.earnings import quarter_end

INSTANT = pl.Datetime("us", SEOUL.key)
# Added to every row on the way in. `grade` is null until a second source has been compared with the first.
STAMPS = pl.Schema(
    {
        "known_at": INSTANT,
        "source": String(),
        "provisional": Boolean(),
        "grade": String(),
        "superseded_at": INSTANT,
    }
)
CONFIRMED = "confirmed"
SINGLE_SOURCE = "single-source"
CONFLICTING = "conflicting"
GRADE = col("grade").fill_null(SINGLE_SOURCE)
OHLC = ("open", "high", "low", "close")
MONTHLY = "%Y-%m"
YEARLY = "%Y"


@dataclass(frozen=True)
class Table:
    """A table's columns, and the rules by which its rows are filed, replaced and checked."""

    name: str
    columns: pl.Schema
    key: tuple[str, ...]
    """Identifies a row, and orders the rows of a file."""
    day: pl.Expr | None = field(default=None, compare=False)
    """The date that a row is about."""
    period: str = YEARLY
    """Rows share a file when their `day` is the same in this format."""
    nullable: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Columns that a file may leave out altogether."""
    replaced_by: tuple[str, ...] | None = None
    """New rows replace every stored row that has the same values here; by default, the same key."""
    stale_after_sessions: int | None = 0
    figures: tuple[str, ...] = ()
    """What two sources must agree on."""
    restated: bool = False
    """Its source rewrites the past as a whole, as after a split, so old and new rows must not be read together."""
    whole_days: bool = False
    """A source gives all of a day's rows at once, so a row that the final source lacks never was."""

    @cached_property
    def stored_columns(self) -> pl.Schema:
        """Returns the table's own columns and the stamps that every stored row has."""
        return pl.Schema({**self.columns, **STAMPS})


def _columns(*groups: tuple[str, pl.DataType | type[pl.DataType]]) -> pl.Schema:
    """Builds a schema from pairs of names, parted by spaces, and their type."""
    return pl.Schema({name: dtype for names, dtype in groups for name in names.split()})


_ACTION_TERMS = ("ratio", "new_code", "new_ratio", "amount", "listed", "announced")
_NEWS_DETAIL = ("symbol", "region", "summary", "language", "country", "symbols", "topic_tags")
_NEWS_SCORES = ("sentiment", "relevance", "reliability")
_RESULTS = ("revenue", "op_income", "net_income", "equity", "assets")
_RATIOS = (
    *("market_cap", "trailing_pe", "forward_pe", "price_to_book", "return_on_equity", "operating_margin"),
    *("revenue_growth", "earnings_growth", "debt_to_equity"),
)

TABLES = {
    table.name: table
    for table in (
        Table(
            "bars",
            _columns(
                ("date", Date),
                ("code market", String),
                ("open high low close volume value", Int64),
                ("change_pct", Float64),
                ("shares market_cap", Int64),
            ),
            key=("code", "date"),
            day=col("date"),
            period=MONTHLY,
            figures=("close", "volume"),
            whole_days=True,
        ),
        Table(
            "stock_bars",
            _columns(("date", Date), ("code", String), ("open high low close", Float64), ("volume value", Int64)),
            key=("code", "date"),
            day=col("date"),
            nullable=("value",),
            optional=("value",),
            stale_after_sessions=None,
        ),
        Table(
            "indices",
            _columns(("date", Date), ("index", String), ("open high low close", Float64), ("volume value", Int64)),
            key=("index", "date"),
            day=col("date"),
            nullable=("volume", "value"),
            figures=("close",),
        ),
        Table(
            "instruments",
            _columns(
                ("code name name_en market kind industry", String),
                ("listing_date delisting_date", Date),
                ("corp_code", String),
            ),
            key=("code",),
            nullable=("name_en", "market", "industry", "listing_date", "delisting_date", "corp_code"),
            stale_after_sessions=None,
            restated=True,
        ),
        Table(
            "former_names",
            _columns(("code former_name", String)),
            key=("code", "former_name"),
            stale_after_sessions=None,
            restated=True,
        ),
        Table(
            "themes",
            _columns(("as_of", Date), ("theme code", String), ("priority", Int64)),
            key=("as_of", "theme", "code"),
            day=col("as_of"),
            period=MONTHLY,
            nullable=("priority",),
            optional=("priority",),
            replaced_by=("as_of",),
            stale_after_sessions=60,
            restated=True,
        ),
        Table(
            "macro",
            _columns(("series", String), ("date", Date), ("value", Float64), ("unit", String)),
            key=("series", "date"),
            day=col("date"),
            nullable=("value", "unit"),
            stale_after_sessions=5,
            figures=("value",),
        ),
        Table(
            "us_bars",
            _columns(
                ("date", Date),
                ("symbol", String),
                ("open high low close", Float64),
                ("volume", Int64),
                ("adj_close", Float64),
            ),
            key=("symbol", "date"),
            day=col("date"),
            nullable=(*OHLC, "volume", "adj_close"),
            stale_after_sessions=3,
            restated=True,
        ),
        Table(
            "intraday",
            _columns(("ts", INSTANT), ("code", String), ("open high low close", Float64), ("volume", Int64)),
            key=("code", "ts"),
            day=seoul_date(col("ts")),
            period=MONTHLY,
        ),
        Table(
            "financials",
            _columns(
                ("code", String),
                ("year quarter", Int64),
                ("basis", String),
                ("filed", Date),
                (" ".join(_RESULTS), Int64),
            ),
            key=("code", "year", "quarter", "basis", "filed"),
            day=quarter_end(col("year"), col("quarter")),
            nullable=("filed", *_RESULTS),
            stale_after_sessions=125,
        ),
        Table(
            "valuations",
            _columns(("date", Date), ("code", String), ("per pbr", Float64)),
            key=("code", "date"),
            day=col("date"),
            nullable=("per", "pbr"),
            stale_after_sessions=30,
        ),
        Table(
            "actions",
            _columns(
                ("date", Date),
                ("code kind", String),
                ("ratio", Float64),
                ("new_code", String),
                ("new_ratio amount", Float64),
                ("listed announced", Date),
            ),
            key=("code", "date", "kind"),
            day=col("date"),
            nullable=_ACTION_TERMS,
            optional=_ACTION_TERMS,
            stale_after_sessions=None,
        ),
        Table(
            "dividends",
            _columns(("code", String), ("ex_date record_date pay_date", Date), ("amount", Float64), ("filed", Date)),
            key=("code", "ex_date"),
            day=col("ex_date"),
            nullable=("record_date", "pay_date", "filed"),
            optional=("record_date", "pay_date", "filed"),
            stale_after_sessions=None,
            figures=("amount",),
        ),
        Table(
            "market_flows",
            _columns(("date", Date), ("market investor", String), ("net_buy_krw", Int64)),
            key=("market", "investor", "date"),
            day=col("date"),
            figures=("net_buy_krw",),
        ),
        Table(
            "stock_flows",
            _columns(
                ("date", Date),
                ("code", String),
                ("inst_net_shares foreign_net_shares", Int64),
                ("foreign_pct", Float64),
            ),
            key=("code", "date"),
            day=col("date"),
            nullable=("inst_net_shares", "foreign_net_shares", "foreign_pct"),
            figures=("inst_net_shares", "foreign_net_shares"),
        ),
        Table(
            "disclosures",
            _columns(("date", Date), ("code rcept_no title", String)),
            key=("code", "date", "rcept_no", "title"),
            day=col("date"),
            nullable=("rcept_no",),
            stale_after_sessions=2,
        ),
        Table(
            "news",
            _columns(
                ("ts", INSTANT),
                ("code theme title publisher url", String),
                (" ".join(_NEWS_DETAIL), String),
                (" ".join(_NEWS_SCORES), Float64),
            ),
            key=("ts", "title", "code", "theme", "publisher", "symbol", "region"),
            day=seoul_date(col("ts")),
            period=MONTHLY,
            nullable=("code", "theme", "publisher", "url", *_NEWS_DETAIL, *_NEWS_SCORES),
            optional=(*_NEWS_DETAIL, *_NEWS_SCORES),
            stale_after_sessions=2,
        ),
        Table(
            "short_sales",
            _columns(("date", Date), ("code", String), ("short_shares short_krw", Int64), ("volume_pct", Float64)),
            key=("code", "date"),
            day=col("date"),
            nullable=("short_krw", "volume_pct"),
        ),
        Table(
            "designations",
            _columns(("date", Date), ("code kind", String), ("since", Date)),
            key=("date", "code", "kind"),
            day=col("date"),
            nullable=("since",),
            optional=("since",),
            replaced_by=("date",),
            stale_after_sessions=2,
            restated=True,
        ),
        Table(
            "filing_texts",
            _columns(("date", Date), ("stock filing_id text", String)),
            key=("stock", "filing_id"),
            day=col("date"),
            period=MONTHLY,
            stale_after_sessions=None,
        ),
        Table(
            "insiders",
            _columns(
                ("date", Date),
                ("stock filing_id", String),
                ("line", Int64),
                ("person role action", String),
                ("shares price shares_after", Float64),
            ),
            key=("stock", "filing_id", "line"),
            day=col("date"),
            nullable=("person", "role", "shares", "price", "shares_after"),
            stale_after_sessions=None,
        ),
        Table(
            "us_instruments",
            _columns(("symbol name exchange", String), ("cik", Int64)),
            key=("symbol",),
            nullable=("exchange", "cik"),
            stale_after_sessions=None,
            restated=True,
        ),
        Table(
            "us_filings",
            _columns(("date", Date), ("symbol filing_id form items url", String)),
            key=("symbol", "filing_id"),
            day=col("date"),
            nullable=("items", "url"),
            stale_after_sessions=None,
        ),
        Table(
            "us_financials",
            _columns(("symbol", String), ("period_end filed", Date), (" ".join(_RESULTS), Int64)),
            key=("symbol", "period_end", "filed"),
            day=col("period_end"),
            nullable=_RESULTS,
            stale_after_sessions=None,
        ),
        Table(
            "us_fundamentals",
            _columns(
                ("ts", INSTANT),
                ("symbol sector industry", String),
                (" ".join(_RATIOS), Float64),
                ("next_earnings", Date),
            ),
            key=("symbol", "ts"),
            day=seoul_date(col("ts")),
            nullable=("sector", "industry", *_RATIOS, "next_earnings"),
            stale_after_sessions=None,
        ),
        Table(
            "us_options",
            _columns(
                ("ts", INSTANT),
                ("symbol", String),
                ("expiry", Date),
                ("call_volume put_volume call_open_interest put_open_interest", Int64),
                ("implied_volatility", Float64),
            ),
            key=("symbol", "ts", "expiry"),
            day=seoul_date(col("ts")),
            nullable=("call_volume", "put_volume", "call_open_interest", "put_open_interest", "implied_volatility"),
            stale_after_sessions=3,
        ),
        Table(
            "social",
            _columns(("ts", INSTANT), ("symbol", String), ("mentions positive negative", Int64), ("score", Float64)),
            key=("symbol", "ts"),
            day=seoul_date(col("ts")),
            period=MONTHLY,
            nullable=("positive", "negative", "score"),
            stale_after_sessions=None,
        ),
    )
}
