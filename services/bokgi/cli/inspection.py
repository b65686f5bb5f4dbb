"""judge, why, positions and resolve: looking into a date or a stock without recording anything."""

from typing import Annotated, get_args

import typer
from msgspec.structs import asdict, replace

from bokgi.app.parsing import optional_date
from bokgi.cli.common import (
    DATE_HELP,
    STOCK_HELP,
    AsJson,
    DateArgument,
    IgnoreMacro,
    JudgeMode,
    Lang,
    StrategyName,
    command,
)
from bokgi.lib.reports.render.document import Section
from bokgi_contracts.core.common import Agent

AGENTS = get_args(Agent)
AGENT_RANGE = f"{AGENTS[0]}…{AGENTS[-1]}"


def judge(
    agent: Annotated[Agent, typer.Argument(case_sensitive=False, metavar=AGENT_RANGE, help="The agent.")],
    date: Annotated[str | None, typer.Option(help=DATE_HELP)] = None,
    code: Annotated[str | None, typer.Option(help=f"The stock, for D2 to D6. {STOCK_HELP}")] = None,
    mode: Annotated[
        JudgeMode, typer.Option("--judge", help="With hybrid or llm, the model answers too.")
    ] = JudgeMode.rules,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Run one agent alone, and show its input package and its verdict."""
    with command(as_json, lang) as cli:
        from bokgi.app.inspection import judge_alone
        from bokgi.cli.views.inspection import package_blocks, verdict_blocks

        found = judge_alone(cli.desk, agent, optional_date(date), code, mode.value)
        verdict = cli.words.verdict(found.verdict)
        title = f"{found.package.package_id} {getattr(found.package, 'name', '')}"
        blocks = [*verdict_blocks(agent, verdict, cli.words), *package_blocks(found.package)]
        cli.answer(replace(found, verdict=verdict), cli.page(title, blocks, demo=found.demo))


def why(
    stock: Annotated[str, typer.Argument(help=STOCK_HELP)],
    date: DateArgument = None,
    strategy: StrategyName = "v6",
    ignore_macro: IgnoreMacro = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show where a stock fell out, with its figures beside the thresholds."""
    with command(as_json, lang) as cli:
        from bokgi.app.stocks import explain_stock
        from bokgi.app.views.why import why_blocks, why_title

        found = explain_stock(cli.desk, stock, optional_date(date), strategy, cli.words, ignore_macro=ignore_macro)
        page = cli.page(why_title(found, cli.words), why_blocks(found, cli.words), demo=found.demo)
        cli.answer(found, page)


def positions(
    date: DateArgument = None, strategy: StrategyName = "v6", lang: Lang = None, as_json: AsJson = False
) -> None:
    """Review the model book's open positions on a date."""
    with command(as_json, lang) as cli:
        from bokgi.app.inspection import Inspection
        from bokgi.lib.reports.account.holdings import user_holdings_blocks
        from bokgi.lib.reports.discovery.blocks import position_blocks
        from bokgi_contracts.discovery.agents.positions import D8Output

        inspection = Inspection(cli.desk, optional_date(date), strategy)
        review = cli.words.verdict(inspection.verdict("D8", inspection.package("D8")))
        assert isinstance(review, D8Output)
        title = f"{cli.words('report.positions')}, {inspection.date}"
        page = cli.page(title, position_blocks(review, cli.words), demo=inspection.demo)
        if review.holdings:
            holdings = Section(cli.words("account.own"), user_holdings_blocks(review.holdings, cli.words))
            page = replace(page, sections=[*page.sections, holdings])
        cli.answer({**asdict(review), "demo": inspection.demo}, page)


def resolve(
    stock: Annotated[str, typer.Argument(help="A code, a name, or a Yahoo or US symbol.")],
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show a stock's symbol, exchange, currency and DART code, and whether its market is open."""
    with command(as_json, lang) as cli:
        from bokgi.cli.views.inspection import instrument_facts
        from bokgi.domain.sessions import market_status
        from bokgi.lib.records.instruments import calendar_of, find_instrument

        found = find_instrument(cli.desk, stock)
        session = market_status(calendar_of(cli.desk, found), cli.desk.clock().replace(microsecond=0))
        page = cli.page(found.display_name, [instrument_facts(found, session, cli.words)], demo=cli.is_demo)
        cli.answer({**asdict(found), "session": session, "demo": cli.is_demo}, page)
