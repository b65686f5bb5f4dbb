"""orders, paper, halt and resume."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from bokgi.app.parsing import optional_date, optional_number, parse_number, parse_stock
from bokgi.cli.account_options import NUMBERS, Fee, Force, InAccount, Paper, Separate, book_named
from bokgi.cli.account_statement import show_statement
from bokgi.cli.common import AsJson, Command, Lang, StrategyName, command, progress_bars
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.render.document import Notice

if TYPE_CHECKING:
    from bokgi.app.trading import Shares
    from bokgi_contracts.account.book import Order, Side
    from bokgi_contracts.core.common import Reason

orders = typer.Typer(
    no_args_is_help=True, help="Tickets, from their proposal to their fills. By default nothing is sent to a broker."
)
paper = typer.Typer(no_args_is_help=True, help="An account of pretend money that follows a strategy.")
OrderId = Annotated[str, typer.Argument(metavar="ID", help="As in `bokgi orders list`.")]
ORDERS_SHOWN = 20


def show_orders(
    found: "Sequence[Order]",
    cli: Command,
    *,
    refusal_fails: bool = False,
    title: str = "",
    alerts: "Sequence[Reason]" = (),
) -> None:
    """Prints the orders. With `refusal_fails`, exits 1 if the gate rejected every one of them."""

    from bokgi.lib.reports.account.blocks import order_card

    value = [{**asdict(order), "message": cli.words.reasons(order.reasons)} for order in found]
    title = title or cli.words("order.title", count=len(found))
    texts = [cli.words.reason(alert) for alert in alerts]
    page = cli.page(title, [*map(Notice, texts), *(order_card(order, cli.words) for order in found)])
    cli.answer({"orders": value, "alerts": texts} if texts else {"orders": value}, page, numeric_money=True)
    if refusal_fails and found and all(order.state == "rejected" for order in found):
        raise typer.Exit(1)


@orders.command("list")
def list_orders(
    account: InAccount = None,
    paper: Paper = False,
    every: Annotated[bool, typer.Option("--all", help="Not only the latest, and those that need you.")] = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show the orders, each in its one state."""
    with command(as_json, lang) as cli:
        from bokgi.app import accounts

        latest = None if every or as_json else ORDERS_SHOWN
        show_orders(accounts.list_orders(cli.desk, book_named(account, paper), latest), cli)


def _typed_order(buy: str | None, sell: str | None) -> "tuple[Side, Shares] | None":
    """Returns the side and the shares that --buy or --sell gives, or None without either."""
    if buy:
        return "buy", "auto" if buy == "auto" else parse_number(buy, "SHARES")
    if sell:
        return "sell", "all" if sell == "all" else parse_number(sell, "SHARES")
    return None


@orders.command()
def propose(
    stock: Annotated[
        str | None,
        typer.Argument(help="Act on a holding's action, or on its latest study. By default, on a strategy."),
    ] = None,
    buy: Annotated[
        str | None, typer.Option(metavar="SHARES", help="Your own purchase; `auto` sizes it by risk.")
    ] = None,
    sell: Annotated[str | None, typer.Option(metavar="SHARES", help="Your own sale; `all` for everything.")] = None,
    limit: Annotated[str | None, typer.Option(help="By default, 2% past the close.")] = None,
    stop: Annotated[
        str | None, typer.Option(help="By default the holding's, the strategy's, or two daily ranges down.")
    ] = None,
    strategy: Annotated[str | None, typer.Option(help="Whose orders. By default what you follow, or v6.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Every action of the plan, and what you follow.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Buy though it is watch only, or overheated.")] = False,
    account: InAccount = None,
    paper: Paper = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Write a sized ticket for the next session, and put it through the gate."""
    with command(as_json, lang) as cli:
        from bokgi.app.trading import propose_stock
        from bokgi.trader.proposals import Proposer

        if (buy and sell) or (stock is None and (buy or sell or limit or stop)):
            raise BadInput("error.propose_usage")
        if plan and (stock or strategy or account or paper):
            raise BadInput("error.propose_plan_alone")
        proposer = Proposer(cli.desk, book_named(account, paper), force)
        if not stock:
            found = proposer.plan() if plan else proposer.strategies(strategy)
            title = "" if found else cli.words("order.nothing", date=proposer.session)
            notes = proposer.advisor.rebalancing_notes() if any(order.ticket.portfolio for order in found) else []
            show_orders(found, cli, refusal_fails=True, title=title, alerts=notes)
            return
        proposed = propose_stock(
            proposer,
            parse_stock(stock, cli.desk),
            _typed_order(buy, sell),
            limit=optional_number(limit, "--limit"),
            stop=optional_number(stop or None, "--stop"),
        )
        show_orders(proposed, cli, refusal_fails=True)


@orders.command()
def approve(order: OrderId, lang: Lang = None, as_json: AsJson = False) -> None:
    """Approve a ticket, if the gate still lets it through."""
    with command(as_json, lang) as cli:
        from bokgi.trader import orders as trading

        show_orders([trading.approve(order, cli.desk, by_person=True)], cli, refusal_fails=True)


@orders.command()
def reject(
    order: OrderId, note: Annotated[str, typer.Option(help="Why.")] = "", lang: Lang = None, as_json: AsJson = False
) -> None:
    """Turn a ticket down, or record that your broker did or that you cancelled it."""
    with command(as_json, lang) as cli:
        from bokgi.trader.orders import report_order

        _show_withdrawn(report_order(order, "rejected", cli.desk, note, by_person=True), cli)


def _show_withdrawn(order: "Order", cli: Command) -> None:
    from bokgi.lib.reports.account.blocks import withdrawal_text

    show_orders([order], cli, title=withdrawal_text(order, cli.words))


@orders.command()
def cancel(order: OrderId, lang: Lang = None, as_json: AsJson = False) -> None:
    """Withdraw a ticket. If the desk has placed it at your broker, what is unfilled is cancelled there."""
    with command(as_json, lang) as cli:
        from bokgi.app.brokers import cancel_now

        _show_withdrawn(cancel_now(order, cli.desk), cli)


@orders.command()
def sent(order: OrderId, lang: Lang = None, as_json: AsJson = False) -> None:
    """Record that you have typed an approved ticket into your broker's app."""
    with command(as_json, lang) as cli:
        from bokgi.trader.orders import report_order

        show_orders([report_order(order, "sent", cli.desk, by_person=True)], cli)


@orders.command(context_settings=NUMBERS)
def fill(
    order: OrderId,
    shares: str,
    price: str,
    date: Annotated[str | None, typer.Option(help="By default, the ticket's session.")] = None,
    reference: Annotated[
        str | None, typer.Option("--ref", help="The broker's number; two alike fills need one each.")
    ] = None,
    fee: Fee = None,
    force: Force = False,
    separate: Separate = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Record a fill of a real order. Recording the same one twice changes nothing."""
    with command(as_json, lang) as cli:
        from bokgi.app.accounts import alerts_about
        from bokgi.trader.fills import Execution, record_typed_fill
        from bokgi.trader.orders import load_order

        execution = Execution(
            order,
            parse_number(shares, "SHARES"),
            parse_number(price, "PRICE"),
            optional_date(date),
            reference,
            force,
            separate,
            optional_number(fee, "--fee"),
        )
        title = "" if record_typed_fill(execution, cli.desk) else cli.words("order.same_fill")
        filled = load_order(order, cli.desk)
        show_orders([filled], cli, title=title, alerts=alerts_about(filled, cli.desk))


def _set_kill_switch(cli: Command, *, halted: bool, note: str = "") -> None:
    from bokgi.lib.reports.account.blocks import order_card
    from bokgi.trader.entries import set_kill_switch

    set_kill_switch(cli.desk, halted=halted, note=note)
    cards = []
    if halted and (cli.desk.settings.kis_account or cli.desk.settings.kis_mock_account):
        from bokgi.app.brokers import cancel_open_purchases

        cards = [order_card(order, cli.words) for order in cancel_open_purchases(cli.desk)]
    cli.answer({"halted": halted}, cli.page(cli.words("order.halted" if halted else "entry.resumed"), cards))


def halt(note: Annotated[str, typer.Option(help="Why.")] = "", lang: Lang = None, as_json: AsJson = False) -> None:
    """The kill switch: no purchase, real or paper, passes the gate until `bokgi resume`. You can still sell.

    Purchases that the desk has placed at your broker are cancelled.
    """
    with command(as_json, lang) as cli:
        _set_kill_switch(cli, halted=True, note=note)


def resume(lang: Lang = None, as_json: AsJson = False) -> None:
    """Let purchases through again."""
    with command(as_json, lang) as cli:
        _set_kill_switch(cli, halted=False)


@paper.command()
def start(
    strategy: StrategyName = "v6",
    capital: Annotated[str, typer.Option(help="In won.")] = "100,000,000",
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first session whose picks it buys.")
    ] = None,
    auto: Annotated[
        bool, typer.Option("--auto", help="Approve its own tickets, so that it can run unattended.")
    ] = False,
    caps: Annotated[bool, typer.Option(help="Without caps and the cool-down it trades as the backtest does.")] = True,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Open the paper account, and write its first tickets."""
    with command(as_json, lang) as cli:
        from bokgi.app.trading import open_paper_account

        open_paper_account(
            cli.desk, strategy, parse_number(capital, "--capital"), optional_date(first), auto=auto, caps=caps
        )
        show_statement(cli, "paper")


@paper.command()
def run(
    last: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="By default, as far as the lake reaches.")
    ] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Fill the approved tickets and write new ones, session by session. `bokgi serve` does this by itself."""
    with command(as_json, lang) as cli:
        from bokgi.trader.paper import advance

        with progress_bars(cli.desk):
            advance(cli.desk, optional_date(last))
        show_statement(cli, "paper")
