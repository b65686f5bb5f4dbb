"""The arguments and options that the commands about an account share."""

from enum import StrEnum
from typing import Annotated

import typer

from bokgi.domain.errors import BadInput
from bokgi_contracts.account.book import ALL, PAPER, REAL, Book


class Currency(StrEnum):
    KRW = "KRW"
    USD = "USD"


# So that a negative number reaches our own message instead of being taken for an option.
NUMBERS = {"ignore_unknown_options": True}
Stock = Annotated[str, typer.Argument(help="A code, a name or a symbol.")]
Date = Annotated[str | None, typer.Option(help="By default, today.")]
Paper = Annotated[bool, typer.Option("--paper", help="The paper account, in place of the real one.")]
InAccount = Annotated[
    str | None, typer.Option("--account", metavar="NAME", help="One from `bokgi account list`, in place of the first.")
]
AllAccounts = Annotated[bool, typer.Option("--all", help="The sum of your real accounts.")]
Fee = Annotated[str | None, typer.Option(help="The fee charged. By default, at the account's rate.")]
Force = Annotated[bool, typer.Option("--force", help="The price is right, though outside the day's range.")]
Separate = Annotated[bool, typer.Option("--separate", help="It is another trade, though it looks like one on record.")]
InCurrency = Annotated[Currency, typer.Option(case_sensitive=False)]


def book_named(account: str | None, paper: bool = False, every: bool = False) -> Book:
    """Returns the account that --account, --paper or --all chooses."""
    if bool(account) + paper + every > 1:
        raise BadInput("error.account_chosen_twice")
    if paper or every:
        return PAPER if paper else ALL
    return account.lower() if account else REAL
