"""The business: growth, quality and price, from single quarters on one accounting basis."""

import datetime as dt
import re
from typing import Any

import polars as pl
from polars import col

from bokgi.domain.calendar import DAY
from bokgi.lib.analysis.dividend_yield import dividend_yield
from bokgi.lib.analysis.dossier import FINANCIAL_INDUSTRY, MIN_PEERS, Dossier
from bokgi.lib.analysis.notebook import Notebook, pull
from bokgi.lib.market.stock_data import RESULTS
from bokgi_contracts.study.results import DividendYield

OLD_DAYS = 200
USELESS_DAYS = 400
# A US quarter is thirteen or fourteen weeks, and ends on no fixed date.
QUARTER_SLACK = 20 * DAY
EARNINGS_NEAR_DAYS = 14
INSIDER_DAYS = 90
FILING_DAYS = 90
CAPITAL_EVENTS = ("distress", "dilution", "buyback")


def fill_notebook(dossier: Dossier) -> Notebook:
    """Returns the fundamental analyst's notebook: the business, and the dividend yield beside it."""
    note = _judge_business(dossier)
    _record_dividend_yield(note, dossier)
    return note


def _record_dividend_yield(note: Notebook, dossier: Dossier) -> None:
    """Records the yield or why it is unknown, unscored.

    A stock with no dividend in the lake gets neither, so the case that a model is shown says nothing of dividends.
    """
    paid = dividend_yield(dossier)
    if isinstance(paid, DividendYield):
        note.record_aside("share", dividend_yield=paid.share)
        note.record_aside("price", dividends_per_share=paid.amount)
        note.record_aside("word", dividends_from=paid.first, dividends_to=paid.last)
    elif paid:
        note.record_aside("share", dividend_yield=None)
        note.gaps.append(paid)


def _judge_business(dossier: Dossier) -> Notebook:
    """Returns a notebook on the business, from the statements or else from Yahoo's profile."""
    note = Notebook("fundamental")
    if dossier.is_fund:
        note.add_gap("fundamental.fund")
        return note
    quarters = dossier.quarters.drop_nulls("op_income")
    if quarters.height and (dossier.date - quarters["period_end"][-1]).days <= USELESS_DAYS:
        _read_statements(note, quarters, dossier)
    elif dossier.profile:
        _note_missing_statements(note, dossier)
        _read_profile(note, dossier.profile)
    else:
        _note_missing_statements(note, dossier)
        return note
    _score_quality(note, dossier)
    _score_valuation(note, dossier)
    note.grade = "single-source"
    _score_filings_and_insiders(note, dossier)
    note.record("word", next_earnings=dossier.next_earnings)
    if dossier.next_earnings and (dossier.next_earnings - dossier.date).days <= EARNINGS_NEAR_DAYS:
        note.add_finding(
            "fundamental.earnings_due" if dossier.korean else "fundamental.earnings_near", -2, "next_earnings"
        )
    return note


def _note_missing_statements(note: Notebook, dossier: Dossier) -> None:
    """Records why the statements cannot be used: there are none, they are too old, or they lack operating income."""
    if dossier.quarters.is_empty():
        note.add_gap("fundamental.none_kr" if dossier.korean else "fundamental.none_us")
    elif (dossier.date - (latest := dossier.quarters["period_end"][-1])).days > USELESS_DAYS:
        note.add_gap("fundamental.too_old", date=latest)
    else:
        note.add_gap("fundamental.no_op_income")


def _quarter_before(quarters: pl.DataFrame, count: int) -> dict[str, Any]:
    """Returns the quarter that ended `count` quarters before the latest, with nulls if it is missing."""
    end: dt.date = quarters["period_end"][-1] - count * 91.3 * DAY
    rows = quarters.filter(col("period_end").is_between(end - QUARTER_SLACK, end + QUARTER_SLACK))
    return rows.row(-1, named=True) if rows.height else dict.fromkeys(RESULTS)


def _ratio(top: float | None, bottom: float | None, less: float = 0) -> float | None:
    """Returns top / bottom - less, or None if either is unknown or `bottom` is not positive."""
    return top / bottom - less if top is not None and bottom is not None and bottom > 0 else None


def _read_statements(note: Notebook, quarters: pl.DataFrame, dossier: Dossier) -> None:
    """Records growth, margins, debt and multiples from the quarterly statements, and scores the growth."""
    latest = _quarter_before(quarters, 0)
    year_ago = _quarter_before(quarters, 4)
    year = [_quarter_before(quarters, count) for count in range(4)]
    total = {
        name: None if any(item[name] is None for item in year) else sum(item[name] for item in year)
        for name in RESULTS[:3]
    }
    note.as_of = latest["period_end"]
    note.grade = latest["grade"]
    note.summary = note.phrase_with("fundamental.basis", date=latest["period_end"], basis=latest["basis"])
    note.detail = {"quarters": quarters.tail(8).drop("grade").to_dicts(), "industry": dossier.industry}
    note.record("amount", op_income=latest["op_income"], op_income_year=total["op_income"])
    if latest["revenue"]:
        note.record("change", revenue_growth=_ratio(latest["revenue"], year_ago["revenue"], 1))
        note.record("share", operating_margin=_ratio(total["op_income"], total["revenue"]))
    else:
        note.add_gap("fundamental.no_revenue")
    now = latest["op_income"]
    before = year_ago["op_income"]
    if before is None or (before > 0 and now > 0):
        note.record("change", profit_growth=_ratio(now, before, 1))
    note.record("share", return_on_equity=_ratio(total["net_income"], latest["equity"]))
    if not _is_financial(dossier):
        note.record("share", debt_to_equity=_ratio(latest["assets"], latest["equity"], 1))
    if (dossier.date - latest["period_end"]).days > OLD_DAYS:
        note.trust = 0.6
        note.add_gap("fundamental.old", date=latest["period_end"])
    if latest["equity"] is not None and latest["equity"] <= 0:
        note.add_finding("fundamental.no_equity", -20 if dossier.korean else -5)
    if total["op_income"] is None:
        note.add_gap("fundamental.no_year")
    if latest["net_income"] is None:
        note.add_gap("fundamental.no_balance_sheet")
    _score_growth(note, now, before)
    if cap := _market_cap(dossier):
        note.grade = "conflicting" if "conflicting" in (note.grade, dossier.last["grade"]) else "single-source"
        note.record("amount", market_cap=cap)
        profits = {"price_to_earnings": total["net_income"], "price_to_op_income": total["op_income"]}
        note.record(
            "ratio", **{name: _ratio(cap, profit) for name, profit in profits.items() if profit is None or profit > 0}
        )
        note.record("ratio", price_to_book=_ratio(cap, latest["equity"]))


def _read_profile(note: Notebook, profile: dict[str, Any]) -> None:
    """Records the figures of Yahoo's profile, and scores the growth. They are trusted less than statements."""
    note.as_of = profile["ts"].date()
    note.trust = 0.7
    note.summary = note.phrase_with("fundamental.from_yahoo", date=note.as_of)
    note.record("change", revenue_growth=profile["revenue_growth"], profit_growth=profile["earnings_growth"])
    note.record("share", **{name: profile[name] for name in ("operating_margin", "return_on_equity")})
    note.record("amount", market_cap=profile["market_cap"])
    note.record("ratio", price_to_earnings=profile["trailing_pe"], price_to_book=profile["price_to_book"])
    if note.has("profit_growth"):
        note.add_finding("fundamental.earnings_growth", pull(note["profit_growth"], 0.5, 12), "profit_growth")
    if note.has("revenue_growth"):
        note.add_finding("fundamental.revenue", pull(note["revenue_growth"], 0.25, 8), "revenue_growth")


def _is_financial(dossier: Dossier) -> bool:
    """Returns whether it is a bank, insurer or the like, whose margin and debt mean something else."""
    return bool(re.search(FINANCIAL_INDUSTRY, dossier.industry or ""))


def _market_cap(dossier: Dossier) -> float | None:
    """Returns the market cap, or None for a preferred share.

    A preferred share's own market cap is a sliver of the company's, and would make it look absurdly cheap.
    """
    if dossier.listing.kind == "preferred":
        return None
    cap: float | None = dossier.last["market_cap"] if dossier.korean else dossier.profile.get("market_cap")
    return cap


def _score_growth(note: Notebook, now: int, before: int | None) -> None:
    """Adds findings on revenue, and on operating income `now` against the same quarter a year `before`."""
    if note.has("profit_growth"):
        note.add_finding("fundamental.profit", pull(note["profit_growth"], 0.5, 12), "profit_growth", "op_income")
    elif before is None:
        note.add_finding("fundamental.no_comparison", 0 if now > 0 else -6, "op_income")
    elif now > 0:
        note.add_finding("fundamental.turned_profit", 9, "op_income", before=before)
    elif before > 0:
        note.add_finding("fundamental.turned_loss", -14, "op_income", before=before)
    else:
        note.add_finding("fundamental.still_loss", -4 if now > before else -10, "op_income", before=before)
    if note.has("revenue_growth"):
        note.add_finding("fundamental.revenue", pull(note["revenue_growth"], 0.25, 8), "revenue_growth")


def _score_quality(note: Notebook, dossier: Dossier) -> None:
    """Adds findings on losses, the margin, the return on equity and debt."""
    if note.has("op_income_year") and note["op_income_year"] <= 0:
        note.add_finding("fundamental.loss_maker", -10, "op_income_year")
    elif note.has("operating_margin") and not _is_financial(dossier):
        note.add_finding("fundamental.margin", pull(note["operating_margin"] - 0.07, 0.13, 6), "operating_margin")
    if note.has("return_on_equity"):
        note.add_finding("fundamental.roe", pull(note["return_on_equity"] - 0.08, 0.12, 6), "return_on_equity")
    if _is_financial(dossier):
        note.add_gap("fundamental.financial")
    elif (note["debt_to_equity"] or 0) > 2:
        note.add_finding("fundamental.indebted", -6, "debt_to_equity")


def _score_valuation(note: Notebook, dossier: Dossier) -> None:
    """Adds findings on the stock's multiple, against its peers' and against a fair one."""
    if not note.has("market_cap"):
        note.add_gap("fundamental.preferred" if dossier.listing.kind == "preferred" else "fundamental.no_market_cap")
    elif note.has("price_to_op_income") and (peers := _peer_multiple(dossier)):
        peer_multiple, peer_count = peers
        note.record("ratio", peers_price_to_op_income=peer_multiple)
        cheaper = 1 - note["price_to_op_income"] / peer_multiple
        figures = ("price_to_op_income", "peers_price_to_op_income")
        group = dossier.peer_group[0] if dossier.peer_group else None
        note.add_finding("fundamental.vs_peers", pull(cheaper, 0.6, 6), *figures, count=peer_count, industry=group)
    for name, fair in (("price_to_earnings", 20), ("price_to_op_income", 15)):
        if note.has(name):
            # By the yield, so that a multiple of 500 is not ten times as bad as one of 50.
            note.add_finding(f"fundamental.{name}", pull(fair / note[name] - 1, 0.8, 8), name, fair=fair)
            break


def _peer_multiple(dossier: Dossier) -> tuple[float, int] | None:
    """Returns the median price to operating income of the group's largest profitable companies, and their count."""
    if not dossier.korean or dossier.peer_group is None:
        return None
    peers = dossier.largest(dossier.peer_group[1])
    reports = dossier.snapshot.scan("financials", dossier.date - 500 * DAY).filter(
        col("code").is_in(peers["code"].implode())
    )
    latest = reports.drop_nulls("op_income").sort("known_at").unique(["code", "year", "quarter", "basis"], keep="last")
    period = col("year") * 4 + col("quarter")
    years = (
        latest.filter(period > period.max().over("code") - 4)
        .group_by("code", "basis")
        .agg(col("op_income").sum(), n=pl.len())
    )
    whole = years.filter(n=4).sort("basis").unique("code", keep="first").filter(col("op_income") > 0).collect()
    multiples = whole.join(peers, on="code").select(col("market_cap") / col("op_income"))
    return (multiples.median().item(), multiples.height) if multiples.height >= MIN_PEERS else None


def _score_filings_and_insiders(note: Notebook, dossier: Dossier) -> None:
    """Adds findings on capital events and insiders' trades.

    Filings are scored by the news analyst. Here they only say that the share count or the accounts have moved.
    """
    for filing in dossier.filings_in_force(FILING_DAYS, *CAPITAL_EVENTS)[:2]:
        note.add_finding("fundamental.filing", 0, date=filing.date, type=filing.type.name, title=filing.title)
    rows = dossier.snapshot.scan("insiders", dossier.date - INSIDER_DAYS * DAY)
    reports = (
        rows.filter(col("stock").is_in([dossier.listing.code, dossier.data.company])).drop_nulls("shares").collect()
    )
    trades = reports.filter(col("action").is_in(["buy", "sell"]))
    if trades.height:
        bought, sold = (trades.filter(action=action)["shares"].abs().sum() for action in ("buy", "sell"))
        note.record("count", insiders_bought=float(bought), insiders_sold=float(sold))
        # Insiders sell for many reasons, and buy for one.
        note.add_finding("fundamental.insiders", 5 if bought > sold else -2, "insiders_bought", "insiders_sold")
    elif reports.height:
        note.add_finding("fundamental.holdings", 0, count=reports.height, shares=float(reports["shares"].sum()))
    else:
        note.add_gap("fundamental.no_insiders")
