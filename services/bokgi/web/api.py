"""The JSON API. A docstring here is the operation's description in /openapi.json."""

import datetime as dt
from dataclasses import dataclass
from typing import Annotated, Any

from litestar import Response, get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec.structs import replace

from bokgi.app.accounts import list_orders, performance_on, statement_on, whole_statement
from bokgi.app.backtests import backtest_names, read_backtest
from bokgi.app.dates import optional_date
from bokgi.app.history import Day, list_days, result_of
from bokgi.app.learning import Lenses, all_prescriptions, grade_lenses, reviewed_weeks
from bokgi.app.results import worded_result
from bokgi.app.runs import all_dead_letters, find_run, find_runs
from bokgi.app.serving.asyncapi import describe_bus
from bokgi.app.status import Freshness, freshness
from bokgi.app.stocks import Stock, stock_on
from bokgi.domain.errors import BokgiError
from bokgi.lab.listing import ListedStrategy, list_strategies
from bokgi.lab.results import Backtest
from bokgi.lib.records.run_history import RunDetail, RunSummary
from bokgi.lib.reports.costs import Costs, costs_since
from bokgi.lib.store.journal.store import DeadLetter
from bokgi.web import commands
from bokgi.web.request_context import PAGE_SIZE, Context, Offset, Part, Text
from bokgi_contracts.account.book import Book, Order, Statement
from bokgi_contracts.account.performance import Performance
from bokgi_contracts.brief.events import BriefTrigger
from bokgi_contracts.core.kind import RunTrigger
from bokgi_contracts.discovery.events import Trigger
from bokgi_contracts.plan.events import PlanTrigger
from bokgi_contracts.retro.events import RetroTrigger
from bokgi_contracts.retro.prescriptions import Prescription
from bokgi_contracts.study.events import ResearchTrigger

Limit = Annotated[int, QueryParameter(ge=1, le=500)]


@dataclass(frozen=True)
class Accepted:
    """Follow the run at /api/runs/{run_id}, until its status is no longer OPEN."""

    request_id: str
    run_id: str


@dataclass(frozen=True)
class Today:
    """`days` are the two latest that have a run: a morning's brief comes a day after the decision that it follows."""

    days: list[Day]
    account: Statement
    data: Freshness


@get("/today", sync_to_thread=True)
def today(context: Context) -> Today:
    """The latest decision and briefs, the holdings, and how fresh the data is."""
    desk = context.desk
    return Today(list_days(desk, None, limit=2), whole_statement(desk), freshness(desk))


@get("/days", sync_to_thread=True)
def days(context: Context, strategy: Text = None, last: Text = None, limit: Limit = PAGE_SIZE) -> list[Day]:
    """The days up to `last`, newest first, each with the runs that stand for it."""
    return list_days(context.desk, strategy, optional_date(last), limit=limit)


@get("/reports/{run_id:str}", sync_to_thread=True)
def report(context: Context, run_id: Part) -> Any:
    """A discovery, a study, a brief or a retrospective, as its command prints it with --json."""
    found = result_of(context.desk, find_run(context.desk, run_id).run)
    if found is None:
        raise BokgiError("error.web_still_running", run_id=run_id)
    return worded_result(found, context.words)


@get("/stocks/{stock:str}", sync_to_thread=True)
def stock(context: Context, stock: Part, date: Text = None, strategy: Text = None) -> Stock:
    """By code, name or symbol: its prices, headlines, where it fell out of discovery, and its latest study."""
    return stock_on(context.desk, stock, optional_date(date), strategy, context.words)


@get("/account", sync_to_thread=True)
def account(context: Context, book: FromQuery[Book] = "real", date: Text = None) -> Statement:
    """Cash, holdings and alerts. `book` is an account's name, `paper` or `all`. Amounts are decimal strings."""
    return statement_on(context.desk, book, optional_date(date))


@get("/account/performance", sync_to_thread=True)
def performance(context: Context, book: FromQuery[Book] = "real", date: Text = None) -> Performance:
    """Profit and returns against KOSPI, the equity curve, weight by industry, and each year's results."""
    return performance_on(context.desk, book, optional_date(date))


@get("/orders", sync_to_thread=True)
def orders(context: Context, book: FromQuery[Book] = "real") -> list[Order]:
    """Every order, oldest first."""
    return list_orders(context.desk, book)


@post("/orders/{order_id:str}/{choice:str}", sync_to_thread=True, status_code=200)
def decide_order(context: Context, order_id: Part, choice: FromPath[commands.Choice]) -> Order:
    """Read the state: an approval that the risk gate refuses leaves the order rejected, with the reasons."""
    return commands.decide_order(order_id, choice, context.desk, by_person=False)


@get("/strategies", sync_to_thread=True)
def strategies(context: Context) -> list[ListedStrategy]:
    """Each strategy with its measured record."""
    return list_strategies(context.desk)


@get("/backtests", sync_to_thread=True)
def backtests(context: Context) -> list[str]:
    """The names of those that `bokgi backtest` has saved."""
    return backtest_names(context.desk)


@get("/backtests/{name:str}", sync_to_thread=True)
def backtest(context: Context, name: Part) -> Backtest:
    """With its trades and its equity."""
    found = read_backtest(context.desk, name)
    return replace(found, bias_notes=tuple(map(context.words.reason, found.biases)))


@get("/retros", sync_to_thread=True)
def retros(context: Context) -> dict[str, str]:
    """For each reviewed week's Monday, the run whose report is its retrospective."""
    return {str(monday): run_id for monday, run_id in reviewed_weeks(context.desk).items()}


@get("/lenses", sync_to_thread=True)
def lenses(context: Context, first: Text = None, last: Text = None) -> Lenses:
    """How each lens has called. By default, over every closing brief."""
    return grade_lenses(context.desk, optional_date(first), optional_date(last))


@get("/prescriptions", sync_to_thread=True)
def prescriptions(context: Context) -> list[Prescription]:
    """Each with its state, its cases and its record."""
    return all_prescriptions(context.desk)


@post("/prescriptions/{name:str}/{choice:str}", sync_to_thread=True, status_code=200)
def decide_prescription(context: Context, name: Part, choice: FromPath[commands.Choice]) -> Prescription:
    """An approved one applies from the next morning brief."""
    return commands.decide_prescription(name, choice, context.desk)


@get("/runs", sync_to_thread=True)
def runs(
    context: Context, kind: Text = None, status: Text = None, limit: Limit = PAGE_SIZE, offset: Offset = 0
) -> list[RunSummary]:
    """The latest started come first. `status=NO_ANSWER` finds both FAILED and DATA_UNAVAILABLE."""
    return find_runs(context.desk, kind=kind, status=status, limit=limit, offset=offset).runs


@get("/runs/{run_id:str}", sync_to_thread=True)
def run(context: Context, run_id: Part) -> RunDetail:
    """Its stages so far, with their timing and cost."""
    return find_run(context.desk, run_id)


@get("/costs", sync_to_thread=True)
def costs(context: Context, first: Text = None) -> Costs:
    """What the model has cost, from `first` on."""
    return costs_since(optional_date(first) or dt.date.min, context.desk)


@get("/deadletters", sync_to_thread=True)
def dead_letters(context: Context) -> list[DeadLetter]:
    """The messages that services gave up on."""
    return all_dead_letters(context.desk)


def _accepted(trigger: RunTrigger[Any], context: Context) -> Response[Accepted]:
    """Starts the run, and answers with its id and where to follow it."""
    run_id, work = commands.start_run(trigger, context)
    location = {"Location": f"/api/runs/{run_id}"}
    return Response(Accepted(trigger.request_id, run_id), headers=location, background=work)


@post("/discover", sync_to_thread=True, status_code=202)
def discover(context: Context, data: JSONBody[Trigger]) -> Response[Accepted]:
    """Starts a date's discovery, joins it, or names the finished run if nothing has changed."""
    return _accepted(data, context)


@post("/research", sync_to_thread=True, status_code=202)
def research(context: Context, data: JSONBody[ResearchTrigger]) -> Response[Accepted]:
    """Starts a study of one stock."""
    return _accepted(data, context)


@post("/briefs", sync_to_thread=True, status_code=202)
def write_brief(context: Context, data: JSONBody[BriefTrigger]) -> Response[Accepted]:
    """Starts a brief."""
    return _accepted(data, context)


@post("/plans", sync_to_thread=True, status_code=202)
def write_plan(context: Context, data: JSONBody[PlanTrigger]) -> Response[Accepted]:
    """Starts an evening's plan."""
    return _accepted(data, context)


@post("/retros", sync_to_thread=True, status_code=202)
def write_retro(context: Context, data: JSONBody[RetroTrigger]) -> Response[Accepted]:
    """Starts a week's retrospective."""
    return _accepted(data, context)


@get("/asyncapi.json", sync_to_thread=True)
def asyncapi() -> dict[str, Any]:
    return describe_bus()


ROUTES = [
    today,
    days,
    report,
    stock,
    account,
    performance,
    orders,
    decide_order,
    strategies,
    backtests,
    backtest,
    retros,
    lenses,
    prescriptions,
    decide_prescription,
    runs,
    run,
    costs,
    dead_letters,
    discover,
    research,
    write_brief,
    write_plan,
    write_retro,
]
