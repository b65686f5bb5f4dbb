"""D4: is this stock's theme strong, and does the stock lead it?"""

import datetime as dt
from typing import Literal

from msgspec import Struct

from bokgi_contracts.core.common import Code, Count, DataQuality, Number, Rank, Share, StockPackage, StockVerdict

Stage = Literal["emergence", "expansion", "overheating", "fading", "lagging", "extinction"]


class RivalTheme(Struct, frozen=True, kw_only=True):
    theme: str
    theme_rs: Number


class ThemeMapping(Struct, frozen=True, kw_only=True):
    primary_theme: str | None
    all_themes: tuple[str, ...]
    stronger_theme: RivalTheme | None
    source: Literal["themes", "industries"]
    snapshot_date: dt.date | None


class ThemeStrength(Struct, frozen=True, kw_only=True):
    theme_rs_60d: Number | None
    theme_n: Count | None
    theme_rank_in_market: Rank | None
    themes_in_market: Count
    basket: tuple[Code, ...]


class Member(Struct, frozen=True, kw_only=True):
    code: Code
    name: str
    stock_rs: Number


class Leadership(Struct, frozen=True, kw_only=True):
    theme_rank: Rank | None
    rs_vs_theme: Number | None
    is_leader: bool | None
    top3_members: tuple[Member, ...]


class Lifecycle(Struct, frozen=True, kw_only=True):
    stage: Stage | None
    days_in_stage: Count | None
    freshness: Share | None


class D4Blocks(Struct, frozen=True, kw_only=True):
    theme_mapping: ThemeMapping
    theme_rs: ThemeStrength
    leadership: Leadership
    lifecycle: Lifecycle


class D4Input(StockPackage, frozen=True, kw_only=True):
    blocks: D4Blocks
    data_quality: DataQuality


class D4Output(StockVerdict, frozen=True, kw_only=True):
    atomic: str = "D4_theme_leader_judge"
    primary_theme: str | None
    theme_rs: Number | None
    theme_n: Count | None
    theme_rank: Rank | None
    rs_vs_theme: Number | None
    is_leader: bool | None
    lifecycle_stage: Stage | None
