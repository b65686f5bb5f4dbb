"""The tables of the lake, which are also the documented import formats."""

from dataclasses import dataclass, field

import polars as pl
from polars import Date, Float64, Int64, String, col

from bokgi.domain.calendar import SEOUL
from bokgi.domain.features.earnings import quarter_end

INSTANT = pl.Datetime("us", SEOUL.key)
# Added to every row on the way in: when it became public, and where it came from.
STAMPS = pl.Schema({"known_at": INSTANT, "source": String()})
OHLC = ("open", "high", "low", "close")
MONTHLY, YEARLY = "%Y-%m", "%Y"


@dataclass(frozen=True)
class Table:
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

    @property
    def stored_columns(self) -> pl.Schema:
        return pl.Schema({**self.columns, **STAMPS})


def _columns(*groups: tuple[str, pl.DataType | type[pl.DataType]]) -> pl.Schema:
    return pl.Schema({name: dtype for names, dtype in groups for name in names.split()})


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
        ),
        Table(
            "indices",
            _columns(("date", Date), ("index", String), ("open high low close", Float64), ("volume value", Int64)),
            key=("index", "date"),
            day=col("date"),
            nullable=("volume", "value"),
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
        ),
        Table(
            "macro",
            _columns(("series", String), ("date", Date), ("value", Float64), ("unit", String)),
            key=("series", "date"),
            day=col("date"),
            nullable=("value", "unit"),
            stale_after_sessions=5,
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
        ),
        Table(
            "intraday",
            _columns(("ts", INSTANT), ("code", String), ("open high low close", Float64), ("volume", Int64)),
            key=("code", "ts"),
            day=col("ts").dt.date(),
            period=MONTHLY,
        ),
        Table(
            "financials",
            _columns(
                ("code", String),
                ("year quarter", Int64),
                ("basis", String),
                ("filed", Date),
                ("revenue op_income net_income equity assets", Int64),
            ),
            key=("code", "year", "quarter", "basis", "filed"),
            day=quarter_end(col("year"), col("quarter")),
            nullable=("filed", "revenue", "op_income", "net_income", "equity", "assets"),
            stale_after_sessions=125,
        ),
        Table(
            "market_flows",
            _columns(("date", Date), ("market investor", String), ("net_buy_krw", Int64)),
            key=("market", "investor", "date"),
            day=col("date"),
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
            _columns(("ts", INSTANT), ("code theme title publisher url", String)),
            key=("ts", "title", "code", "theme", "publisher"),
            day=col("ts").dt.date(),
            period=MONTHLY,
            nullable=("code", "theme", "publisher", "url"),
            stale_after_sessions=2,
        ),
    )
}
