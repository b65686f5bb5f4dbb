"""How owning it could go wrong. A high score means that few such ways were found, not that it will rise."""

import polars as pl
from polars import col

from bokgi.domain.features.prices import YEAR_BARS
from bokgi.domain.phrases import phrase
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.levels import THIN_TRADING, obstacles
from bokgi.lib.analysis.notebook import Notebook, pull
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.results import Finding

WARNING_DAYS = 30
VOLATILE = 0.4
STRETCHED = 0.25
MIN_BETA_BARS = 40


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the risk analyst's notebook. Each obstacle to trading counts heavily against the stock."""
    last = dossier.last
    bars = min(dossier.bars.height, YEAR_BARS)
    note = Notebook("risk", last["date"], last["grade"])
    _record_figures(note, dossier)
    note.findings += [Finding(Phrase((reason,)), -30) for reason in obstacles(dossier)]
    note.summary = phrase("risk.summary")
    if note.has("volatility_20d", "worst_day") and not last["halted"]:
        volatility = note["volatility_20d"]
        key, full_at, points = ("risk.volatile", 0.6, 14) if volatility > VOLATILE else ("risk.calm", 0.2, 8)
        note.add_finding(
            key, pull(VOLATILE - volatility, full_at, points), "volatility_20d", month=volatility / 12**0.5
        )
        note.add_finding("risk.worst_day", -6 if note["worst_day"] <= -0.1 else 0, "worst_day", bars=bars)
    if note.has("max_drawdown"):
        note.add_finding("risk.drawdown", pull(note["max_drawdown"] + 0.25, 0.25, 6), "max_drawdown", bars=bars)
    if (note["vs_ma_60"] or 0) >= STRETCHED:
        note.add_finding(
            "risk.stretched", -pull(note["vs_ma_60"], 0.6, 10), "vs_ma_60", fall=1 / (1 + note["vs_ma_60"]) - 1
        )
    if (note["beta"] or 0) >= 1.3:
        note.add_finding("risk.beta", -3, "beta", index=dossier.benchmark_name)
    if note.has("value_20d"):
        if note["value_20d"] < THIN_TRADING[dossier.listing.currency]:
            note.add_finding("risk.thin", -10, "value_20d")
        else:
            note.add_finding("risk.liquid", 5, "value_20d")
    else:
        note.add_gap("technical.closes_only")
    if dossier.bars.height < YEAR_BARS:
        note.add_finding("risk.short_record", -4, bars=dossier.bars.height)
    if dossier.listing.kind in ("spac", "etn", "preferred"):
        note.add_finding(f"risk.{dossier.listing.kind}", -4)
    _score_warning_filings(note, dossier)
    alarms = (item.text for item in note.findings if item.text.reasons[0].key.startswith(("obstacle.", "risk.filing")))
    note.detail = {"index": dossier.benchmark_name, "warnings": list(alarms)}
    return note


def _record_figures(note: Notebook, dossier: Dossier) -> None:
    """Records the volatility, worst day, drawdown, distance from the 60-day average, beta and traded value."""
    last = dossier.last
    year = dossier.bars.tail(YEAR_BARS)
    close = col("close")
    note.record("share", volatility_20d=last["volatility_20d"])
    worst, deepest = year.select(col("ret").min(), (close / close.cum_max() - 1).min()).row(0)
    note.record("change", worst_day=worst, max_drawdown=deepest if year.height > 1 else None)
    note.record("change", vs_ma_60=last["close"] / last["ma_60"] - 1 if last["ma_60"] else None)
    both = year.join(dossier.benchmark.select("date", index="close"), on="date").sort("date").tail(120)
    stock_returns = close.pct_change()
    index_returns = col("index").pct_change()
    beta = (
        both.select((pl.cov(stock_returns, index_returns) / index_returns.var()).fill_nan(None)).item()
        if both.height >= MIN_BETA_BARS
        else None
    )
    note.record_mixed("ratio", beta=beta)
    note.record("amount", value_20d=last["value_20d"])


def _score_warning_filings(note: Notebook, dossier: Dossier) -> None:
    """Adds a finding for the latest distress filing and the latest market warning that are still in force."""
    for wanted, points in (("distress", -25), ("market_warning", -8)):
        for filing in dossier.filings_in_force(WARNING_DAYS, wanted)[:1]:
            note.add_finding("risk.filing", points, date=filing.date, type=filing.type.name, title=filing.title)
    if not dossier.filings(WARNING_DAYS) and not dossier.is_fund:
        note.add_gap("risk.no_filings")
