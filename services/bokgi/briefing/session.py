"""What the day that has just closed did."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import polars as pl
from msgspec.structs import replace

from bokgi.domain.features.prices import kospi_figures
from bokgi.domain.features.themes import life_cycle
from bokgi.domain.marking import sign
from bokgi.domain.panels.america import UsPanel
from bokgi.domain.panels.korea import INDICES, KoreanPanel
from bokgi.domain.panels.links import index_outlook
from bokgi.domain.panels.series import finite_or_none, ratio, rms_move
from bokgi.lib.market.panels import read_investors
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.brief.facts import Breadth, IndexDay, Material, SessionFacts, ThemeDay

STRONGEST = 6
WEAKEST = 3


def session_facts(korea: KoreanPanel, us: UsPanel, materials: Sequence[Material], snapshot: Snapshot) -> SessionFacts:
    """Returns the last session's indices, breadth, investors' flows, and strongest and weakest themes."""
    today = korea.theme_excess[-1]
    strongest = list(islice(korea.distinct(korea.ranked(today)), STRONGEST))
    weakest = [theme for theme in islice(korea.distinct(korea.ranked(-today)), WEAKEST) if theme not in strongest]
    stages = _life_cycle_stages(korea, [*strongest, *weakest])

    def described(theme: str) -> ThemeDay:
        day = korea.theme_day(theme, len(korea.sessions) - 1)
        about = (item for item in materials if item.moves_theme and item.themes[0].theme == theme and item.age <= 1)
        material = next((item.id for item in about if _went_with(item, day, korea)), None)
        stage, days = stages.get(theme, (None, None))
        return replace(day, material=material, stage=stage, days_in_stage=days)

    return SessionFacts(
        indices=tuple(filter(None, (_index_day(korea, us, index) for index in INDICES))),
        breadth=_breadth(korea),
        flows=read_investors(snapshot, korea.sessions[-1:], korea.sessions[-5:]),
        strongest=tuple(map(described, strongest)),
        weakest=tuple(map(described, weakest)),
    )


def _went_with(material: Material, day: ThemeDay, korea: KoreanPanel) -> bool:
    """Returns whether the material pointed the way that the theme went, and its own company went that way too."""
    moves = [day.change, day.excess]
    if material.code:
        moves.append(korea.returns[-1, korea.column[material.code]] - korea.average[-1])
    return material.direction is not None and all(move * sign(material.direction) > 0 for move in moves)


def _index_day(korea: KoreanPanel, us: UsPanel, index: str) -> IndexDay | None:
    """Returns the index's day, with the move that the US night suggested. None if it has no close."""
    if (close := finite_or_none(korea.index_closes[index][-1])) is None:
        return None
    moves = korea.index_returns(index)
    outlook = index_outlook(korea, us, index, korea.sessions[-1])
    return IndexDay(
        index=index,
        close=close,
        change=finite_or_none(moves[-1]),
        at_open=korea.index_at_open(index),
        z=ratio(finite_or_none(moves[-1]), rms_move(moves[:-1])),
        expected_from_us=outlook[0] if outlook else None,
    )


def _breadth(korea: KoreanPanel) -> Breadth | None:
    """Returns how many stocks rose and fell, and by how much. None if no stock has a return."""
    moves = korea.returns[-1][np.isfinite(korea.returns[-1])]
    if not len(moves):
        return None
    return Breadth(
        rising=int((moves > 0).sum()),
        falling=int((moves < 0).sum()),
        average=round(float(moves.mean()), 6),
        median=round(float(np.median(moves)), 6),
        top_two_value_share=round(float(korea.value_share(range(2))[-1]), 4),
    )


def _life_cycle_stages(korea: KoreanPanel, themes: Sequence[str]) -> dict[str, tuple[str, int]]:
    """Returns each theme's life-cycle stage and its days in it.

    They go by the average stock, as the ranking does. Beside an index that two giants carry, every theme would lag.
    """
    days = pl.Series(korea.sessions)
    if not themes:
        return {}
    closes = np.nancumprod(1 + korea.average)
    average = kospi_figures(pl.DataFrame({"date": days, "open": closes, "close": closes}))
    returns = {theme: korea.theme_returns[:, korea.themes.index(theme)] for theme in themes}
    levels = (
        pl.DataFrame({"theme": theme, "date": days, "ret": daily}).drop_nans() for theme, daily in returns.items()
    )
    indices = pl.concat(rows.select("theme", "date", level=(1 + pl.col("ret")).cum_prod()) for rows in levels)
    staged = life_cycle(indices, average).select("theme", "stage", "days_in_stage")
    return {theme: (stage, length) for theme, stage, length in staged.iter_rows()}
