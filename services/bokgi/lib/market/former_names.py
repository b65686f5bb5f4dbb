"""The names that Korean stocks have gone by, other than those in today's listing."""

from collections.abc import Callable

import polars as pl
from polars import col

# KRX begins a filing's title with the company's name of that day: (주)한글과컴퓨터 주주총회소집결의.
FILER_NAMES = (r"^(?:\(주\)|주식회사) ?(\S+) ", r"^([^\s(\[]+?) ?(?:\(주\)|주식회사) ")


def other_names(scan: Callable[[str], pl.LazyFrame]) -> pl.DataFrame:
    """Returns each `code` and `name` that the table of former names, or the title of a filing, has.

    `scan` reads a table of the lake.
    """
    filers = scan("disclosures").select(
        "code", name=pl.coalesce(col("title").str.extract(name) for name in FILER_NAMES)
    )
    stored = scan("former_names").select("code", name="former_name")
    return pl.concat([stored, filers.drop_nulls()]).unique().sort("code", "name").collect()


def names_other_than(listing: pl.DataFrame, named: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows of `named` whose stock the listing calls otherwise, with their `name` as `former_name`."""
    both = named.join(listing.select("code", listed_name="name"), on="code")
    other = both.filter(col("name") != col("listed_name")).drop("listed_name")
    return other.unique(["code", "name"], keep="first", maintain_order=True).rename({"name": "former_name"})
