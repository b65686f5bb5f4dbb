"""Each Korean stock's peer group on a day, which the cap on a theme and a study's comparison both go by."""

import datetime as dt
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY, in_seoul
from bokgi.domain.features import themes
from bokgi.domain.peer_groups import listed_groups, peer_groups
from bokgi.lib.store.lake.store import Lake, Snapshot

HISTORY = 180 * DAY


@dataclass(frozen=True)
class PeerGroups:
    """The group of each company, by its common share's code, and the `membership` that the groups come from."""

    by_code: dict[str, str]
    members: pl.DataFrame

    def codes_in(self, name: str) -> pl.Series:
        """Returns the stocks that a theme or an industry lists."""
        return self.members.filter(theme=name)["code"]


def read_peer_groups(snapshot: Snapshot, day: dt.date) -> PeerGroups:
    """Returns the groups on a day, from that day's themes and the prices to the end of the month before.

    So a group does not change from one day to the next, and a process works it out about once a month.
    """
    month_end = day.replace(day=1) - DAY
    manifest = snapshot.manifest
    return _compute(snapshot.lake, manifest.version, manifest.stamp, month_end, snapshot.latest_day("themes", day))


@lru_cache(maxsize=8)
def _compute(lake: Lake, version: int, stamp: str, last: dt.date, themes_date: dt.date | None) -> PeerGroups:
    """Works the groups out. A theme with a priority stays the stock's own. `stamp` is only part of the cache's key."""
    snapshot = lake.snapshot(in_seoul(max(last + DAY, themes_date or last), dt.time()), version)
    listed = snapshot.scan("themes", themes_date, themes_date or dt.date.min).collect()
    members = themes.membership(listed, snapshot.scan("instruments").collect())
    bars = snapshot.scan("bars", last - HISTORY, last).select("date", "code", "change_pct", "market_cap").collect()
    chosen = listed.drop_nulls("priority").sort(col("priority"), "theme", descending=True).select("code", "theme")
    return PeerGroups(listed_groups(members) | peer_groups(members, bars) | dict(chosen.iter_rows()), members)
