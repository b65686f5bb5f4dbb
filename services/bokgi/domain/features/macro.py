"""The macro panel: every series sampled on each session as it was then known."""

import polars as pl
from polars import col

from bokgi.domain.calendar import DISCOVERY_CUTOFF, SEOUL
from bokgi.domain.features.patterns import first_match
from bokgi.domain.features.windows import DECIMALS, quotient, rolling_z

Z_SESSIONS = 60
CHANGE_SESSIONS = 20
WARM_UP_SESSIONS = Z_SESSIONS + CHANGE_SESSIONS
HIGH_Z = 1.0
# Sessions without a new observation after which a series no longer describes today.
STALE_AFTER = 5
WEEKLY_STALE_AFTER = 10

WEEKLY = ("WALCL", "WTREGEN", "AAII", "NAAIM")
EXPECTED = (
    *("WALCL", "WTREGEN", "RRPONTSYD", "VIX", "SPY", "SP500", "SOX", "KR_CUSTOMER_DEPOSITS"),
    *("KR_10Y", "DGS2", "DGS10", "DFII10", "BAMLH0A0HYM2"),
)
LEVELS = {
    "walcl_lev": "WALCL",
    "deposit_lev": "KR_CUSTOMER_DEPOSITS",
    "spy_lev": "SPY",
    "gspc_lev": "SP500",
    "sox_lev": "SOX",
}
LEVEL_Z = {
    "z_60d": "fed_net_liquidity_usd_b",
    "vix_z": "VIX",
    "pcr_vol_z": "K200_PUT_CALL_VOLUME",
    "basis_z": "K200_BASIS",
    "max_pain_dist_z": "K200_MAX_PAIN_DISTANCE",
}
CHANGE_Z = {
    "walcl_chg_z": "WALCL",
    "rrp_chg_z": "RRPONTSYD",
    "deposit_chg_z": "KR_CUSTOMER_DEPOSITS",
    "vix_chg_z": "VIX",
    "vkospi_fut_oi_chg_z": "VKOSPI_FUT_OI",
    "kr_10y_chg_z": "KR_10Y",
    "fut_oi_chg_z": "K200_FUT_OI",
    "kr_10y_fut_chg_z": "KR_10Y_FUT",
    "kr_10y_fut_volume_chg_z": "KR_10Y_FUT_VOLUME",
    "usd_fut_oi_chg_z": "USD_FUT_OI",
    "kospi200_fut_chg_z": "K200_FUT",
}
AS_OBSERVED = {
    "vix": "VIX",
    "us_2y": "DGS2",
    "us_10y": "DGS10",
    "real_yield_10y": "DFII10",
    "aaii": "AAII",
    "naaim": "NAAIM",
}
SERIES = sorted(
    {*EXPECTED, *LEVEL_Z.values(), *CHANGE_Z.values(), *AS_OBSERVED.values(), "VIX3M", "CNN_FNG"}
    - {"fed_net_liquidity_usd_b"}
)
NET_LIQUIDITY_PARTS = ("WALCL", "WTREGEN", "RRPONTSYD")
BILLIONS_PER_UNIT = {"USD mn": 0.001, "USD bn": 1.0}


def sample_as_known(observations: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    """Returns (date, series, value, observed_on, stale, lagging) for every session and series that D1 reads.

    Each value is the latest that was known at that session's cutoff. A lagging series has missed more than the one
    update that a holiday abroad explains.
    """
    known = (
        observations.lazy()
        .filter(col("series").is_in(SERIES))
        .drop_nulls("value")
        .sort("known_at", "date")
        # The revision of an older observation is news, but is not the series' level.
        .filter(col("date") == col("date").cum_max().over("series"))
        .select(
            "series",
            "known_at",
            observed_on="date",
            value=col("value") * col("unit").replace_strict(BILLIONS_PER_UNIT, default=1.0),
        )
    )
    sessions_unchanged = pl.int_range(pl.len()).over("series", "observed_on")
    limit = pl.when(col("series").is_in(WEEKLY)).then(WEEKLY_STALE_AFTER).otherwise(STALE_AFTER)
    return (
        sessions.lazy()
        .select("date", cutoff=col("date").dt.combine(DISCOVERY_CUTOFF).dt.replace_time_zone(SEOUL.key))
        .join(pl.LazyFrame({"series": SERIES}), how="cross", maintain_order="left_right")
        .join_asof(known, left_on="cutoff", right_on="known_at", by="series", check_sortedness=False)
        .select(
            "date",
            "series",
            "value",
            "observed_on",
            stale=col("value").is_not_null() & (sessions_unchanged > limit),
            lagging=col("value").is_not_null() & (sessions_unchanged > limit - STALE_AFTER + 1),
        )
        .collect(engine="in-memory")
    )


def macro_figures(sampled: pl.DataFrame) -> pl.DataFrame:
    """Returns one row a session with D1's figures, from the sampled series. A stale series yields none."""
    values = sampled.pivot(on="series", index="date", values="value")
    stale = sampled.pivot(on="series", index="date", values="stale").drop("date")
    net = "fed_net_liquidity_usd_b"
    wide = values.hstack(stale.select(pl.all().name.prefix("stale_"))).with_columns(
        (col("WALCL") - col("WTREGEN") - col("RRPONTSYD")).alias(net),
        pl.any_horizontal(f"stale_{part}" for part in NET_LIQUIDITY_PARTS).alias(f"stale_{net}"),
    )

    def fresh(series: str, figure: pl.Expr | None = None) -> pl.Expr:
        """Returns the series, or a `figure` made from it, and null where the series is stale."""
        return pl.when(~col(f"stale_{series}")).then(col(series) if figure is None else figure).round(DECIMALS)

    def level_z(series: str) -> pl.Expr:
        return fresh(series, rolling_z(col(series), Z_SESSIONS))

    term = quotient(fresh("VIX"), fresh("VIX3M"))
    spread_bps = (fresh("BAMLH0A0HYM2") * 100).round(DECIMALS)
    return wide.select(
        "date",
        fresh(net).alias(net),
        delta_20d_b=fresh(net, col(net).diff(CHANGE_SESSIONS)),
        **{name: level_z(series) for name, series in (LEVELS | LEVEL_Z).items()},
        **{
            name: fresh(series, rolling_z(col(series).diff(CHANGE_SESSIONS).round(DECIMALS), Z_SESSIONS))
            for name, series in CHANGE_Z.items()
        },
        **{name: fresh(series) for name, series in AS_OBSERVED.items()},
        curve_2_10=(fresh("DGS10") - fresh("DGS2")).round(DECIMALS),
        vix_term_regime=first_match({"STRONG_CONTANGO": term < 0.85, "CONTANGO": term <= 1, "BACKWARDATION": term > 1}),
        hy_oas=spread_bps,
        hy_regime=first_match(
            {
                "EUPHORIA": spread_bps < 350,
                "NORMAL": spread_bps < 500,
                "STRESS": spread_bps < 800,
                "CRISIS": spread_bps >= 800,
            }
        ),
        cnn_fng=_fear_and_greed(fresh("CNN_FNG")),
    ).with_columns(**{name: _level(col(name)) for name in LEVELS}, s308_regime_cell=_regime())


def _level(z: pl.Expr) -> pl.Expr:
    """Returns whether a series with this z-score is high, low or in the middle."""
    return first_match({"HIGH": z >= HIGH_Z, "LOW": z <= -HIGH_Z, "MID": z.is_not_null()})


def _fear_and_greed(value: pl.Expr) -> pl.Expr:
    """Returns CNN's Fear and Greed index with its label and its change over a week."""
    ceilings = {"EXTREME_FEAR": 25, "FEAR": 45, "NEUTRAL": 56, "GREED": 76, "EXTREME_GREED": 101}
    label = first_match({name: value < ceiling for name, ceiling in ceilings.items()})
    return pl.when(value.is_not_null()).then(pl.struct(value=value, label=label, delta_1w=value.diff(5)))


def _regime() -> pl.Expr:
    """Returns the regime: whether net liquidity is above its recent mean, and whether VIX is below its own."""
    liquid = col("z_60d") > 0
    calm = col("vix_z") < 0
    return first_match(
        {
            "L_UP_S_UP_BULL": liquid & calm,
            "L_UP_S_DOWN_Contrarian": liquid & ~calm,
            "L_DOWN_S_UP_TopWarning": ~liquid & calm,
            "L_DOWN_S_DOWN": ~liquid & ~calm,
        }
    )
