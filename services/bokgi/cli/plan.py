"""plan, follow and unfollow."""

from typing import Annotated

import typer

from bokgi.app.parsing import optional_date, optional_number
from bokgi.cli.common import AsJson, Command, DateArgument, Lang, Offline, command, progress_bars
from bokgi.domain.errors import BadInput


def plan(date: DateArgument = None, offline: Offline = False, lang: Lang = None, as_json: AsJson = False) -> None:
    """Read the evening's plan: your account's day, and what to do with each holding."""
    with command(as_json, lang) as cli:
        from bokgi.app.submit import submit
        from bokgi.lib.reports.plan import plan_report
        from bokgi_contracts.plan.events import PlanTrigger

        with progress_bars(cli.desk):
            result = submit(PlanTrigger(date=optional_date(date), judge="rules", offline=offline), cli.desk)
        cli.answer_written(result, plan_report(result, cli.words), numeric_money=True)


def follow(
    strategy: Annotated[str | None, typer.Argument(help="Without one, show what you follow.")] = None,
    capital: Annotated[
        str | None, typer.Option(help="The won that it works with. By default, the account's equity or free cash.")
    ] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Trade a strategy: its picks, or its rebalancing, then become tickets."""
    with command(as_json, lang) as cli:
        from bokgi.trader import intents, orders

        if strategy:
            intents.follow(strategy, optional_number(capital, "--capital"), orders.today(cli.desk), cli.desk)
        elif capital:
            raise BadInput("error.follow_needs_strategy")
        _show_followed(cli)


def unfollow(strategy: str, lang: Lang = None, as_json: AsJson = False) -> None:
    """Stop trading a strategy. Nothing is sold."""
    with command(as_json, lang) as cli:
        from bokgi.trader import intents, orders

        intents.unfollow(strategy, orders.today(cli.desk), cli.desk)
        _show_followed(cli)


def _show_followed(cli: Command) -> None:
    from bokgi.app.following import following_blocks, list_followed

    found = list_followed(cli.desk)
    page = cli.page(cli.words("follow.title"), list(following_blocks(found, cli.words)))
    cli.answer({"following": found}, page, numeric_money=True)
