"""Finding and opening a user's table files, up to the point where each cell has a column."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes
from polars import col

from bokgi.domain.errors import BadInput, suggestion
from bokgi.runtime.lake.tables import TABLES, Table

MAX_FILE_BYTES = 2 * 1024**3
SUFFIXES = (".parquet", ".csv", ".tsv")
SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 30
HEADER_SEARCH_CHARACTERS = 100_000
# The table's name, then anything that is not a letter: bars.csv, bars_2025.csv, "bars (1).csv".
FILE_NAME = re.compile(rf"({'|'.join(TABLES)})(?![a-z])", re.IGNORECASE)
PLACE = "place in file"


@dataclass
class TableFile:
    path: Path
    table: Table
    cells: pl.DataFrame
    """The table's columns as the file has them, and each row's number in `PLACE`."""
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def refuse(self, place: int, problem: str) -> BadInput:
        return BadInput(f"{self.path}, row {place}: {problem} Nothing was imported.")


def table_of(path: Path) -> Table | None:
    match = FILE_NAME.match(path.name)
    return TABLES[match[1].lower()] if match and path.suffix.lower() in SUFFIXES else None


def find_files(paths: Sequence[Path]) -> tuple[dict[Path, Table], list[Path]]:
    """The table files among `paths` and directly inside its folders, and the files passed over there."""
    naming = f"Name it TABLE.parquet or TABLE.csv, where TABLE is one of: {', '.join(TABLES)}."
    found: dict[Path, Table] = {}
    skipped: list[Path] = []
    for path in paths:
        if not path.exists():
            raise BadInput(f"{path} does not exist.")
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        named = {file: table for file in files if file.is_file() and (table := table_of(file))}
        if not named:
            problem = "holds no table file" if path.is_dir() else "does not say which table it is"
            raise BadInput(f"{path} {problem}. {naming}")
        found |= named
        skipped += [
            file for file in files if file not in named and file.suffix != ".md" and not file.name.startswith(".")
        ]
    return found, skipped


def open_table_file(path: Path, table: Table) -> TableFile:
    size = path.stat().st_size
    if size == 0:
        raise BadInput(f"{path} is empty. Nothing was imported.")
    if size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES // 1024**3} GB. Split it, say by year.")
    try:
        file = _open_parquet(path, table) if path.suffix.lower() == ".parquet" else _open_text(path, table)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error) as error:
        detail = str(error).splitlines()[0][:200]
        raise BadInput(f"{path} is cut off or damaged ({detail}). Nothing was imported.") from error
    if file.cells.is_empty():
        raise BadInput(f"{path} has no rows. Nothing was imported.")
    return file


def _plain(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def _pick_columns(path: Path, table: Table, header: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """The position of each of the table's columns, and a note on any others."""
    names = [_plain(name) for name in header]
    others = [name for name in names if name and name not in table.columns]
    for name in table.columns:
        if names.count(name) > 1:
            raise BadInput(f"{path} has the column {name!r} twice. Nothing was imported.")
        if name not in names and name not in table.optional:
            raise BadInput(
                f"{path} lacks the column {name!r}.{suggestion(name, others).replace('Did you mean', 'Is it')} "
                f"The columns of {table.name} are: {', '.join(table.columns)}. Nothing was imported."
            )
    notes = [f"{path.name}: ignored the columns {', '.join(others)}."] if others else []
    return {name: names.index(name) for name in table.columns if name in names}, notes


def _open_parquet(path: Path, table: Table) -> TableFile:
    rows = pl.read_parquet(path, glob=False)
    positions, notes = _pick_columns(path, table, rows.columns)
    cells = rows.select(pl.nth(position).alias(name) for name, position in positions.items())
    return TableFile(path, table, cells.with_row_index(PLACE, 1), notes=notes)


def _read_text(path: Path) -> str:
    # Judged on more than its first letters, sound UTF-8 with an accent in it can pass for CP949.
    decoded = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "cp949", "utf_16"], threshold=10, steps=1, chunk_size=4
    ).best()
    if decoded is None:
        raise BadInput(f"{path} is not text in UTF-8, CP949 or UTF-16, or is cut off. Nothing was imported.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def _open_text(path: Path, table: Table) -> TableFile:
    text = _read_text(path)
    header_line, separator, header = _find_header(text[:HEADER_SEARCH_CHARACTERS], table)
    positions, notes = _pick_columns(path, table, header)
    last_line = text[text.rfind("\n") + 1 :]

    # One more column than the header has, to catch a row that an unquoted separator has pushed aside.
    names = [str(position) for position in range(len(header) + 1)]
    body = "\n".join([separator * len(header), *text.split("\n", header_line)[header_line:]]).encode()
    del text  # A whole market's bars are hundreds of megabytes.
    rows = (
        pl.scan_csv(body, separator=separator, has_header=False, new_columns=names, infer_schema=False)
        .with_row_index(PLACE, header_line)
        .with_columns(col(names).str.strip_chars())
        .filter(pl.any_horizontal(col(names) != ""))
        .collect()
    )
    cells = rows.select(PLACE, *(col(str(position)).alias(name) for name, position in positions.items()))
    file = TableFile(path, table, cells, separator, notes)

    if (overlong := rows.filter(col(names[-1]) != "")).height:
        raise file.refuse(overlong[PLACE][0], f"it has more cells than the header. Quote any {separator!r}.")
    if cells.height and last_line.strip():
        # An odd quote closes a cell that began on an earlier line, so this line is only part of its row.
        whole_row = last_line.count('"') % 2 == 0
        lacks_cells = whole_row and len(_split(last_line, separator)) <= max(positions.values())
        if lacks_cells or (positions.get("code") == len(header) - 1 and _last_is_short(cells["code"])):
            raise file.refuse(cells[PLACE][-1], "the file ends in the middle of this row, so it is cut off.")
        notes.append(f"{path.name}: the last row has no line ending. Check that the file is not cut off.")
    return file


def _last_is_short(codes: pl.Series) -> bool:
    """Half a code would be padded with zeros into another stock's."""
    widths = codes.str.len_chars().fill_null(0)
    return widths.head(-1).n_unique() == 1 and bool(widths[-1] < widths[0])


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(opening: str, table: Table) -> tuple[int, str, list[str]]:
    """The line, and the separator, that show most of the table's columns: a title may stand above it."""
    candidates = [
        (number, separator, _split(line, separator))
        for number, line in enumerate(opening.split("\n")[:HEADER_SEARCH_LINES], 1)
        for separator in SEPARATORS
    ]
    return max(candidates, key=lambda candidate: len({*map(_plain, candidate[2])} & {*table.columns}))
