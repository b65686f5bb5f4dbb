"""A stock's dividends over twelve months, as a share of its price.

The months end on the study's date, with two exceptions. A Korean dividend's amount is often decided months after its
ex-date, so while last year's payment has no known successor they end before it would drop out. And they never end
after the imported files do. What is not on record is unknown, so the yield is never 0.
"""

import datetime as dt

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.features.windows import DECIMALS
from bokgi.domain.phrases import phrase
from bokgi.lib.market.dividends import sound_dividends
from bokgi.lib.market.stock_data import SPLIT_STEP
from bokgi.research.dossier import Dossier
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import DividendYield

# From a period's first day to its last.
YEAR = 364 * DAY
# A payment may come this much earlier, or become known this much later, than a year after the last of its kind.
EARLY_BY = 45 * DAY
LATE_BY = 120 * DAY
# Files say nothing of the days that they cover, so their first and last rows stand for that, within these limits.
FILES_END_WITHIN = 45 * DAY
FILES_BEGIN_WITHIN = 92 * DAY
# Yahoo's prices pass through single precision.
ROUNDING_NOISE = 1e-5
FROM_FILE = col("source").str.starts_with("file:")


def dividend_yield(dossier: Dossier) -> DividendYield | Phrase | None:
    """Returns the yield, or why it is unknown. None means that the lake has no dividend of this stock at all."""
    known = sound_dividends(dossier.snapshot, [dossier.listing.code], dt.date.min)
    dividends = known.filter(col("ex_date") <= dossier.last["date"])
    if dividends.is_empty():
        return None
    last = _period_end(dividends["ex_date"].to_list(), dossier.date)
    earliest = dt.date.min
    # A vendor is asked about this very stock whenever it is studied, and grades the rows that it meets.
    if dividends.select((FROM_FILE & col("grade").is_null()).all()).item():
        earliest, latest = _span_of_files(dividends["source"], dossier)
        if dossier.date - latest > FILES_END_WITHIN:
            return phrase("fundamental.dividends_end", date=latest)
        last = min(last, latest)
    if dossier.date - last > LATE_BY:
        return phrase("fundamental.dividend_overdue", date=dividends["ex_date"][-1])
    first = last - YEAR
    if earliest > first + FILES_BEGIN_WITHIN:
        return phrase("fundamental.dividends_begin", date=earliest)
    amounts = _for_todays_share(dividends.filter(col("ex_date").is_between(first, last)), dossier)
    if amounts.is_empty() or amounts.has_nulls():
        return phrase("fundamental.dividends_unpriced")
    amount = float(amounts.sum())
    share = amount / dossier.last["close"]
    return DividendYield(share=round(share, DECIMALS), amount=round(amount, 4), first=max(first, earliest), last=last)


def _period_end(ex_dates: list[dt.date], today: dt.date) -> dt.date:
    """Returns today, or else the last day of the year that began with a payment whose successor is not yet known."""
    awaiting = (ex_date + YEAR for ex_date in ex_dates if ex_date + YEAR - EARLY_BY > ex_dates[-1])
    return min(today, *awaiting)


def _span_of_files(sources: pl.Series, dossier: Dossier) -> tuple[dt.date, dt.date]:
    """Returns the first ex-date in these imported files, and the last day on which they have news, for any stock."""
    rows = dossier.snapshot.scan("dividends").filter(col("source").is_in(sources.implode()))
    gone_ex = col("ex_date").filter(col("ex_date") <= dossier.date)
    latest = pl.max_horizontal(gone_ex.max(), col("known_at").max().dt.date())
    first, last = rows.select(first=gone_ex.min(), last=latest).collect().row(0)
    return first, last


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
    rows = dividends.join(steps.collect(), on="ex_date", how="left")
    return rows.select(pl.when(has_split).then("restated").otherwise("amount")).to_series()
