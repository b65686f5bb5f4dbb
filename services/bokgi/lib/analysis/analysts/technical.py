"""The chart: first its regime, then one fixed bundle of figures, read as that regime requires."""

from polars import col

from bokgi.domain.features.technical import EVENT_BARS
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook, pull

MIN_BARS = 21
# How much a trend's direction is worth in each regime.
TREND_POINTS = {"trending_up": 14, "trending_down": 14, "range": 0, "high_volatility": 9, "event_driven": 7}
WIDE_GAP = 0.03


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the technical analyst's notebook. It has no findings for a halted or newly listed stock."""
    note = Notebook("technical", dossier.last["date"], dossier.last["grade"])
    _record_figures(note, dossier)
    if dossier.bars.height < MIN_BARS or dossier.last["halted"]:
        note.add_gap("technical.halted" if dossier.last["halted"] else "technical.too_new", bars=dossier.bars.height)
        return note
    regime = note["regime"]
    note.summary = note.phrase_with(f"technical.regime_{regime or 'unknown'}", "volatility_20d", "usual_volatility")
    note.trust = 1 if regime in ("trending_up", "trending_down", "range") else 0.8
    _score_trend(note, dossier, regime)
    _score_momentum(note, regime)
    _score_relative_strength(note, dossier)
    _score_shocks_and_gaps(note, dossier)
    return note


def _record_figures(note: Notebook, dossier: Dossier) -> None:
    """Records the chart's figures, which are the same in every regime."""
    last = dossier.last
    month = dossier.bars.tail(20)

    def distance_from(level: float | None) -> float | None:
        return last["close"] / level - 1 if level else None

    def lead_over(bars: int, other: float | None) -> float | None:
        return None if other is None or last[f"ret_{bars}d"] is None else last[f"ret_{bars}d"] - other

    note.record("word", regime=last["regime"])
    note.record("price", close=last["close"])
    note.record("change", ret_20d=last["ret_20d"], ret_60d=last["ret_60d"])
    note.record("change", **{f"vs_ma_{size}": distance_from(last[f"ma_{size}"]) for size in (20, 60, 200)})
    note.record("change", from_high_52w=distance_from(last["high_52w"]))
    note.record("ratio", rsi_14=last["rsi_14"], volume_ratio=last["volume_ratio"])
    note.record("price", macd_histogram=last["macd_histogram"], atr_14=last["atr_14"])
    note.record("share", volatility_20d=last["volatility_20d"], usual_volatility=last["usual_volatility"])
    gaps = month["gap"].drop_nulls()
    note.record("count", wide_gaps_20d=int((gaps.abs() >= WIDE_GAP).sum()) if len(gaps) == month.height else None)
    note.record("amount", value_20d=last["value_20d"])
    note.record_mixed("points", vs_index_20d=lead_over(20, dossier.benchmark_return(20)))
    note.record_mixed("points", vs_index_60d=lead_over(60, dossier.benchmark_return(60)))
    if not dossier.is_fund:
        note.record_mixed("points", vs_sector_60d=lead_over(60, dossier.sector.ret_60d if dossier.sector else None))
    note.detail = {
        "index": dossier.benchmark_name,
        "sector": dossier.sector_name,
        "trend": last["trend"],
    }


def _score_trend(note: Notebook, dossier: Dossier, regime: str | None) -> None:
    """Adds findings on the trend, the 200-day average and the distance from the year's high."""
    if trend := dossier.last["trend"]:
        side = {"trending_up": 1, "trending_down": -1, "range": 0}[trend]
        note.add_finding(f"technical.{trend}", side * TREND_POINTS[regime or trend], "vs_ma_20", "vs_ma_60")
    else:
        note.add_finding("technical.young", pull(note["ret_20d"], 0.2, 5), "ret_20d")
    if note.has("vs_ma_200"):
        note.add_finding("technical.long_trend", pull(note["vs_ma_200"], 0.05, 5), "vs_ma_200")
    if not note.has("from_high_52w"):
        note.add_gap("technical.short_year", bars=dossier.bars.height)
    elif note["from_high_52w"] > -0.05:
        note.add_finding("technical.near_high", 4, "from_high_52w")
    else:
        note.add_finding("technical.off_high", -6 if note["from_high_52w"] < -0.25 else 0, "from_high_52w")


def _score_momentum(note: Notebook, regime: str | None) -> None:
    """Adds findings on the RSI and the MACD.

    In a range an extreme RSI tends to turn back. In a trend it is ordinary, and only a late entry.
    """
    if (rsi := note["rsi_14"]) is not None:
        if rsi >= 70:
            note.add_finding("technical.overbought", -3 if regime == "trending_up" and rsi < 80 else -8, "rsi_14")
        elif rsi <= 30 and regime == "range":
            note.add_finding("technical.oversold", 6, "rsi_14")
        elif rsi <= 30:
            note.add_finding("technical.falling_knife", -3, "rsi_14")
        else:
            note.add_finding("technical.rsi_plain", 0, "rsi_14")
    if (histogram := note["macd_histogram"]) and regime != "range":
        if histogram > 0:
            note.add_finding("technical.gaining", 3)
        else:
            note.add_finding("technical.fading", -3)


def _score_relative_strength(note: Notebook, dossier: Dossier) -> None:
    """Adds findings on the stock's return against its index and its sector."""
    if dossier.listing.code == dossier.benchmark_name:
        return
    if note.has("vs_index_60d", "vs_index_20d"):
        points = pull(note["vs_index_60d"], 0.2, 7) + pull(note["vs_index_20d"], 0.1, 4)
        note.add_finding("technical.vs_index", points, "vs_index_60d", "vs_index_20d", index=dossier.benchmark_name)
    elif note.has("ret_60d"):
        note.add_gap("technical.no_index", index=dossier.benchmark_name)
    if dossier.sector and note.has("vs_sector_60d"):
        key = "technical.vs_theme" if dossier.korean else "technical.vs_fund"
        note.add_finding(key, pull(note["vs_sector_60d"], 0.2, 5), "vs_sector_60d", sector=dossier.sector.name)
    elif not dossier.is_fund:
        note.add_gap("technical.no_sector")


def _score_shocks_and_gaps(note: Notebook, dossier: Dossier) -> None:
    """Adds findings on the latest price shock, and on frequent opening gaps."""
    for shock in dossier.bars.tail(EVENT_BARS).filter(col("shock")).tail(1).iter_rows(named=True):
        figures = {name: shock[name] for name in ("date", "ret", "volume_ratio")}
        note.add_finding("technical.shock", pull(shock["ret"], 0.1, 8), **figures)
    if (note["wide_gaps_20d"] or 0) >= 4:
        note.add_finding("technical.gappy", -2, "wide_gaps_20d")
    if not note.has("atr_14", "value_20d"):
        note.add_gap("technical.closes_only")
