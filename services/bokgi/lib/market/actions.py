"""The table of corporate actions as a snapshot knows it, and the prices that are adjusted by it.

The table is worked out whenever bars are read: from their resets and listed shares, and from the lake's reported
actions, which win. So a revised bar revises its action.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from math import prod

import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from polars import col

from bokgi.domain.actions import evidence, reported
from bokgi.domain.actions.evidence import NewListing
from bokgi.domain.actions.resets import Reset, find_resets, may_be_reset
from bokgi.domain.features import prices
from bokgi.domain.features.windows import in_stock_order, previous_of_stock, stock_number
from bokgi.domain.money import to_decimal
from bokgi.lib.market.dividends import read_dividends
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.actions import Action

RESET_COLUMNS = ("date", "code", "market", "open", "close", "volume", "change_pct", "market_cap")


def read_bars(
    snapshot: Snapshot, first: dt.date | None, last: dt.date | None, codes: Iterable[str] | None, *more: str
) -> "ActionTable":
    """Reads the bars of these stocks, or of all, and returns the table of their actions. `more` are further columns."""
    return ActionTable(snapshot, in_stock_order(snapshot.bars([*prices.BAR_COLUMNS, *more], first, last, codes)))


def read_adjustments(snapshot: Snapshot, first: dt.date, last: dt.date, codes: pl.Series) -> pl.DataFrame:
    """Returns the `ActionTable.adjustments` of these stocks. Only the few that have a reset are put in order."""
    rows = snapshot.scan("bars", first, last).select(RESET_COLUMNS)
    bars = (rows.clear() if codes.is_empty() else rows).collect()
    moves = bars.with_columns(close_before=previous_of_stock(bars, "close"))
    candidates = moves.lazy().filter(may_be_reset(col("close_before"))).select("code").collect()
    wanted = candidates.filter(col("code").is_in(codes.implode()))["code"]
    return ActionTable(snapshot, in_stock_order(bars.filter(col("code").is_in(wanted.implode())))).adjustments()


class ActionTable(Struct, frozen=True, dict=True):
    """The corporate actions within some raw bars, which are sorted by code and date."""

    snapshot: Snapshot
    bars: pl.DataFrame

    def adjusted(self) -> pl.DataFrame:
        """Returns the bars with their prices adjusted for the actions."""
        return prices.adjust(self.bars, self.steps())

    def steps(self) -> pl.Series:
        """Returns the step of each bar's actions, which is 1 where there is none."""
        rows = pl.Series(self._steps.keys(), dtype=pl.UInt32)
        return pl.ones(self.bars.height, eager=True).scatter(rows, list(self._steps.values()))

    def adjustments(self) -> pl.DataFrame:
        """Returns each stock's `factor` and `unlisted_step`, `since` each day on which one of them changed."""
        unlisted = self.unlisted_steps()
        rows = pl.Series(sorted({*self._steps, *(unlisted != unlisted.shift()).arg_true()}), dtype=pl.UInt32)
        steps = pl.Series([self._steps.get(row, 1.0) for row in rows], dtype=pl.Float64)
        changes = self.bars[rows].select(
            stock=stock_number(col("code")), since="date", factor=steps, unlisted_step=unlisted[rows]
        )
        return changes.with_columns(col("factor").cum_prod().over("stock"))

    def actions(self) -> list[Action]:
        """Returns every action that matters to a holder, oldest first, with what has become known of it since."""
        if self.bars.is_empty():
            return []
        codes = set(self.bars["code"].unique())
        unexplained = {reset.code for reset, actions in self._by_reset.items() if actions[0].kind == "unexplained"}
        dividends = read_dividends(self.snapshot, unexplained, self._first_day) if unexplained else []
        found = [
            reported.with_distribution(self._with_bonus_shares(action, reset), dividends)
            for reset, actions in self._by_reset.items()
            for action in actions
        ]
        found += [
            report
            for report, reset in self._reports.items()
            if reset is None and report.kind in reported.WITHOUT_RESET and report.code in codes
        ]
        merged = {action.code for action in found if action.kind == "merger"}
        found += self._delistings(codes - merged)
        return sorted(filter(evidence.is_material, found), key=lambda action: action.date)

    def unlisted_steps(self) -> pl.Series:
        """Returns by how much each bar's market cap is too low, as the stock has gone ex for shares yet to be listed.

        That is the step of a recent fall in its base price, which no rise in its listed shares has followed.
        """
        issues = [
            (reset.row, reset.code, reset.shares, reset.price_step)
            for reset, actions in self._by_reset.items()
            if all(action.kind in ("unexplained", "bonus", "rights") for action in actions)
            and not reset.after_halt
            and reset.price_step >= evidence.SMALLEST_BONUS
        ]
        schema = pl.Schema({"row": pl.Int64, "issuer": pl.String, "shares_then": pl.Float64, "step": pl.Float64})
        end = (col("row") + evidence.BONUS_SESSIONS).clip(upper_bound=self.bars.height)
        after = pl.DataFrame(issues, schema, orient="row").with_columns(row=pl.int_ranges("row", end)).explode("row")
        is_unlisted = col("market_cap") / col("close") < col("shares_then") * evidence.SMALLEST_BONUS
        waiting = (
            after.hstack(self.bars.select("code", "close", "market_cap")[after["row"]])
            .filter(col("code") == col("issuer"), is_unlisted)
            .group_by("row")
            .agg(col("step").product())
        )
        return pl.ones(self.bars.height, eager=True).scatter(waiting["row"], waiting["step"])

    @cached_property
    def _steps(self) -> dict[int, float]:
        """The step of the actions at each reset, by the index of its bar."""
        return {reset.row: prod(action.step for action in actions) for reset, actions in self._by_reset.items()}

    @cached_property
    def _first_day(self) -> dt.date:
        first: dt.date = self.bars.select(col("date").min()).item()
        return first

    @cached_property
    def _resets(self) -> list[Reset]:
        return find_resets(self.bars)

    @cached_property
    def _by_reset(self) -> dict[Reset, list[Action]]:
        """The actions at each reset, by what was known on its day."""
        if not self._resets:
            return {}
        told: dict[Reset | None, list[Action]] = defaultdict(list)
        for report, reset in self._reports.items():
            told[reset].append(report)
        listings = self._new_listings({reset.date for reset in self._resets if evidence.may_be_spin_off(reset)})
        return {
            reset: reported.at_reset(told[reset], reset)
            if reset in told
            else [evidence.explain(reset, listings.get(reset.date, ()))]
            for reset in self._resets
        }

    @cached_property
    def _reports(self) -> dict[Action, Reset | None]:
        """The reported actions that have taken effect, each with its reset if it has one."""
        if not self.snapshot.periods("actions"):
            return {}
        rows = self.snapshot.scan("actions", self._first_day - reported.RESET_AFTER, self.snapshot.as_of.date())
        wanted = rows.filter(col("code").is_in(self.bars["code"].unique().implode())).sort("code", "date", "kind")
        found = {}
        for row in wanted.collect().iter_rows(named=True):
            report = Action(
                code=row["code"],
                date=row["date"],
                kind="reduction" if row["kind"] == "split" and row["ratio"] < 1 else row["kind"],
                evidence="schedule",
                step=1.0,
                ratio=Decimal(0) if row["kind"] == "merger" else _optional_decimal(row["ratio"]),
                new_code=row["new_code"],
                new_ratio=_optional_decimal(row["new_ratio"]),
                amount=_optional_decimal(row["amount"]),
                listed=row["listed"],
            )
            reset = reported.reset_of(report, self._resets)
            found[self._with_new_stock(report, reset.date if reset else report.date)] = reset
        return found

    def _with_new_stock(self, report: Action, day: dt.date) -> Action:
        """Returns a spin-off or a merger with the other stock's name, and its close on that day if it has one."""
        if report.new_code is None:
            return report
        names = self.snapshot.scan("instruments").filter(code=report.new_code).collect()["name"]
        closes = self.snapshot.bars(["close"], day, day, [report.new_code])["close"]
        return replace(
            report, new_name=next(iter(names), report.new_code), new_close=_optional_decimal(next(iter(closes), None))
        )

    def _new_listings(self, days: Collection[dt.date]) -> dict[dt.date, list[NewListing]]:
        """Returns, by day, the stocks that listed on it."""
        if not days:
            return {}
        instruments = self.snapshot.scan("instruments").filter(col("listing_date").is_in(list(days)))
        new = instruments.select("code", "listing_date", "name").collect().rows()
        if not new:
            return {}
        codes, dates, _ = zip(*new, strict=True)
        names = {(code, day): name for code, day, name in new}
        bars = self.snapshot.bars(("code", "date", "market_cap", "close"), min(dates), max(dates), codes)
        rows = bars.select("code", "date", col("market_cap") / col("close"), "close").rows()
        listings = defaultdict(list)
        for code, day, shares, close in sorted(rows):
            if (code, day) in names:
                listings[day].append(NewListing(code, names[code, day], shares, close))
        return listings

    def _with_bonus_shares(self, action: Action, reset: Reset) -> Action:
        """Returns the action as a bonus issue if the listed shares have since risen to match, or else as it is."""
        if not (sessions := evidence.bonus_sessions(action)):
            return action
        shares = col("market_cap") / col("close")
        later = self.bars.slice(reset.row - 1, sessions + 2).filter(code=reset.code)
        rises = later.select("date", rise=shares / shares.shift()).filter(col("rise") > 1 + evidence.PRICE_TOLERANCE)
        return evidence.with_bonus_shares(action, reset, rises.rows())

    def _delistings(self, codes: Collection[str]) -> Sequence[Action]:
        """Returns an action for each of these stocks that has been delisted, and has no bar since."""
        last_bars = self.bars.group_by("code").agg(last=col("date").max())
        rows = self.snapshot.scan("instruments").filter(col("code").is_in(list(codes))).collect()
        gone = rows.join(last_bars, on="code").filter(
            col("delisting_date").is_between("last", self.snapshot.as_of.date(), closed="right")
        )
        return [
            reported.delisting(code, day) for code, day in gone.sort("code").select("code", "delisting_date").rows()
        ]


def _optional_decimal(number: float | None) -> Decimal | None:
    return None if number is None else to_decimal(number)
