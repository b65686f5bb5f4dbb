"""What followed each signal, 5 and 20 sessions on, from the next open and before costs.

A stock signal is compared with the rest of the same day's universe, so that a good month for the market
cannot flatter it. A macro signal is compared with all days.
"""

import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
import polars as pl

from bokgi.domain.calendar import DAY
from bokgi.domain.estimates import Floats, estimate
from bokgi.domain.running_sums import RunningSums
from bokgi.domain.strategy import Strategy
from bokgi.lab.derived.files import from_msgpack, to_msgpack
from bokgi.lab.history import History
from bokgi.lab.progress import stops_of
from bokgi.lab.signal_tallies import HORIZONS, MIN_CROSS_SECTION, TALLIES, Probe, probes_of, tallies_of
from bokgi_contracts.core.evidence import Estimate, Horizon, SignalRecord

TWO_STAR_MARGINS = 1.5  # Of the 95% interval's half-width: about three standard errors.
SUMS = ("hits", "expected", "lift", "gain", "gain_over_base", "rose", "all_gain", "ic")
COUNTS = ("fired", "known", "has_ic")


class SignalSums(NamedTuple):
    """The sums of what has followed one signal over one horizon."""

    running: RunningSums
    cases: Floats
    """A macro signal's value and KOSPI's return, by session, or NaN. Each new case changes their ranks."""


SignalStudy = list[list[SignalSums]]
"""By probe and horizon."""


def signal_records(
    history: History, strategy: Strategy, dates: Collection[dt.date]
) -> dict[dt.date, list[SignalRecord]]:
    """Returns every signal's record as of each of these days, from the windows that had closed by then.

    It goes on from the last stored month's end before them, and always by whole months, so that sums round alike.
    """
    store = history.store
    probes = list(probes_of(strategy))
    table = tallies_of(strategy, history)
    item = replace(table.item, name="signal-study")
    stops = {days[-1] for days in history.months[:-1]}.intersection(stops_of(history))
    # First, since a newer list of holidays can put a session after what was a month's end.
    store.keep_only(item, stops)
    through = dt.date.min
    study = [[SignalSums(RunningSums.empty(SUMS, COUNTS, hold), np.zeros((2, 0))) for hold in HORIZONS] for _ in probes]
    if stored := store.latest(item, min(dates) - DAY):
        through = stored[0]
        study = from_msgpack(stored[1], SignalStudy)

    records = {}
    for days in dropwhile(lambda days: days[0] <= through, history.months):
        sessions = range(history.session_of[days[0]], history.session_of[days[-1]] + 1)
        tallies = _as_array(history.rows(table, sessions), len(probes), sessions)
        for count, day in enumerate(days, 1):
            if day in dates:
                records[day] = list(_records(probes, _extended(probes, study, tallies[..., :count]), day))
        if days[-1] < history.sessions[-1]:
            study = _extended(probes, study, tallies)
        if days[-1] in stops:
            store.write(item, days[-1], partial(to_msgpack, study))
    return records


def _as_array(rows: pl.DataFrame, probes: int, sessions: range) -> Floats:
    """Returns tallies by probe, horizon, tally and the session on which their window closes. Missing rows are 0."""
    tallies = np.zeros((probes, len(HORIZONS), len(TALLIES), len(sessions)))
    probe, hold, session = (rows[name].to_numpy() for name in ("probe", "hold", "session"))
    tallies[probe, np.searchsorted(HORIZONS, hold), :, session + 1 + hold - sessions.start] = rows[TALLIES].to_numpy()
    return tallies


def _extended(probes: Sequence[Probe], study: SignalStudy, tallies: Floats) -> SignalStudy:
    """Returns the study with the next sessions' tallies."""
    return [
        [_with_tallies(probe, *horizon) for horizon in zip(by_horizon, added, strict=True)]
        for probe, by_horizon, added in zip(probes, study, tallies, strict=True)
    ]


def _with_tallies(probe: Probe, before: SignalSums, tallies: Floats) -> SignalSums:
    series = dict(zip(TALLIES, tallies, strict=True))
    series["lift"] = series["hits"] - series["expected"]
    series["gain_over_base"] = series["gain"] - series["fired"] * series["all_gain"] / np.maximum(series["known"], 1)
    cases = before.cases
    if probe.group == "macro":
        cases = np.hstack([cases, np.where(series["known"] > 0, [series["value"], series["all_gain"]], np.nan)])
    return SignalSums(before.running.extended(series), cases)


def _records(probes: Sequence[Probe], study: SignalStudy, day: dt.date) -> Iterator[SignalRecord]:
    for probe, by_horizon in zip(probes, study, strict=True):
        d5, d20 = map(_macro_horizon if probe.group == "macro" else _stock_horizon, by_horizon)
        grade = _grade(d20.lift, probe.side)
        yield SignalRecord(
            name=probe.name, group=probe.group, side=probe.side, through=day, grade=grade, d5=d5, d20=d20
        )


def _stock_horizon(sums: SignalSums) -> Horizon:
    """Returns a stock signal's record over one horizon, against the same days' universe."""
    running = sums.running
    return Horizon(
        hit_rate=running.estimate("hits", "fired", share=True),
        base_rate=running.estimate("expected", "fired").mean,
        lift=running.estimate("lift", "fired"),
        excess_return=running.estimate("gain", "fired"),
        rank_ic=running.estimate("ic", "has_ic"),
        excess_vs_base=running.estimate("gain_over_base", "fired"),
    )


def _macro_horizon(sums: SignalSums) -> Horizon:
    """Returns a macro signal's record over one horizon, against all days."""
    running = sums.running
    excess = running.estimate_difference(("gain", "fired"), ("all_gain", "known"))
    return Horizon(
        hit_rate=running.estimate("hits", "fired", share=True),
        base_rate=running.estimate("rose", "known").mean,
        lift=running.estimate_difference(("hits", "fired"), ("rose", "known")),
        excess_return=excess,
        excess_vs_base=excess,
        rank_ic=_rank_correlation(sums.cases, running.overlap),
    )


def _rank_correlation(cases: Floats, hold: int) -> Estimate:
    """Returns the rank correlation of two series with one case a day: the mean product of their standardised ranks."""
    present = ~np.isnan(cases[1])
    ranks = [pl.Series(values[present]).rank().to_numpy() for values in cases]
    if present.sum() < MIN_CROSS_SECTION or not all(rank.std() > 0 for rank in ranks):
        return Estimate()
    products = np.zeros(len(present))
    products[present] = np.prod([(rank - rank.mean()) / rank.std() for rank in ranks], axis=0)
    return estimate(products, present.astype(np.float64), hold)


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
