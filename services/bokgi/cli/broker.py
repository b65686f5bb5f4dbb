"""broker: the account at KIS."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from bokgi.cli.account_options import Paper, book_named
from bokgi.cli.common import AsJson, Command, Lang, command
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.render.document import Block, Bullets, Notice, Paragraph

if TYPE_CHECKING:
    from bokgi_contracts.account.book import Book, Entry
    from bokgi_contracts.account.broker import BrokerStatus

broker = typer.Typer(no_args_is_help=True, help="Your account at Korea Investment & Securities, beside your book.")
Connected = Annotated[
    str | None, typer.Option("--account", metavar="NAME", help="`mock` for KIS's practice account, or your real one's.")
]


def _book(cli: Command, account: str | None) -> "Book":
    from bokgi.app.brokers import chosen_book

    return chosen_book(account and book_named(account), cli.desk.settings)


def _show_status(cli: Command, status: "BrokerStatus", entries: "Sequence[Entry] | None" = None) -> None:
    """Prints how the book stands with its broker, after the entries that a sync has just added."""
    from bokgi.lib.reports.account.blocks import describe_entry
    from bokgi_contracts.account.book import MOCK, PAPER, Reconciled

    words = cli.words
    blocks: list[Block] = []
    added = {entry.id: text for entry in entries or () if (text := describe_entry(entry, words))}
    if entries is not None:
        lines = [f"{entry_id}  {text}" for entry_id, text in added.items()]
        blocks.append(Bullets(lines) if lines else Paragraph(words("broker.nothing_new")))
    problems = [
        words.reason(entry.problem) for entry in entries or () if isinstance(entry, Reconciled) and entry.problem
    ]
    blocks += map(Notice, problems)
    if status.differences:
        rows = [words("broker.difference", **asdict(item)) for item in status.differences]
        blocks += [Bullets(rows), Paragraph(words("broker.next_sync" if entries is None else "broker.next_mend"))]
    cash_key = "broker.cash_agrees" if status.book_cash == status.broker_cash else "broker.cash_differs"
    blocks.append(Paragraph(words(cash_key, book=status.book_cash, broker=status.broker_cash)))
    if status.sends_orders:
        sending_key = "broker.sends"
    elif cli.desk.settings.broker_orders == "real" and status.book not in (MOCK, PAPER):
        sending_key = "broker.unconfirmed"
    else:
        sending_key = "broker.sends_none"
    blocks.append(Paragraph(words(sending_key)))
    title = words(
        "broker.title_differs" if status.differences else "broker.title",
        book=status.book,
        count=len(status.differences),
    )
    value = asdict(status)
    if entries is not None:
        value |= {"entries": [entry for entry in entries if entry.id in added], "alerts": problems}
    cli.answer(value, cli.page(title, blocks), numeric_money=True)


@broker.command()
def status(account: Connected = None, paper: Paper = False, lang: Lang = None, as_json: AsJson = False) -> None:
    """Compare the book with the broker's balance. Nothing is changed."""
    with command(as_json, lang) as cli:
        from bokgi.app.brokers import broker_status

        _show_status(cli, broker_status(book_named(account, paper) if paper else _book(cli, account), cli.desk))


@broker.command()
def sync(account: Connected = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """Bring in fills, dividends and rights. The first sync takes the balance as opening holdings."""
    with command(as_json, lang) as cli:
        from bokgi.app.brokers import sync_broker

        entries, found = sync_broker(_book(cli, account), cli.desk)
        _show_status(cli, found, entries)


@broker.command()
def send(account: Connected = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """Send the approved tickets whose session is trading. `bokgi serve` does this by itself."""
    with command(as_json, lang) as cli:
        from bokgi.app.brokers import send_now
        from bokgi.cli.orders import show_orders

        orders = send_now(_book(cli, account), cli.desk)
        show_orders(orders, cli, refusal_fails=True, title="" if orders else cli.words("broker.none_due"))


@broker.command()
def confirm(lang: Lang = None, as_json: AsJson = False) -> None:
    """Allow real orders for the linked account, by typing a phrase. It is asked once."""
    with command(as_json, lang) as cli:
        from bokgi.app.brokers import confirm_real_orders

        settings = cli.desk.settings
        words = cli.words

        def ask() -> None:
            warning = words("broker.confirm", order=settings.broker_order_krw, day=settings.broker_day_krw)
            typed = typer.prompt(f"{warning} {words('broker.phrase')}\n", prompt_suffix="> ", err=True)
            if " ".join(typed.split()).lower() != words("broker.phrase"):
                raise BadInput("error.broker_not_confirmed")

        confirm_real_orders(cli.desk, ask)
        cli.answer({"confirmed": True}, cli.page(words("broker.sends")))


@broker.command()
def unlink(account: Connected = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """End the link, with its alerts and its leave to send. The book keeps its entries."""
    with command(as_json, lang) as cli:
        from bokgi.trader.broker.sync import relink

        relink(_book(cli, account), cli.desk, confirmed=False)
        cli.answer({"linked": False}, cli.page(cli.words("broker.unlinked")))
