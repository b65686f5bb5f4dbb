"""An account's holdings, as the daily report and `bokgi account` both show them."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from bokgi.lib.reports.render.document import Block, Bullets, Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import ALL, PAPER, REAL, Book, Currency, Held, HeldReview


def format_money(amount: Decimal | None, currency: Currency, words: Words, *, signed: bool = False) -> str:
    """Returns an amount in won or dollars as text. With `signed`, a gain has a plus sign."""
    if amount is None:
        return words("account.unknown")
    sign = ""
    if amount < 0:
        sign = "-"
    elif signed and amount > 0:
        sign = "+"
    return sign + (words("unit.won", amount=abs(amount)) if currency == "KRW" else f"${abs(amount):,.2f}")


def format_shares(shares: Decimal) -> str:
    """Returns a number of shares as text, with decimals only for a fraction."""
    return f"{shares:,.4f}".rstrip("0").rstrip(".")


def format_ratio(ratio: Decimal) -> str:
    """Returns a ratio as text, to the seven decimals that filings give."""
    return f"{ratio:,.7f}".rstrip("0").rstrip(".")


def account_title(book: Book, day: dt.date, words: Words) -> str:
    """Returns the title of a page about this account on that day."""
    return words(f"account.title_{book if book in (REAL, PAPER, ALL) else 'named'}", name=book, date=day)


def _last_price(held: Held, words: Words) -> str:
    """Returns the price at which the holding is valued, with its date unless it is the session's close."""
    if held.close is not None or held.value is None:
        return format_money(held.close, held.currency, words)
    return f"{format_money(held.last_price, held.currency, words)} ({held.last_price_date})"


def _shares(held: Held, words: Words) -> str:
    """Returns the shares held, with those that are still owed and a mark for an open question."""
    shares = format_shares(held.shares)
    if held.shares_owed:
        shares = words("account.with_owed", shares=shares, owed=format_shares(held.shares_owed))
    return words("account.in_question", shares=shares) if held.questions else shares


def holdings_table(holdings: Sequence[Held], words: Words) -> Table:
    rows = [
        (
            f"{held.name} ({held.code})",
            _shares(held, words),
            format_money(held.average_cost, held.currency, words),
            _last_price(held, words),
            format_money(held.value, held.currency, words),
            format_money(held.unrealised, held.currency, words, signed=True),
            words.format_field(held.unrealised_return, "+.1%"),
            words.format_field(held.kospi_return, "+.1%"),
            format_money(held.stop, held.currency, words) if held.stop else words("account.no_stop"),
        )
        for held in holdings
    ]
    names = ("stock", "shares", "average_cost", "close", "value", "unrealised", "return", "kospi", "stop")
    return Table([words(f"account.column_{name}") for name in names], rows, range(1, len(names)))


def unchecked_filings_note(holdings: Sequence[Held], words: Words) -> list[Block]:
    """Returns a note that names the holdings whose filings were not checked, if there are any."""
    names = ", ".join(held.name for held in holdings if not held.filings_checked)
    return [Paragraph(words("account.no_filings", names=names))] if names else []


def user_holdings_blocks(holdings: Sequence[HeldReview], words: Words) -> list[Block]:
    """Returns the alerts on the user's holdings, and their table."""
    if not holdings:
        return []
    alerts = [f"{words.word(held.status)}: {words.reasons(held.warnings)}" for held in holdings if held.warnings]
    blocks: list[Block] = [Bullets(alerts)] if alerts else []
    return [*blocks, holdings_table(holdings, words), *unchecked_filings_note(holdings, words)]
