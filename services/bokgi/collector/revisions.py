"""What becomes of a stored row when another with its key arrives.

| Stored      | Arrives                   | Outcome                                                       |
|-------------|---------------------------|---------------------------------------------------------------|
| anything    | from a user's file        | corrected, for every date                                     |
| provisional | final, or its own update  | replaced, for every date                                      |
| provisional | a final day without it    | withdrawn, for every date                                     |
| provisional | itself, as superseded     | withdrawn, for every date                                     |
| final       | changed by its own vendor | revised: earlier dates still see the old value                |
| anything    | from a second source      | kept, and graded confirmed or conflicting                     |

A provisional figure cannot contradict a final one. Whatever a vendor's row displaces, or fails to, stays in
the file with a `superseded_at`.
"""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from polars import col

from bokgi.domain.news import RESTRICTED_SOURCES
from bokgi.lib.store.lake.tables import CONFIRMED, CONFLICTING, INSTANT, Table

# Sources round differently, and some pass through single precision.
AGREEMENT = 1e-4
BLANKS = ("", "-")


class Merged(NamedTuple):
    """A file's rows after a merge, and the counts of what changed."""

    rows: pl.DataFrame
    added: int
    replaced: int
    revised: int = 0
    withdrawn: int = 0
    confirmed: int = 0
    conflicting: int = 0


def merge_corrections(table: Table, stored: pl.DataFrame, incoming: pl.DataFrame) -> Merged:
    """Returns the stored rows with the incoming ones in their place, for every date."""
    content = table.columns.names()
    current = stored.filter(col("superseded_at").is_null())
    added = incoming.join(current, on=content, how="anti", nulls_equal=True)
    replaced = current.join(incoming, on=table.replaced_by or table.key, how="semi", nulls_equal=True).join(
        incoming, on=content, how="anti", nulls_equal=True
    )
    untouched = stored.join(replaced, on=table.key, how="anti", nulls_equal=True, maintain_order="left")
    return Merged(pl.concat([untouched, added]), added.height, replaced.height)


def merge_listings(table: Table, pieces: Sequence[pl.DataFrame], stored: pl.DataFrame) -> pl.DataFrame:
    """Returns one listing from several: each cell from the first vendor that has it, or else as it is stored.

    A stock that a vendor lists is not delisted.
    """
    names = table.columns.names()
    text = col(pl.String)
    fetched = pl.concat(pieces).with_columns(pl.when(~text.str.strip_chars().is_in(BLANKS)).then(text).name.keep())
    if "delisting_date" in names:
        named = col("code").is_in(fetched.drop_nulls("name")["code"].implode())
        stored = stored.with_columns(delisting_date=pl.when(~named).then("delisting_date"))
    rows = pl.concat([fetched, stored.select(names)], how="diagonal")
    filled = rows.group_by(table.key).agg(pl.all().drop_nulls().first())
    return filled.drop_nulls([name for name in names if name not in table.nullable])


def _old(name: str) -> pl.Expr:
    """Returns the stored row's column, in a join of incoming rows with stored ones."""
    return col(f"{name}_old")


def _agree(table: Table, name: str) -> pl.Expr:
    """Whether the incoming and the stored row agree on this column, but for rounding."""
    if table.columns[name].is_float():
        return col(name).is_close(_old(name), rel_tol=AGREEMENT)
    return col(name) == _old(name)


def _outcomes(table: Table) -> dict[str, pl.Expr]:
    """Returns columns for each incoming row beside the stored one: what happens, and the grade of the row in use."""
    same = pl.all_horizontal(
        True, *(col(name).eq_missing(_old(name)) for name in table.columns if name not in table.key)
    )
    same_source = col("source") == _old("source")
    final = ~col("provisional").fill_null(False)
    was_final = ~_old("provisional").fill_null(False)
    # Null where there is nothing to compare.
    agree = (
        pl.all_horizontal(_agree(table, name) for name in table.figures) if table.figures else pl.lit(None, pl.Boolean)
    )
    # A copy that no model may read must not keep out one that it may.
    less_restricted = _old("source").is_in(RESTRICTED_SOURCES) & ~col("source").is_in(RESTRICTED_SOURCES)
    outcome = (
        pl.when(less_restricted | (~was_final & (final | (same_source & ~same))))
        .then(pl.lit("replace"))
        .when(was_final & final & same_source & ~same)
        .then(pl.lit("revise"))
        .when(~same_source & ~agree & (final | ~was_final) & _old("grade").ne_missing(CONFLICTING))
        .then(pl.lit("dissent"))
        .when(~same_source & agree & _old("grade").is_null())
        .then(pl.lit("confirm"))
    )
    grade = (
        pl.when(outcome == "dissent")
        .then(pl.lit(CONFLICTING))
        .when(~same_source & agree)
        .then(pl.lit(CONFIRMED))
        .when(same_source & agree)
        .then(_old("grade"))
    )
    return {"outcome": outcome, "same": same, "grade": grade}


def _is_stray(rows: pl.DataFrame) -> pl.Expr:
    """Whether a row is still provisional on a day that is mostly final in `rows`.

    A user's few corrections do not settle a day.
    """
    current = col("superseded_at").is_null()
    provisional = col("provisional").fill_null(False)
    days = rows.lazy().filter(current).group_by("date").agg(share=provisional.mean()).filter(col("share") < 0.5)
    return current & provisional & col("date").is_in(days.collect()["date"].implode())


def _withdraw(table: Table, stored: pl.DataFrame, unwanted: pl.DataFrame) -> Merged:
    """Marks as superseded the stored provisional rows that have the keys of `unwanted`."""
    provisional = stored.with_row_index("row").filter(col("superseded_at").is_null(), "provisional")
    numbers = provisional.join(unwanted, on=table.key, how="semi")["row"]
    is_withdrawn = pl.int_range(pl.len()).is_in(numbers.implode())
    rows = stored.with_columns(superseded_at=pl.when(is_withdrawn).then("known_at").otherwise("superseded_at"))
    return Merged(rows, added=0, replaced=0, withdrawn=len(numbers))


def merge_vendor_rows(table: Table, stored: pl.DataFrame, incoming: pl.DataFrame, fetched_at: dt.datetime) -> Merged:
    """Merges a vendor's rows into the stored ones, by the rules in this module's table."""
    if incoming["superseded_at"].count():
        return _withdraw(table, stored, incoming)
    columns = table.stored_columns.names()
    now = pl.lit(fetched_at).cast(INSTANT)
    numbered = stored.with_row_index("row")
    current = numbered.filter(col("superseded_at").is_null())
    new = incoming.join(current, on=table.key, how="anti", nulls_equal=True)
    if table.whole_days:
        new = new.filter(~_is_stray(current))
    matched = (
        incoming.join(current, on=table.key, suffix="_old", nulls_equal=True)
        .with_columns(**_outcomes(table))
        .drop_nulls("outcome")
    )

    def incoming_with(*outcomes: str) -> pl.DataFrame:
        """Returns the incoming rows that have one of these outcomes."""
        return matched.filter(col("outcome").is_in(outcomes))

    def stored_under(rows: pl.DataFrame) -> pl.DataFrame:
        """Returns the stored rows that these incoming rows met, each with its new grade."""
        return rows.select("row", new_grade="grade").join(numbered, on="row")

    never_read = {"superseded_at": col("known_at")}
    revised_at = pl.max_horizontal(now, "known_at")
    pieces = [
        numbered.join(matched, on="row", how="anti", maintain_order="left"),
        new,
        incoming_with("replace"),
        stored_under(incoming_with("replace").filter(~col("same"))).with_columns(**never_read),
        incoming_with("revise").with_columns(known_at=pl.max_horizontal(now, _old("known_at"))),
        stored_under(incoming_with("revise")).with_columns(superseded_at=revised_at),
        stored_under(incoming_with("confirm", "dissent")).with_columns(grade="new_grade"),
        incoming_with("dissent").with_columns(**never_read),
    ]
    rows = pl.concat(piece.select(columns) for piece in pieces)
    stray = _is_stray(rows) if table.whole_days else pl.lit(False)
    displacing = incoming_with("replace", "revise").height
    return Merged(
        rows.with_columns(superseded_at=pl.when(stray).then("known_at").otherwise("superseded_at")),
        added=new.height + displacing,
        replaced=displacing,
        revised=incoming_with("revise").height,
        withdrawn=rows.filter(stray).height,
        confirmed=matched.filter(col("grade") == CONFIRMED, _old("grade").ne_missing(CONFIRMED)).height,
        conflicting=incoming_with("dissent").height,
    )
