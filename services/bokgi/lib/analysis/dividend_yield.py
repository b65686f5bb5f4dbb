"""A stock's dividend yield in a study, or the reason why it is unknown. It is never 0."""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.features.dividends import trailing_dividends
from bokgi.domain.features.windows import DECIMALS
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.market.dividends import ONLY_FILE, imported_dividends, sound_dividends
from bokgi.lib.market.stock_data import SPLIT_STEP
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import DividendYield

# Yahoo's prices pass through single precision.
ROUNDING_NOISE = 1e-5
NO_DATE = pl.lit(None, pl.Date)


def dividend_yield(dossier: Dossier) -> DividendYield | Phrase | None:
    """Returns the yield, or why it is unknown. None means that the lake has no dividend of this stock at all."""
    known = sound_dividends(dossier.snapshot, [dossier.listing.code], dt.date.min)
    dividends = known.filter(col("ex_date") <= dossier.last["date"])
    if dividends.is_empty():
        return None
    year = trailing_dividends(
        dividends.select(
            "ex_date",
            ONLY_FILE,
            stock=0,
            since=dossier.date,
            until=NO_DATE,
            amount=_for_todays_share(dividends, dossier),
        ),
        imported_dividends(dossier.snapshot),
        pl.select(stock=0, date=dossier.date, complete_until=NO_DATE),
    ).row(0, named=True)
    if year["files_ended"]:
        return phrase("fundamental.dividends_end", date=year["files_end"])
    if year["overdue"]:
        return phrase("fundamental.dividend_overdue", date=dividends["ex_date"][-1])
    if year["files_begin_late"]:
        return phrase("fundamental.dividends_begin", date=year["files_begin"])
    if year["amount"] is None:
        return phrase("fundamental.dividends_unpriced")
    return DividendYield(
        share=round(year["amount"] / dossier.last["close"], DECIMALS),
        amount=round(year["amount"], 4),
        first=max(year["first"], year["files_begin"] or dt.date.min),
        last=year["last"],
    )


def _for_todays_share(dividends: pl.DataFrame, dossier: Dossier) -> pl.Series:
    """Returns each amount adjusted as the prices before its ex-date are. It is null where there are no such prices."""
    if not dossier.korean:
        return _for_todays_us_share(dividends, dossier)
    rows = dividends.join_asof(
        dossier.bars.select("date", "close"), left_on="ex_date", right_on="date", allow_exact_matches=False
    )
    return rows.select(col("amount") * col("close") / col("close_before")).to_series()


def _for_todays_us_share(dividends: pl.DataFrame, dossier: Dossier) -> pl.Series:
    """Returns each amount in the terms of the US closes, which come already restated for splits.

    A split therefore shows only in the step that `adj_close` takes on the ex-date, which is the restated amount.
    """
    bars = dossier.snapshot.scan("us_bars", dossier.bars["date"][0]).filter(symbol=dossier.listing.code).sort("date")
    adjustment = col("adj_close") / col("close")
    steps = bars.select(ex_date="date", restated=col("close").shift() * (1 - adjustment.shift() / adjustment))
    has_step = col("restated") > col("close_before") * ROUNDING_NOISE
    has_split = has_step & ((col("restated") / col("amount") - 1).abs() > SPLIT_STEP)
    rows = dividends.join(steps.collect(), on="ex_date", how="left", maintain_order="left")
    return rows.select(pl.when(has_split).then("restated").otherwise("amount")).to_series()
