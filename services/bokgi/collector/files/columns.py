"""Another program's columns as typed values, under the lake's names and in its units."""

from collections.abc import Iterable, Sequence

import polars as pl
from polars import col

from bokgi.collector.files.cells import typed_rows
from bokgi.collector.files.headers import KIWOOM, Header
from bokgi.collector.files.reading import FileReport, ImportBatch, format_figure
from bokgi.collector.files.table_files import PLACE, Sheet, TableFile
from bokgi.domain.errors import sentence
from bokgi.lib.store.lake.tables import OHLC, Table

ABBREVIATED = r"^(\d+\.?\d*)([KMB])$"
ABBREVIATIONS = {"K": 10**3, "M": 10**6, "B": 10**9}
# yfinance writes each day as its exchange's midnight.
ZONED_MIDNIGHT = r"[ T]00:00:00[-+]\d\d:?\d\d$"


def take_columns(
    sheet: Sheet, header: Header, names: Iterable[str], report: FileReport, batch: ImportBatch
) -> TableFile:
    """Returns the sheet's cells for those of `names` that its header has, and notes their titles in the report."""
    used = {name: header.columns[name] for name in names if header.has(name)}
    for name, column in used.items():
        if header.repeats(name):
            raise report.refuse(sentence("error.file_two_tables", column=column.title))
    report.columns |= {name: column.title for name, column in used.items()}
    if key := used.get("date") or used.get("code"):
        sheet.leave_out_totals(key.position)
    file = sheet.take(Table("", pl.Schema(), ()), {name: column.position for name, column in used.items()})
    batch.notes += file.notes
    return file


def read_values(file: TableFile, header: Header, types: pl.Schema, report: FileReport) -> pl.DataFrame:
    """Returns the cells as typed values in the lake's units. Any cell may be empty, as is a column that is absent."""
    text = [name for name, dtype in file.cells.schema.items() if dtype == pl.String]
    cells = file.cells
    if "date" in text:
        cells = cells.with_columns(col("date").str.strip_prefix("'").str.replace(ZONED_MIDNIGHT, ""))
    if "code" in text and "code" in types:
        cells = cells.with_columns(col("code").str.replace(r"(?i)^A?(\d\w{5})(\.K[SQ])?$", "${1}"))
    if header.maker == KIWOOM:
        # A price's sign is the day's direction.
        cells = cells.with_columns(
            col(name).str.strip_chars_start("+-−") if name in text else col(name).abs() for name in OHLC
        )
    if "volume" in text and cells["volume"].str.contains(ABBREVIATED).any():
        digits, letter = (col("volume").str.extract(ABBREVIATED, group) for group in (1, 2))
        shares = (digits.cast(pl.Float64) * letter.replace_strict(ABBREVIATIONS, default=None)).round().cast(pl.Int64)
        cells = cells.with_columns(volume=pl.coalesce(shares.cast(pl.String), "volume"))
        report.units.append("Volumes such as 1.25M were written out, so they are rounded.")

    scales = {name: header.columns[name].scale for name in types if name in cells and header.columns[name].scale > 1}
    report.units += [f"{header.columns[name].title} was multiplied by {scale:,}." for name, scale in scales.items()]
    names = tuple(types)
    loose = Table("", pl.Schema({**types, **dict.fromkeys(scales, pl.Float64())}), (), nullable=names, optional=names)
    rows = typed_rows(TableFile(file.path, loose, cells, file.separator))
    return rows.with_columns((col(name) * scale).round(4).cast(types[name]) for name, scale in scales.items())


def require_cells(file: TableFile, rows: pl.DataFrame, names: Sequence[str]) -> None:
    """Refuses the file if one of these columns has an empty cell."""
    for name in names:
        if (empty := rows.filter(col(name).is_null())).height:
            raise file.refuse(empty[PLACE][0], sentence("error.file_cell_required", column=name, hint=""))


def require_agreement(rows: pl.DataFrame, name: str, given: object, report: FileReport) -> None:
    """Refuses the file if its column differs from the option of the same name.

    An option supplies what a file lacks. It never relabels what the file says.
    """
    if given is not None and (other := rows.filter(col(name) != pl.lit(given))).height:
        raise report.refuse(
            sentence("error.file_contradicts_option", name=name, found=format_figure(other[name][0]), given=given)
        )
