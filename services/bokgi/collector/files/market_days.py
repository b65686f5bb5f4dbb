"""Files of the whole market on one day, which have all that `bars` needs.

Most have no date but the one in their name, which is often the day of the download. So the date is tested: a
day's closes are no other day's, and each published change leads back to the close of the session before.
"""

import datetime as dt
from dataclasses import replace

import polars as pl
from polars import col

from bokgi.collector.files.cells import check_rows
from bokgi.collector.files.columns import read_values, require_agreement, require_cells, take_columns
from bokgi.collector.files.headers import BARS_NEED, FDR_LISTING, Header
from bokgi.collector.files.reading import FileReport, ImportBatch, Unidentified
from bokgi.collector.files.subjects import date_for
from bokgi.collector.files.table_files import PLACE, Sheet
from bokgi.domain.errors import BadInput, sentence
from bokgi.domain.features.prices import PUBLISHED_CHANGE_TOLERANCE
from bokgi.domain.listing import security_kind
from bokgi.lib.market.completeness import board_counts, thin_days
from bokgi.lib.market.former_names import names_other_than
from bokgi.lib.store.lake.tables import TABLES

BARS = TABLES["bars"]
TYPES = pl.Schema({**BARS.columns, "name": pl.String(), "change": pl.Int64()})
BOARD_NAMES = {"코스피": "KOSPI", "유가증권": "KOSPI", "코스닥": "KOSDAQ", "코넥스": "KONEX"}
# Splits and rights issues break a few stocks' chains on any day. A wrong date breaks nearly all.
MOST = 0.8
FEWEST_TO_JUDGE = 3
SAMPLE = 40


def read_market_days(sheet: Sheet, header: Header, report: FileReport, batch: ImportBatch) -> pl.DataFrame:
    """Reads a file of the whole market into rows of `bars`, and tests its date against the lake."""
    report.table = "bars"
    report.layout = f"the whole market by day, as from {header.maker or 'KRX'}"
    if batch.options.code is not None:
        raise report.refuse(sentence("error.file_has_codes"))
    if header.columns.get("name") == header.columns["shares"]:
        del header.columns["name"]  # `Stocks` is the number of shares here.
    file = take_columns(sheet, header, TYPES, report, batch)
    rows = read_values(file, header, TYPES, report).with_columns(col("market").replace(BOARD_NAMES))
    report.units.append("Money is in won, volume in shares, and the change in percent.")
    if rows["close"].is_null().all() or rows["market_cap"].is_null().all():
        raise report.refuse(sentence("error.file_no_closes"))
    rows = report.skip(rows, col("market") == "KONEX", "KONEX, which the desk does not follow")
    if rows.is_empty():
        raise report.refuse(sentence("error.file_no_board"))
    require_cells(file, rows, ["date", *BARS_NEED] if header.has("date") else BARS_NEED)
    _check_units(rows, report)
    if header.maker == FDR_LISTING:
        rows = _with_official_closes(rows, report).with_columns(provisional=True)
        report.findings.append(
            "This listing is often saved before late trades are counted, so its rows are stored as provisional."
        )

    report.show(rows)
    if header.has("date"):
        require_agreement(rows, "date", batch.options.date, report)
    elif day := date_for(report, batch):
        rows = rows.with_columns(date=day)
    else:
        twin = _day_with_same_closes(rows, batch)
        hint = sentence("error.file_closes_of", day=twin) if twin else ""
        raise report.refuse(sentence("error.file_which_day", hint=hint), Unidentified)
    report.show(rows)
    _check_dates(rows, report, batch)
    check_rows(replace(file, table=BARS), rows)
    _check_neighbours(rows, report, batch)
    batch.listings.append(rows.select(PLACE, "date", "code", "name", "market", source=pl.lit(f"file:{report.name}")))
    return rows.drop("name", "change")


def unlisted_stocks(batch: ImportBatch) -> pl.DataFrame:
    """Returns rows of `instruments` for the files' stocks that it lacks, as the latest file has them."""
    listed = batch.known("instruments").select("code").collect()
    named = pl.concat(batch.listings).drop_nulls("name").sort("date").unique("code", keep="last")
    new = named.join(listed, on="code", how="anti").sort("code")
    kinds = pl.Series(
        [security_kind(code, name) for code, name in new.select("code", "name").iter_rows()], dtype=pl.String
    )
    columns = TABLES["instruments"].columns
    absent = {name: pl.lit(None, dtype) for name, dtype in columns.items() if name not in new}
    return new.with_columns(**absent).with_columns(kind=kinds).select(PLACE, *columns, "source")


def former_names(batch: ImportBatch) -> pl.DataFrame:
    """Returns rows of `former_names` for the stocks that the files call otherwise than the listing does."""
    named = pl.concat(batch.listings).select(PLACE, "code", "name", "source")
    return names_other_than(batch.known("instruments").collect(), named)


def _check_units(rows: pl.DataFrame, report: FileReport) -> None:
    """Refuses a file whose value is not in won, or whose change is not in percent."""
    traded = rows.filter(col("volume") > 0, col("close") > 0)
    ratio = traded.select((col("value") / col("volume") / col("close")).median()).item()
    if ratio is not None and not 0.5 < ratio < 2:
        raise report.refuse(sentence("error.file_value_unit", ratio=ratio))
    moved = traded.filter(col("change") != 0)
    implied = col("change") / (col("close") - col("change")) * 100
    if moved.height and moved.select(((implied - col("change_pct")).abs() < 0.1).mean()).item() < MOST:
        raise report.refuse(sentence("error.file_change_pct"))


def _with_official_closes(rows: pl.DataFrame, report: FileReport) -> pl.DataFrame:
    """Returns the rows with the close that their market cap implies.

    An evening copy shows the after-hours price, but its market cap keeps to the official close.
    """
    official = col("market_cap") // col("shares")
    late = (col("market_cap") % col("shares") == 0) & (official != col("close"))
    late = (late & (official / col("close")).is_between(0.5, 2)).fill_null(False)
    if count := rows.filter(late).height:
        report.findings.append(f"{count:,} close(s) were after-hours prices. Marcap / Stocks was taken instead.")
    base = pl.coalesce(col("close") - col("change"), col("close") / (1 + col("change_pct") / 100))
    return rows.with_columns(
        close=pl.when(late).then(official).otherwise("close"),
        change_pct=pl.when(late).then(((official / base - 1) * 100).round(2)).otherwise("change_pct"),
    )


def _day_with_same_closes(rows: pl.DataFrame, batch: ImportBatch) -> dt.date | None:
    """Returns the known day, if any, on which the busiest of these stocks closed at these prices."""
    busiest = rows.filter(col("volume") > 0).top_k(SAMPLE, by="value").select("code", "close", "change_pct")
    known = batch.known("bars").filter(col("code").is_in(busiest["code"].to_list()))
    days = (
        known.join(busiest.lazy(), on="code")
        .group_by("date")
        .agg(pl.len(), same=((col("close") == col("close_right")) & _changed_by(col("change_pct_right"))).mean())
        .filter(col("len") >= FEWEST_TO_JUDGE, col("same") >= MOST)
        .sort("date")
        .collect()["date"]
    )
    matching: list[dt.date] = days.to_list()
    stated: dt.date = rows["date"][0]
    return stated if stated in matching else next(iter(matching), None)


def _changed_by(percent: pl.Expr) -> pl.Expr:
    """Whether a row's published change is this one, but for rounding."""
    return (col("change_pct") - percent).abs() <= PUBLISHED_CHANGE_TOLERANCE


def _check_dates(rows: pl.DataFrame, report: FileReport, batch: ImportBatch) -> None:
    """Refuses a file that is dated on a weekend or an unfinished session, or that has another day's closes."""
    days = rows["date"].unique().sort()
    twin = _day_with_same_closes(rows, batch) if len(days) == 1 else None
    repeat = sentence("error.file_repeats_closes", day=twin) if twin else ""
    for day in days:
        if day.weekday() >= 5 and not batch.calendar.is_session(day):
            earlier = batch.calendar.shift(day, -1)
            likely = sentence("error.file_repeats_session", day=earlier)
            raise report.refuse(sentence("error.file_dated_weekend", day=day, hint=repeat or likely))
        try:
            batch.calendar.finished_session(day, batch.now)
        except BadInput as error:
            raise report.refuse(sentence("error.file_dated_unfinished", day=day, cause=error, hint=repeat)) from error
    if twin and twin != days[0]:
        raise report.refuse(sentence("error.file_other_day", day=days[0], hint=repeat))


def _check_neighbours(rows: pl.DataFrame, report: FileReport, batch: ImportBatch) -> None:
    """Refuses a file whose changes do not link up with the sessions beside it, and notes a partial market."""
    days = set(rows["date"])
    shift = batch.calendar.shift
    known = batch.known("bars", shift(min(days), -1), shift(max(days), 1)).collect()
    bars = pl.concat([rows.select(BARS.columns.names()), known.join(rows, on=BARS.key, how="anti")])
    pairs = pl.DataFrame(
        [(shift(day, -1), day) for day in sorted(days | {shift(day, 1) for day in days})],
        schema=["earlier", "date"],
        orient="row",
    )
    links = (
        bars.filter(col("volume") > 0)
        .join(pairs, on="date")
        .join(bars.select("code", earlier="date", previous="close"), on=["code", "earlier"])
        .group_by("earlier", "date")
        .agg(pl.len(), fitting=(_changed_by((col("close") / col("previous") - 1) * 100)).mean())
        .filter(col("len") >= FEWEST_TO_JUDGE)
        .sort("date")
    )
    broken = links.filter(col("fitting") < MOST)
    if broken.height:
        earlier, later, _, fitting = broken.row(0)
        raise report.refuse(sentence("error.file_neighbours", later=later, earlier=earlier, share=fitting))
    if links.is_empty() and not days & set(known["date"]):
        report.findings.append("The lake has no bars on or beside this day, so the date could not be checked.")

    counts = board_counts(bars.lazy())
    thin = {*thin_days(counts)["date"], *counts.filter(pl.min_horizontal("KOSPI", "KOSDAQ") == 0)["date"]} & days
    if thin:
        report.findings.append(f"It holds only part of the market on {min(thin)}. Discovery needs both boards whole.")
