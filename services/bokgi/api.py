"""bokgi from Python.

    from bokgi.api import research, scan

    scan(where="pbr < 1", rank="roe")
    research("삼성전자", "2026-01-15").decision.rating

Each function has an `_async` twin. The plain ones also work inside a notebook's running event loop. Settings are those
of the command line, from BOKGI_* variables. Where there is no answer, `BokgiError` is raised with the reason.
"""

import asyncio
import datetime as dt
import functools
import warnings
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar

import msgspec
import polars as pl

from bokgi.app import frames, studies
from bokgi.app.displays import (
    BacktestResult,
    DiscoveryResult,
    FactorResult,
    PlanResult,
    PortfolioResult,
    ResearchResult,
)
from bokgi.app.ideas import backtest_idea
from bokgi.app.portfolio_report import portfolio_page
from bokgi.app.portfolios import plan_portfolio
from bokgi.app.submit import run_here, submit
from bokgi.domain.calendar import parse_date
from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.domain.fills import RULES
from bokgi.domain.strategy_name import checked_name
from bokgi.lab import scan as scans
from bokgi.lab.account import DEFAULT_CAPITAL_KRW
from bokgi.lab.backtest import BacktestRequest
from bokgi.lab.factor import FactorRequest, study_factor
from bokgi.lab.factor_report import factor_report
from bokgi.lab.publishing import write_backtest_files, write_factor_files
from bokgi.lab.report import backtest_report
from bokgi.lib.desk import Desk
from bokgi.lib.reports.discovery.document import daily_report
from bokgi.lib.reports.plan import plan_report
from bokgi.lib.reports.study.document import research_report
from bokgi.lib.settings import Language, load_settings
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import REAL, Book
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.runs import Judge
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanTrigger

__all__ = [
    "BadInput",
    "BokgiError",
    "MissingDataWarning",
    "account",
    "account_async",
    "backtest",
    "backtest_async",
    "bars",
    "bars_async",
    "discover",
    "discover_async",
    "factor",
    "factor_async",
    "fields",
    "fields_async",
    "formula",
    "formula_async",
    "plan",
    "plan_async",
    "portfolio",
    "portfolio_async",
    "research",
    "research_async",
    "scan",
    "scan_async",
]

P = ParamSpec("P")
T = TypeVar("T")
Day = dt.date | str | None
Home = Path | str | None
PositiveInt = Annotated[int, msgspec.Meta(ge=1)]


class MissingDataWarning(UserWarning):
    """There is an answer, but the lake lacks much of the data that it was asked for."""


def _warn(notes: Iterable[str]) -> None:
    """Issues each note as a warning about the line that called the API."""
    for note in notes:
        warnings.warn(note, MissingDataWarning, stacklevel=3)


def _thin_notes(thin_fields: Mapping[str, float], words: Words) -> list[str]:
    return [words("bias.thin_field", name=name, share=share) for name, share in thin_fields.items()]


def _thin_biases(biases: Iterable[Reason], words: Words) -> list[str]:
    return [words.reason(bias) for bias in biases if bias.key == "bias.thin_field"]


def _checked(name: str, value: object, kind: object) -> Any:
    """Returns an argument as this type, so that 1e8 is a whole number. Raises BadInput, naming it, if it is not one."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise BadInput("error.invalid_field", value=f"{value!r:.80}", field=name) from None


def _book(account: str | None) -> Book:
    return REAL if account is None else str(account).lower()


def _day(day: Day) -> dt.date | None:
    """Returns the date that a caller gave as a date, a datetime or text."""
    if isinstance(day, dt.datetime):
        return day.date()
    return day if day is None or isinstance(day, dt.date) else parse_date(str(day))


@contextmanager
def _desk(home: Home, lang: Language | None) -> Iterator[tuple[Desk, Words]]:
    """Opens the home for one call. Its errors come out as BokgiError, in the caller's language."""
    settings = load_settings(**{name: value for name, value in (("home", home), ("lang", lang)) if value is not None})
    words = Words(settings.lang)
    try:
        with closing(Desk(settings)) as desk:
            yield desk, words
    except RunStop as stop:
        raise BokgiError(words.reason(stop.reason)) from None
    except BokgiError as error:
        error.language = words.language
        raise


def _beside_any_loop(function: Callable[P, T]) -> Callable[P, T]:
    """Makes the function run in another thread when called inside an event loop, since it starts loops of its own."""

    @functools.wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(function, *arguments, **options).result()
        return function(*arguments, **options)

    return call


def _as_async(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(function)
    async def call(*arguments: P.args, **options: P.kwargs) -> T:
        return await asyncio.to_thread(function, *arguments, **options)

    call.__name__ = call.__qualname__ = f"{function.__name__}_async"
    return call


@_beside_any_loop
def discover(
    date: Day = None,
    *,
    strategy: str = "v6",
    judge: Judge | None = None,
    ignore_macro: bool = False,
    offline: bool = False,
    fresh: bool = False,
    lang: Language | None = None,
    home: Home = None,
) -> DiscoveryResult:
    """The day's pick. NO_CANDIDATE, MACRO_PASS and NEEDS_REVIEW are results; missing data and a failure are errors."""
    flags = {"ignore_macro": ignore_macro, "offline": offline, "fresh": fresh}
    try:
        trigger = msgspec.convert(
            {"date": _day(date), "strategy": checked_name(strategy), "judge": judge, **flags}, Trigger
        )
    except msgspec.ValidationError as error:
        raise BadInput("error.invalid_request", cause=error) from None
    with _desk(home, lang) as (desk, words):
        found = run_here(trigger, desk)
        result = words.result(found)
        if result.message:
            raise BokgiError(result.message)
        return DiscoveryResult.of(result, daily_report(found, words, None))


@_beside_any_loop
def plan(date: Day = None, *, offline: bool = False, lang: Language | None = None, home: Home = None) -> PlanResult:
    """The evening's plan, with its sentences as text. Missing data and a failure are errors."""
    trigger = PlanTrigger(date=_day(date), judge="rules", offline=_checked("offline", offline, bool))
    with _desk(home, lang) as (desk, words):
        found = submit(trigger, desk)
    if found.message:
        raise BokgiError(words.phrase(found.message))
    return PlanResult.of(words.fill_phrases(found), plan_report(found, words))


@_beside_any_loop
def research(
    stock: str,
    date: Day = None,
    *,
    team: str = "quick",
    judge: Judge | None = None,
    offline: bool = False,
    fresh: bool = False,
    lang: Language | None = None,
    home: Home = None,
) -> ResearchResult:
    """A study of one Korean or US stock. Its `decision` is always set."""
    trigger = studies.study_trigger(stock, date=_day(date), team=team, judge=judge, offline=offline, fresh=fresh)
    with _desk(home, lang) as (desk, words):
        found = submit(trigger, desk)
    study = studies.worded_study(found, words.language)
    if study.message:
        raise BokgiError(study.message)
    return ResearchResult.of(study, research_report(found, Words(words.language, found.instrument.currency)))


def backtest(
    strategy: str | Mapping[str, Any] | None = None,
    first: Day = None,
    last: Day = None,
    *,
    scores: pl.DataFrame | None = None,
    walk_forward: bool = False,
    costs: Literal["krx", "simple"] = "krx",
    capital: int = DEFAULT_CAPITAL_KRW,
    reveal: bool = False,
    placebos: int | None = None,
    lang: Language | None = None,
    home: Home = None,
) -> BacktestResult:
    """What a strategy was worth. It is given by name, by default v6, or as a dict that is shaped like its file.

    `scores` is a frame of date, code and score that takes the place of the strategy's score. With no strategy, the
    best 20 are held and rebalanced monthly. A new idea stops short of the latest sessions, unless `reveal` or `last`.
    """
    with _desk(home, lang) as (desk, words):
        capital = _checked("capital", capital, int)
        if costs not in RULES or capital < 10_000:
            raise BadInput("error.costs_or_capital")
        request = BacktestRequest(
            first=_day(first),
            last=_day(last),
            walk_forward=walk_forward,
            costs=costs,
            capital=capital,
            reveal=reveal,
            placebos=_checked("placebos", placebos, int | None),
        )
        result = write_backtest_files(backtest_idea(strategy, scores, request, desk), desk, words)
    _warn(_thin_biases(result.biases, words))
    return BacktestResult.of(result, backtest_report(result, words))


def factor(
    text: str,
    first: Day = None,
    last: Day = None,
    where: str | None = None,
    *,
    size: int | None = None,
    hold: int = FactorRequest.hold,
    reveal: bool = False,
    lang: Language | None = None,
    home: Home = None,
) -> FactorResult:
    """Whether a formula predicted returns over `hold` sessions: its rank IC, and its quintiles after costs."""
    with _desk(home, lang) as (desk, words):
        request = FactorRequest(
            formula=_checked("text", text, str),
            where=_checked("where", where, str | None),
            size=_checked("size", size, int | None),
            hold=_checked("hold", hold, int),
            first=_day(first),
            last=_day(last),
            reveal=reveal,
        )
        study = write_factor_files(study_factor(request, desk), desk, words)
    _warn(_thin_biases(study.biases, words))
    return FactorResult.of(study, factor_report(study, words))


def bars(
    stocks: str | Iterable[str] | None = None,
    first: Day = None,
    last: Day = None,
    adjusted: bool = True,
    *,
    lang: Language | None = None,
    home: Home = None,
) -> pl.DataFrame:
    """The daily bars of a Korean stock, of several or of all, as they were known on the evening of `last`.

    They are adjusted for corporate actions so that each stock's last close is the quoted one.
    """
    if isinstance(stocks, str) or not isinstance(stocks, Iterable | None):
        stocks = [stocks]
    with _desk(home, lang) as (desk, words):
        codes = None if stocks is None else frames.korean_codes(desk, stocks)
        found = frames.bars_frame(desk, codes, _day(first), _day(last), adjusted=adjusted)
    if codes and (absent := set(codes).difference(found["code"].unique())):
        _warn([words("scan.no_bars", codes=", ".join(sorted(absent)))])
    return found


def formula(
    text: str,
    first: Day = None,
    last: Day = None,
    where: str | None = None,
    *,
    lang: Language | None = None,
    home: Home = None,
) -> pl.DataFrame:
    """A formula's `value` by `date`, `code` and `name`, among the eligible stocks that meet `where`.

    It is for each session from `first` to `last`, which is by default the lake's latest. Without `first`, for that one.
    """
    with _desk(home, lang) as (desk, words):
        text = _checked("text", text, str)
        where = _checked("where", where, str | None)
        values, thin_fields = frames.formula_frame(desk, text, where, _day(first), _day(last))
    _warn(_thin_notes(thin_fields, words))
    return values


def scan(
    where: str | None = None,
    rank: str | None = None,
    top: int = 20,
    date: Day = None,
    *,
    lang: Language | None = None,
    home: Home = None,
) -> pl.DataFrame:
    """The `top` stocks by `rank`, by default market cap, among those that meet `where`, with the figures used."""
    with _desk(home, lang) as (desk, words):
        screen = scans.Screen(
            where=_checked("where", where, str | None),
            rank=scans.Screen().rank if rank is None else _checked("rank", rank, str),
            top=_checked("top", top, PositiveInt),
        )
        found = scans.scan(screen, _day(date), desk)
    _warn(_thin_notes(found.thin_fields, words))
    return found.frame().with_columns(date=found.date).select("date", pl.exclude("date"))


def fields(date: Day = None, *, lang: Language | None = None, home: Home = None) -> pl.DataFrame:
    """The fields that a formula can name, each with the bars that it needs and the share of stocks that have it."""
    with _desk(home, lang) as (desk, words):
        return frames.frame_of(scans.vocabulary(_day(date), desk, words).fields, scans.ListedField)


def account(
    date: Day = None, account: str | None = None, *, lang: Language | None = None, home: Home = None
) -> pl.DataFrame:
    """The holdings of your real account, or of the one named, which may be `all` or `paper`."""
    with _desk(home, lang) as (desk, _):
        return frames.holdings_frame(desk, _book(account), _day(date))


def portfolio(
    date: Day = None,
    *,
    strategy: str = "core",
    capital: int | None = None,
    account: str | None = None,
    lang: Language | None = None,
    home: Home = None,
) -> PortfolioResult:
    """A portfolio's targets, and the trades from the account's holdings to them. `capital` is in won."""
    with _desk(home, lang) as (desk, words):
        won = None if capital is None else Decimal(_checked("capital", capital, int))
        plan = plan_portfolio(desk, _checked("strategy", strategy, str), _day(date), won, _book(account))
    _warn(_thin_notes(plan.thin_fields, words))
    return PortfolioResult.of(plan, portfolio_page(plan, words))


discover_async = _as_async(discover)
plan_async = _as_async(plan)
research_async = _as_async(research)
backtest_async = _as_async(backtest)
factor_async = _as_async(factor)
bars_async = _as_async(bars)
formula_async = _as_async(formula)
scan_async = _as_async(scan)
fields_async = _as_async(fields)
account_async = _as_async(account)
portfolio_async = _as_async(portfolio)
