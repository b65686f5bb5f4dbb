"""Scanning the whole market on one day with formulas, and how much of it has each field."""

import datetime as dt
from dataclasses import dataclass
from typing import Annotated

import polars as pl
from msgspec import Meta, Struct
from polars import col

from bokgi.domain.errors import BadInput, RunStop
from bokgi.domain.formulas.fields import FIELDS
from bokgi.domain.formulas.functions import FUNCTIONS
from bokgi.domain.formulas.parser import parse_formula, usage_of
from bokgi.domain.formulas.tree import Formula
from bokgi.domain.strategy import Universe
from bokgi.lab.span import Span
from bokgi.lib.desk import Desk
from bokgi.lib.market.guards import flags_of
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.designations import Designation

Figure = float | str | None


class Screen(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a scan asks: the `top` stocks by `rank`, highest first, among those that meet `where`."""

    where: str | None = None
    rank: str = "market_cap"
    top: Annotated[int, Meta(ge=1)] = 20


@dataclass(frozen=True)
class ScanRow:
    code: str
    name: str
    score: float
    figures: dict[str, Figure]
    """Each field and each function over time that the formulas read, by its text."""
    overheated: bool
    overheated_reason: Reason | None
    designations: tuple[Designation, ...] | None


@dataclass(frozen=True)
class Scan:
    """A scan's result. Of the day's `eligible` stocks so many were `passing`, and of those so many had a score."""

    date: dt.date
    where: str | None
    rank: str
    demo: bool
    eligible: int
    passing: int
    scored: int
    thin_fields: dict[str, float]
    """The fields that most of the stocks lack, each with the share that has it."""
    rows: list[ScanRow]

    def frame(self) -> pl.DataFrame:
        """Returns the rows as a table, with a column for each figure, and whether the stock is overheated."""
        rows = [
            {"code": row.code, "name": row.name, "score": row.score} | row.figures | {"overheated": row.overheated}
            for row in self.rows
        ]
        schema = {"code": pl.String, "name": pl.String, "score": pl.Float64, "overheated": pl.Boolean}
        return pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema=schema)


def scan(screen: Screen, day: dt.date | None, desk: Desk) -> Scan:
    """Returns the screen's stocks as they were known on the evening of `day`, by default the lake's latest session."""
    rank = parse_formula(screen.rank)
    condition = None if screen.where is None else parse_formula(screen.where, "condition")
    if screen.top < 1:
        raise BadInput("error.scan_top")
    universe = Universe(where=screen.where)
    chain = [*universe.formulas, rank]
    market = Span(desk).market_on(day, max(formula.warm_up for formula in chain))
    panel = market.panel(chain)
    passing = panel.passing(universe)
    scored = panel.table(passing, score=rank).cast({"score": pl.Float64})
    best = scored.drop_nulls("score").sort(-col("score"), "code").head(screen.top)
    for formula, among in ((condition, panel.eligible), (rank, passing)):
        figures = {figure.text: figure for figure in formula.figures() if figure.text not in best} if formula else {}
        best = best.join(panel.table(among, **figures).drop("date", "stock"), on="code", maintain_order="left")
    names = [name for name in best.columns if name not in ("date", "code", "stock", "score")]
    flags = flags_of(market.snapshot, market.last, best["code"].to_list())
    rows = [
        ScanRow(
            row["code"],
            market.names[row["code"]],
            row["score"],
            {name: row[name] for name in names},
            **flags[row["code"]].flags(),
        )
        for row in best.iter_rows(named=True)
    ]
    return Scan(
        date=market.last,
        where=screen.where,
        rank=screen.rank,
        demo=market.snapshot.manifest.demo,
        eligible=panel.table(panel.eligible).height,
        passing=scored.height,
        scored=scored["score"].count(),
        thin_fields=panel.thin_fields(universe, [rank]),
        rows=rows,
    )


@dataclass(frozen=True)
class ListedField:
    """A field with the bars that it needs, and the share of the day's eligible stocks that have it."""

    name: str
    about: str
    warm_up: int
    coverage: float | None


@dataclass(frozen=True)
class ListedFunction:
    name: str
    usage: str
    about: str


@dataclass(frozen=True)
class Vocabulary:
    """All that a formula can name. `date` and each coverage are null while the lake has too few bars for a scan."""

    date: dt.date | None
    fields: list[ListedField]
    functions: list[ListedFunction]


def vocabulary(day: dt.date | None, desk: Desk, words: Words) -> Vocabulary:
    """Returns the fields, with their coverage on `day` or else on the lake's latest session, and the functions."""
    coverage: dict[str, float | None] = {}
    try:
        market = Span(desk).market_on(day)
    except (RunStop, BadInput):
        if day:
            raise
    else:
        day = market.last
        every_field: list[Formula] = [parse_formula(name, None) for name in FIELDS]
        panel = market.panel(every_field)
        coverage = panel.coverage(list(FIELDS), panel.eligible)
    fields = [ListedField(name, words(f"field.{name}"), FIELDS[name].warm_up, coverage.get(name)) for name in FIELDS]
    return Vocabulary(
        day, fields, [ListedFunction(name, usage_of(name), words(f"function.{name}")) for name in FUNCTIONS]
    )
