"""The backdrop: D1's liquidity and fear, credit, and the trend of the stock's own market."""

from typing import Any

from polars import col

from bokgi.domain.calendar import DAY
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.notebook import Notebook, pull
from bokgi.lib.market.features import Market
from bokgi.lib.store.lake.tables import GRADE
from bokgi_contracts.study.results import Unit

REGIME_POINTS = {"L_UP_S_UP_BULL": 12, "L_UP_S_DOWN_Contrarian": 6, "L_DOWN_S_UP_TopWarning": -10, "L_DOWN_S_DOWN": -4}
CREDIT_POINTS = {"EUPHORIA": 2, "NORMAL": 2, "STRESS": -8, "CRISIS": -15}
INDEX_BARS = 60
FEARFUL_VIX = 30
QUOTES: dict[str, tuple[str, str, Unit]] = {
    "vix": ("VIX", "vix", "ratio"),
    "us_10y": ("DGS10", "us_10y", "ratio"),
    "credit_spread": ("BAMLH0A0HYM2", "hy_oas", "count"),
}


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the macro analyst's notebook."""
    note = Notebook("macro")
    # The panel is sampled on KRX's sessions. For a US evening that is the next one, with nothing yet known of it.
    day = dossier.krx.shift(dossier.snapshot.as_of.date() - DAY, 1)
    market = Market(dossier.snapshot, dossier.krx, day, day, universe_size=0)
    today = market.macro.row(-1, named=True)
    note.as_of = market.macro_samples.filter(date=day, series="VIX")["observed_on"].item()
    note.record("word", macro_regime=today["s308_regime_cell"])
    note.record("z", liquidity_z=today["z_60d"], vix_z=today["vix_z"])
    _record_quotes(note, today, dossier)
    note.summary = phrase("backdrop.summary")

    if regime := note["macro_regime"]:
        note.add_finding("backdrop.regime", REGIME_POINTS[regime], "macro_regime", "liquidity_z", "vix_z")
    else:
        note.add_gap("backdrop.no_regime")
    if (note["vix"] or 0) >= FEARFUL_VIX:
        note.add_finding("backdrop.fear", -6, "vix")
    if credit := today["hy_regime"]:
        note.add_finding(
            "backdrop.credit_calm" if CREDIT_POINTS[credit] > 0 else "backdrop.credit_strained",
            CREDIT_POINTS[credit],
            "credit_spread",
        )
    if dossier.korean:
        note.record("z", kr_10y_change_z=today["kr_10y_chg_z"])
        if note.has("kr_10y_change_z") and note["kr_10y_change_z"] <= -1:
            note.add_finding("backdrop.yields_dropping", -6, "kr_10y_change_z")
    _score_index(note, dossier)
    return note


def _record_quotes(note: Notebook, today: dict[str, Any], dossier: Dossier) -> None:
    """Records the VIX, the US 10-year yield and the credit spread, each with the grade of its own series."""
    rows = dossier.snapshot.scan("macro", dossier.date - 14 * DAY).drop_nulls("value").sort("date")
    grades = dict(rows.select("series", GRADE).collect().iter_rows())
    for name, (series, column, unit) in QUOTES.items():
        note.grade = grades.get(series, "single-source")
        note.record(unit, **{name: today[column]})
    note.grade = "single-source"


def _score_index(note: Notebook, dossier: Dossier) -> None:
    """Adds findings on the stock's own index, against its 60-day average and its high."""
    index = dossier.benchmark.tail(INDEX_BARS)
    name = dossier.benchmark_name
    if index.height < INDEX_BARS or index["date"][-1] < dossier.calendar.shift(dossier.date, -2):
        note.record("change", index_vs_ma_60=None, index_from_high=None)
        note.add_gap("technical.no_index", index=name)
        return
    close = col("close")
    above, off_high = index.select(a=close.last() / close.mean() - 1, b=close.last() / close.max() - 1).row(0)
    note.as_of = max(note.as_of or index["date"][-1], index["date"][-1])
    note.record("change", index_vs_ma_60=above, index_from_high=off_high)
    note.detail = {"index": name}
    note.add_finding("backdrop.index", pull(above, 0.05, 8), "index_vs_ma_60", index=name)
    if off_high <= -0.1:
        note.add_finding("backdrop.correction", -7, "index_from_high", index=name)
    elif above >= 0.15:
        note.add_finding("backdrop.overheated", -5, index=name)
