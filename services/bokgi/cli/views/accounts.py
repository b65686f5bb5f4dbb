"""The list of accounts, and the table of corporate actions."""

from collections.abc import Iterator
from decimal import Decimal

from bokgi.app.accounts import Summaries
from bokgi.app.corporate_actions import ActionList
from bokgi.lib.reports.account.holdings import format_money, format_ratio
from bokgi.lib.reports.render.document import Block, Paragraph, Table
from bokgi.lib.text.words import Words
from bokgi_contracts.account.actions import Action


def accounts_table(summaries: Summaries, words: Words) -> Table:
    """Returns each account's rates and total, and their sum."""
    rows = [
        (
            item.name,
            *(f"{format_ratio(rate * 100)}%" for rate in (item.fee_krw, item.fee_usd, item.withholding)),
            format_money(item.total, "KRW", words),
        )
        for item in summaries.accounts
    ]
    rows.append((words("account.total"), "", "", "", format_money(summaries.total, "KRW", words)))
    names = ("account", "fee_krw", "fee_usd", "withholding", "value")
    return Table([words(f"account.column_{name}") for name in names], rows, range(1, len(names)))


def actions_blocks(found: ActionList, words: Words) -> list[Block]:
    """Returns the table of actions, or a line that says there are none."""
    if not found.actions:
        return [Paragraph(words("actions.none"))]
    rows = [
        (
            str(action.date),
            f"{found.names[action.code]} ({action.code})",
            words(f"actions.{action.kind}"),
            ", ".join(_terms(action, words)),
            words(f"actions.by_{action.evidence}"),
        )
        for action in found.actions
    ]
    headers = [words(f"account.column_{name}") for name in ("date", "stock", "action", "terms", "evidence")]
    return [Table(headers, rows)]


def _terms(action: Action, words: Words) -> Iterator[str]:
    """Yields what one share became or brought, as far as it is known."""
    if action.ratio and action.ratio != 1:
        yield words("actions.shares", ratio=format_ratio(action.ratio))
    if action.new_ratio:
        name = action.new_name or words("actions.new_shares")
        yield words("actions.other_shares", ratio=format_ratio(action.new_ratio), name=name)
    if action.amount:
        yield format_money(action.amount, "KRW", words)
    if action.kind == "unexplained":
        yield words("actions.base_price", change=1 / action.step - 1)
    if action.kind == "reopening" and action.close and action.close_before:
        yield words("actions.gap", change=action.close / action.close_before - Decimal(1))
