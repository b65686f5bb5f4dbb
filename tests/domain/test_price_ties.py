"""A tie between quoted prices stays one, whatever factor adjusts them."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

from bokgi.domain.features import chart, orderflow, patterns
from bokgi.domain.features.prices import adjust
from bokgi.domain.features.windows import trailing_windows

BARS = 400
SUMMARIES = {
    patterns.summarise_swings: patterns.SWING_BARS,
    patterns.summarise_signals: patterns.SIGNAL_BARS,
    patterns.volume_profile: patterns.PROFILE_BARS,
    orderflow.flow_figures: orderflow.FLOW_BARS,
}


def coarse_bars(random):
    """A stock that moves by a few ticks, so that many of its prices tie."""
    ticks = 800 + random.integers(-3, 4, BARS).cumsum()[:, None] + random.integers(-5, 6, (BARS, 4))
    prices = {"open": ticks[:, 0], "high": ticks.max(axis=1), "low": ticks.min(axis=1), "close": ticks[:, 1]}
    bars = pl.DataFrame({name: 100 * values for name, values in prices.items()})
    return bars.with_columns(
        date=pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 1, 1) + dt.timedelta(days=BARS - 1)),
        code=pl.lit("000010"),
        change_pct=None,
        volume=random.lognormal(9, 1, BARS).astype(int),
    ).with_columns(value=col("volume") * col("close"))


def figures(bars, steps, summary):
    marked = patterns.mark_bars(chart.with_atr_and_extremes(chart.with_value_area(adjust(bars, pl.Series(steps)))))
    return summary(trailing_windows(marked, marked.select("date", "code"), SUMMARIES[summary]))


@pytest.mark.parametrize("summary", SUMMARIES)
@pytest.mark.parametrize("seed", range(3))
def test_a_charts_figures_do_not_depend_on_where_its_factor_began(seed, summary):
    random = np.random.default_rng(seed)
    bars = coarse_bars(random)
    quoted = figures(bars, np.ones(BARS), summary)

    # Halfway, five shares become one.
    is_later = pl.int_range(pl.len()) >= BARS // 2
    merged = bars.with_columns(col("open", "high", "low", "close") * pl.when(is_later).then(5).otherwise(1))
    merged = merged.with_columns(col("volume") / pl.when(is_later).then(5).otherwise(1))
    steps = np.ones(BARS)
    steps[[0, BARS // 2]] = random.uniform(1, 3), 0.2

    assert quoted.height > BARS / 2
    scale_free = pl.exclude("cvd_last")
    assert_frame_equal(figures(merged, steps, summary).select(scale_free), quoted.select(scale_free))
