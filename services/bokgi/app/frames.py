"""Bars, formulas and records as polars frames."""

import datetime as dt
from collections.abc import Iterable, Sequence
from decimal import Decimal
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import polars as pl
from polars import col

from bokgi.app.accounts import statement_on
from bokgi.domain.errors import BadInput, data_unavailable
from bokgi.domain.formulas.parser import parse_formula
from bokgi.domain.strategy import Universe
from bokgi.lab.span import Span
from bokgi.lib.desk import Desk
from bokgi.lib.market.actions import read_bars
from bokgi.lib.records.instruments import find_instrument
from bokgi_contracts.account.book import Book, Held

DTYPES: dict[type, type[pl.DataType]] = {
    str: pl.String,
    bool: pl.Boolean,
    int: pl.Int64,
    float: pl.Float64,
    Decimal: pl.Float64,
    dt.date: pl.Date,
}
HOLDING_COLUMNS = (
    *("account", "code", "name", "currency", "shares", "opened", "cost", "average_cost"),
    *("last_price", "last_price_date", "value", "unrealised", "unrealised_return", "stop", "at_risk"),
)


def frame_of(records: Sequence[object], kind: type, columns: Iterable[str] | None = None) -> pl.DataFrame:
    """Returns these fields of the records, or all, as a frame. Its schema comes from `kind`, and money is a float."""
    hints = get_type_hints(kind)
    series = []
    for name in columns or hints:
        values = (getattr(record, name) for record in records)
        plain = [float(value) if isinstance(value, Decimal) else value for value in values]
        series.append(pl.Series(name, plain, _dtype_of(hints[name])))
    return pl.DataFrame(series)


def _dtype_of(hint: Any) -> type[pl.DataType]:
    """Returns the column type for a field's annotation, which may be optional or a choice of words."""
    if get_origin(hint) is Literal:
        return pl.String
    inner = [part for part in get_args(hint) if part is not NoneType]
    return _dtype_of(inner[0]) if inner else DTYPES[hint]


def holdings_frame(desk: Desk, book: Book, day: dt.date | None) -> pl.DataFrame:
    """Returns the account's holdings as they were known on the evening of `day`."""
    return frame_of(statement_on(desk, book, day).holdings, Held, HOLDING_COLUMNS)


def korean_codes(desk: Desk, stocks: Iterable[str]) -> list[str]:
    """Returns the code of each stock, given by code or name. Raises BadInput for one that is unknown or not Korean."""
    listed = set(desk.lake.snapshot(desk.clock()).scan("instruments").select("code").collect()["code"])

    def code_of(stock: str) -> str:
        if not isinstance(stock, str):
            raise BadInput("error.invalid_field", value=f"{stock!r:.80}", field="stock")
        if stock in listed:  # Searching the names for each of hundreds of codes would be slow.
            return stock
        instrument = find_instrument(desk, stock)
        if not instrument.is_korean:
            raise BadInput("error.bars_not_korean", stock=stock)
        return instrument.code

    return list(dict.fromkeys(map(code_of, stocks)))


def bars_frame(
    desk: Desk, codes: Sequence[str] | None, first: dt.date | None, last: dt.date | None, *, adjusted: bool
) -> pl.DataFrame:
    """Returns the bars of these stocks, or of all, as they were known on the evening of `last`, by code and date.

    Adjusted prices and volumes are in the shares of each stock's last bar.
    """
    _require_order(first, last)
    snapshot = desk.snapshot(min(last or dt.date.max, desk.session(None)))
    if "bars" not in snapshot.manifest.tables:
        raise data_unavailable("problem.no_table", table="bars")
    bars = read_bars(snapshot, first, last, codes).adjusted()
    names = snapshot.scan("instruments").select("code", "name").collect()
    factor = col("factor").last().over("code") if adjusted else col("factor")
    return bars.join(names, on="code", how="left", maintain_order="left").select(
        "date",
        "code",
        "name",
        col("market").cast(pl.String),
        (col("open", "high", "low", "close") / factor).round(4),
        (col("volume") * factor).round(4),
        col("value", "market_cap").cast(pl.Float64),
        "halted",
    )


def formula_frame(
    desk: Desk, text: str, where: str | None, first: dt.date | None, last: dt.date | None
) -> tuple[pl.DataFrame, dict[str, float]]:
    """Returns a formula's value for each eligible stock that meets `where`, and the fields that most of them lack.

    Without `first` it is for the one session `last`, by default the lake's latest.
    """
    _require_order(first, last)
    formula = parse_formula(text, None)
    if where is not None:
        parse_formula(where, "condition")
    universe = Universe(where=where)
    chain = [*universe.formulas, formula]
    span = Span(desk)
    if first is None:
        market = span.market_on(last, max(part.warm_up for part in chain))
    else:
        market = span.market(*_sessions_within(first, last, span))
    values = market.formula_values(universe, {"value": formula})
    named = values.join(market.instruments.select("code", "name"), on="code", how="left")
    frame = named.select("date", "code", "name", "value").sort("date", "code")
    return frame, market.panel(chain).thin_fields(universe, [formula])


def _sessions_within(first: dt.date, last: dt.date | None, span: Span) -> tuple[dt.date, dt.date]:
    """Returns the first and last session of the range that formulas can be worked out on. Raises if there is none."""
    earliest = span.earliest()
    start = max(first, earliest)
    end = min(last or span.ends, span.ends)
    sessions = span.calendar.sessions(start, end) if start <= end else []
    if not sessions:
        raise BadInput("error.range_has_no_session", earliest=earliest, ends=span.ends)
    if fault := span.fault(sessions[0], sessions[-1]):
        raise fault[1]
    return sessions[0], sessions[-1]


def _require_order(first: dt.date | None, last: dt.date | None) -> None:
    if first and last and first > last:
        raise BadInput("error.first_after_last", first=first, last=last)
