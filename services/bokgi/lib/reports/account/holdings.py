"""An account's holdings, as the daily report and `bokgi account` both show them."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import asdict, replace

from bokgi.domain.holding_decision import BUYING, SELLING
from bokgi.lib.reports.render.document import Block, Bullets, Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import ALL, PAPER, REAL, Book, Currency, Held, HeldReview, TeamRating
from bokgi_contracts.account.performance import Period
from bokgi_contracts.core.phrases import Phrase

CAUSES_SHOWN = 3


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


def action_line(held: HeldReview, words: Words, name: str | None = None) -> str:
    """Returns a holding's action with its size and its reason, and the teams' ratings where they differ from it.

    `name` takes the place of the holding's own.
    """
    if held.action is None:
        return f"{held.name}: {words.word(held.status)}"
    heading = words(f"action.{held.action}", name=held.name if name is None else name, size=action_size(held))
    return f"{heading} {action_reason(held, words)}".rstrip()


def action_size(held: HeldReview) -> str:
    """Returns the shares to trade, by account unless they are all in the first."""
    if [trade.account for trade in held.trades] in ([], [REAL]):
        return format_shares(held.size)
    return " + ".join(f"{trade.account} {format_shares(trade.shares)}" for trade in held.trades)


def action_reason(held: HeldReview, words: Words) -> str:
    return " ".join(filter(None, (words.phrase(held.reason), _dissent(held, words))))


def _dissent(held: HeldReview, words: Words) -> str:
    """Returns the teams' ratings if one is against the action or, for `keep`, at either extreme. Else nothing."""
    against = {"add": SELLING, "keep": {"BUY", "SELL"}}.get(held.action or "", BUYING)
    views = [team for team in held.ratings if team.rating != "NO_TRADE"]
    if held.basis == "opinions" or not any(team.rating in against for team in views):
        return ""
    return words("action.opinions", ratings=ratings_text(views, words))


def ratings_text(ratings: Sequence[TeamRating], words: Words) -> str:
    """Returns each team's name with its rating."""
    teams = (words(f"action.team_{'rules' if one.judge == 'rules' else 'model'}", team=one.team) for one in ratings)
    return ", ".join(f"{team} {words(f'rating.{one.rating}')}" for team, one in zip(teams, ratings, strict=True))


def period_lines(period: Period, words: Words) -> list[str]:
    """Returns the accounts' profit against KOSPI, its largest causes, and what it leaves out."""

    def won(amount: Decimal) -> str:
        return format_money(amount, "KRW", words, signed=True)

    key = "period.profit" if period.change is None or period.kospi is None else "period.versus"
    worth = format_money(period.worth, "KRW", words)
    lines = [words(key, profit=won(period.profit), change=period.change, kospi=period.kospi, worth=worth)]
    causes = [
        words(
            "period.cause" if cause.change is None else "period.cause_moved",
            **{**asdict(cause), "profit": won(cause.profit)},
        )
        for cause in period.causes[:CAUSES_SHOWN]
        if cause.profit
    ]
    if causes:
        lines.append(words("period.causes", causes=", ".join(causes)))
    if period.unpriced:
        lines.append(words("period.unpriced", names=", ".join(period.unpriced)))
    if period.dollars_left_out:
        lines.append(words("period.dollars_left_out"))
    elif period.has_dollars:
        lines.append(words("period.dollars_behind"))
    return lines


def user_holdings_blocks(holdings: Sequence[HeldReview], words: Words) -> list[Block]:
    """Returns the holdings' actions other than to keep, their other warnings, and their table."""
    if not holdings:
        return []
    lines = []
    for held in holdings:
        # The warning about a stop says all that the reason would.
        shown = replace(held, reason=Phrase()) if held.basis == "stop" else held
        action = [] if held.action in ("keep", None) else [action_line(shown, words)]
        lines += [*action, *map(words.reason, held.warnings)]
    blocks: list[Block] = [Bullets(lines)] if lines else []
    return [*blocks, holdings_table(holdings, words), *unchecked_filings_note(holdings, words)]
