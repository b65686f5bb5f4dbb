"""Copies of every stock under new codes, in one folder a year: python -m benchmarks.twins MARKET OUT COPIES"""

import sys
from pathlib import Path
from string import ascii_uppercase

import polars as pl

BY_STOCK = ("instruments", "themes", "financials", "intraday")


def main(market: Path, out: Path, copies: int) -> None:
    codes = pl.read_parquet(market / "instruments.parquet", columns=["code"]).with_row_index()
    # No real code begins with a letter.
    twins = pl.concat(
        codes.select("code", twin=letter + pl.col("index").cast(pl.String).str.zfill(5))
        for letter in ascii_uppercase[:copies]
    )

    def write(rows: pl.DataFrame, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        copied = rows.join(twins, on="code").with_columns(code="twin").drop("twin")
        # A theme snapshot is replaced whole, so it must hold the originals too.
        pl.concat([rows, copied] if path.stem == "themes" else [copied]).write_parquet(path)

    for table in BY_STOCK:
        write(pl.read_parquet(market / f"{table}.parquet"), out / "stocks" / f"{table}.parquet")
    for (year,), bars in pl.read_parquet(market / "bars.parquet").group_by(pl.col("date").dt.year()):
        write(bars, out / str(year) / "bars.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
