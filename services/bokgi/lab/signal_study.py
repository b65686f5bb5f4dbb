"""What followed each signal, 5 and 20 sessions on, from the next open and before costs.

A stock signal is compared with the rest of the same day's universe, so that a good month for the market
cannot flatter it. A macro signal is compared with all days.
"""

import datetime as dt
from collections.abc import Iterable

import numpy as np
import polars as pl

from bokgi.domain.estimates import Floats, estimate, estimate_difference, rounded
from bokgi.domain.strategy import Strategy
from bokgi.lab.history import History
from bokgi.lab.signal_tallies import HORIZONS, MIN_CROSS_SECTION, TALLIES, Probe, all_tallies, probes_of
from bokgi_contracts.core.evidence import Estimate, Horizon, SignalRecord

TWO_STAR_MARGINS = 1.5  # Of the 95% interval's half-width: about three standard errors.


def signal_records(history: History, strategy: Strategy, dates: Iterable[dt.date]) -> dict[dt.date, list[SignalRecord]]:
    """Returns every signal's record as of each of these days, from the windows that had closed by then."""
    rows = all_tallies(strategy, history)
    by_probe = rows.partition_by("probe", as_dict=True)

    def record(probe: Probe, by_horizon: Floats, day: dt.date) -> SignalRecord:
        measure = _macro_horizon if probe.group == "macro" else _stock_horizon
        d5, d20 = (
            measure(dict(zip(TALLIES, sums[:, : max(history.session_of[day] - hold, 0)], strict=True)), hold)
            for hold, sums in zip(HORIZONS, by_horizon, strict=True)
        )
        grade = _grade(d20.lift, probe.side)
        return SignalRecord(
            name=probe.name, group=probe.group, side=probe.side, through=day, grade=grade, d5=d5, d20=d20
        )

    records: dict[dt.date, list[SignalRecord]] = {day: [] for day in dates}
    for number, probe in enumerate(probes_of(strategy)):
        by_horizon = _as_array(by_probe.get((number,), rows.clear()), len(history.sessions))
        for day, found in records.items():
            found.append(record(probe, by_horizon, day))
    return records


def _as_array(rows: pl.DataFrame, sessions: int) -> Floats:
    """Returns one signal's tallies by horizon, tally and session. They are 0 where it has no row."""
    tallies = np.zeros((len(HORIZONS), len(TALLIES), sessions))
    horizons = np.searchsorted(HORIZONS, rows["hold"].to_numpy())
    tallies[horizons, :, rows["session"].to_numpy()] = rows[list(TALLIES)].to_numpy()
    return tallies


def _stock_horizon(tally: dict[str, Floats], hold: int) -> Horizon:
    """Returns a stock signal's record over one horizon, against the same days' universe."""
    fired = tally["fired"]
    return Horizon(
        hit_rate=estimate(tally["hits"], fired, hold, share=True),
        base_rate=estimate(tally["expected"], fired, hold).mean,
        lift=estimate(tally["hits"] - tally["expected"], fired, hold),
        excess_return=estimate(tally["gain"], fired, hold),
        rank_ic=estimate(tally["ic"], tally["has_ic"], hold),
        excess_vs_base=estimate(tally["gain"] - fired * tally["all_gain"] / np.maximum(tally["known"], 1), fired, hold),
    )


def _macro_horizon(tally: dict[str, Floats], hold: int) -> Horizon:
    """Returns a macro signal's record over one horizon, against all days."""
    fired = tally["fired"]
    known = tally["known"]
    # With one case a day, the rank correlation is the mean product of the standardised ranks.
    products = np.zeros_like(known)
    present = known > 0
    ranks = [pl.Series(tally[name][present]).rank().to_numpy() for name in ("value", "all_gain")]
    varies = present.sum() >= MIN_CROSS_SECTION and all(rank.std() > 0 for rank in ranks)
    if varies:
        products[present] = np.prod([(rank - rank.mean()) / rank.std() for rank in ranks], axis=0)
    excess = estimate_difference((tally["gain"], fired), (tally["all_gain"], known), hold)
    return Horizon(
        hit_rate=estimate(tally["hits"], fired, hold, share=True),
        base_rate=rounded(tally["rose"].sum() / known.sum()) if present.any() else None,
        lift=estimate_difference((tally["hits"], fired), (tally["rose"], known), hold),
        excess_return=excess,
        excess_vs_base=excess,
        rank_ic=estimate(products, known if varies else np.zeros_like(known), hold),
    )


def _grade(lift: Estimate, side: str) -> str | None:
    """Returns a signal's grade, or None if it has too few cases for an interval.

    Stars go to a hit rate that is apart from the base rate, on the side that the signal claims.
    """
    if lift.mean is None or lift.low is None:
        return None
    margins = (lift.mean if side == "bull" else -lift.mean) / max(lift.mean - lift.low, 1e-9)
    if margins > TWO_STAR_MARGINS:
        return "★★"
    return "★" if margins > 1 else "none"
