"""How an account, its entries and its orders are shown."""

import datetime as dt
from collections.abc import Iterator, Sequence
from decimal import Decimal

from bokgi.domain.bookkeeping import fill_kind
from bokgi.domain.books import book_of
from bokgi.lib.reports.account.holdings import (
    account_title,
    format_money,
    format_ratio,
    format_shares,
    holdings_table,
    unchecked_filings_note,
)
from bokgi.lib.reports.account.performance import profit_facts, return_facts
from bokgi.lib.reports.render.document import (
    Block,
    Bullets,
    Card,
    Document,
    Facts,
    Notice,
    Paragraph,
    Section,
    Table,
    Tone,
)
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import (
    PAPER,
    AccountTerms,
    Conversion,
    Entry,
    Exchange,
    Fill,
    FillQueried,
    Following,
    Horizon,
    Intent,
    Order,
    Payment,
    Purse,
    Reversal,
    Split,
    Statement,
    StopSet,
    Switch,
    Ticket,
    Transfer,
)
from bokgi_contracts.account.performance import Performance

DUE_SHOWN = 20
TONES: dict[str, Tone] = {
    "filled": "good",
    "rejected": "bad",
    "unknown": "bad",
    "part-filled": "caution",
    "proposed": "caution",
}


def statement_notices(statement: Statement, words: Words) -> list[Block]:
    """Returns the account's alerts, after the kill switch if it is on."""
    halted = [words("gate.kill_switch")] if statement.halted else []
    return [Notice(text) for text in (*halted, *map(words.reason, statement.alerts))]


def statement_page(
    statement: Statement, performance: Performance | None, words: Words, confirmation: str = ""
) -> Document:
    """Returns the account as a document. `confirmation` says what was just recorded, and comes first."""
    notices = statement_notices(statement, words)
    if confirmation:
        notices.insert(0, Paragraph(confirmation))
    held: Block = holdings_table(statement.holdings, words) if statement.holdings else Paragraph(words("account.empty"))
    sections = [
        Section("", notices),
        Section("", [Facts(list(_headline_facts(statement, performance, words)))]),
        *(Section(purse.currency, [Facts(list(_purse_facts(purse, words)))]) for purse in statement.purses),
        Section(words("account.holdings"), [held, *unchecked_filings_note(statement.holdings, words)]),
        Section(words("intent.title"), _intent_blocks(statement, words)),
        Section(words("account.due"), _due_blocks(statement, words)),
    ]
    title = account_title(statement.book, statement.date, words)
    return Document(words.language, "", title, [section for section in sections if section.blocks])


def _headline_facts(statement: Statement, performance: Performance | None, words: Words) -> Iterator[tuple[str, str]]:
    """Yields the label and the text of the total in won, the recent profits and the return."""
    total = format_money(statement.total, "KRW", words)
    if statement.total is None:
        total = words("account.no_rate", won=format_money(statement.equity, "KRW", words))
    elif statement.rate:
        total = words("account.at_rate", total=total, rate=statement.rate, date=statement.rate_date)
    yield words("account.total"), total
    if performance:
        yield from profit_facts(performance, words)
        yield from return_facts(performance, words)


def _purse_facts(purse: Purse, words: Words) -> Iterator[tuple[str, str]]:
    """Returns the label and the text of each figure of the account in one currency."""

    def amount(value: Decimal | None, *, signed: bool = False) -> str:
        return format_money(value, purse.currency, words, signed=signed)

    facts = {"equity": amount(purse.equity)}
    if purse.awaited:
        facts["awaited"] = words("account.about", amount=amount(purse.awaited, signed=True))
    facts |= {"cash": amount(purse.cash), "paid_in": amount(purse.paid_in)}
    parts = ("realised", "unrealised", "income", "profit") if purse.income else ("realised", "unrealised", "profit")
    facts |= {name: amount(getattr(purse, name), signed=True) for name in parts}
    if purse.in_kospi is not None:
        lead = amount(purse.lead_over_kospi, signed=True)
        facts["in_kospi"] = words("account.versus", amount=amount(purse.in_kospi), lead=lead)
    facts["heat"] = words.format_field(purse.heat, ".1%")
    return ((words(f"account.{name}"), text) for name, text in facts.items())


def _due_blocks(statement: Statement, words: Words) -> list[Block]:
    """Returns a line for each of the latest dividends that are due, with the command that records it."""
    earlier = len(statement.due) - DUE_SHOWN
    lines = [words("due.earlier", count=earlier)] if earlier > 0 else []
    for due in statement.due[-DUE_SHOWN:]:
        key = "due.undated"
        if due.pay_date:
            key = "due.paid" if due.pay_date <= statement.date else "due.coming"
        gross = format_money(due.amount, due.currency, words)
        net = format_money(due.amount - due.tax, due.currency, words)
        terms = words(
            "due.terms", name=due.name, shares=format_shares(due.shares), date=due.ex_date, gross=gross, net=net
        )
        lines.append(f"{terms} {words(key, date=due.pay_date, command=due.command)}")
    return [Bullets(lines)] if lines else []


def describe_entry(entry: Entry, words: Words, book: Sequence[Entry] = ()) -> str | None:
    """Returns an entry as a sentence, or None for the kinds of entry that are not shown.

    Given its `book`, the sentence names the stock that an entry has only the code of, and tells what it reverses.
    """
    code = getattr(entry, "code", None)
    trade = next((fill for fill in book if isinstance(fill, Fill) and fill.code == code), None)
    stock = trade.name if trade else code
    match entry:
        case Transfer():
            return words(
                "entry.deposit" if entry.amount > 0 else "entry.withdrawal",
                amount=format_money(abs(entry.amount), entry.currency, words),
            )
        case Exchange():
            won = format_money(abs(entry.won), "KRW", words)
            dollars = format_money(abs(entry.dollars), "USD", words)
            given, got = (won, dollars) if entry.won < 0 else (dollars, won)
            return words("entry.exchange", given=given, got=got, rate=-entry.won / entry.dollars)
        case Payment():
            return _describe_payment(entry, words)
        case AccountTerms():
            rates = {name: getattr(entry, name) for name in ("fee_krw", "fee_usd", "withholding")}
            given_rates = [
                f"{words(f'account.column_{name}')} {format_ratio(rate * 100)}%"
                for name, rate in rates.items()
                if rate is not None
            ]
            return words("entry.terms", rates=", ".join(given_rates)) if given_rates else words("entry.opened")
        case Conversion():
            ratios = {"ratio": format_ratio(entry.ratio), "new_ratio": format_ratio(entry.new_ratio)}
            key = "entry.spin_off" if entry.ratio else "entry.merger"
            return words(key, code=stock, name=entry.new_name, cost_share=entry.cost_share, **ratios)
        case Fill():
            price = format_money(entry.price, entry.currency, words)
            cash = format_money(abs(entry.cash), entry.currency, words)
            text = words(
                f"entry.{fill_kind(entry)}", shares=format_shares(entry.shares), name=entry.name, price=price, cash=cash
            )
            if entry.moves_stop:
                text += " " + words("entry.stop_with_purchase", stop=format_money(entry.stop, entry.currency, words))
            return text
        case FillQueried():
            terms = {"shares": format_shares(entry.shares), "price": f"{entry.price:,f}"}
            return words("entry.query", order=entry.order_id, reference=entry.reference, **terms)
        case StopSet():
            stop = words("account.no_stop")
            if entry.stop:
                stop = format_money(entry.stop, trade.currency, words) if trade else f"{entry.stop:,f}"
            return words("entry.stop", code=stock, stop=stop)
        case Intent():
            parts = intent_parts(entry.horizon, entry.until, entry.target, entry.thesis, words)
            return words("entry.intent", code=stock, parts=parts or words("account.no_stop"))
        case Following():
            return words("entry.following", strategy=entry.strategy) if entry.strategy else words("entry.unfollowed")
        case Split():
            return words("entry.bonus" if entry.bonus else "entry.split", code=stock, ratio=format_ratio(entry.ratio))
        case Reversal():
            said = next((describe_entry(earlier, words, book) for earlier in book if earlier.id == entry.of), None)
            return words("entry.reversal_of", text=said) if said else words("entry.reversal", of=entry.of)
        case Switch():
            return f"{words('entry.halted' if entry.halted else 'entry.resumed')} {entry.note}".strip()
    return None


def intent_parts(
    horizon: Horizon | None, until: dt.date | None, target: Decimal | None, thesis: str | None, words: Words
) -> str:
    """Returns those of a holding's horizon, exit date, target and thesis that it has, as one text."""
    parts = [
        horizon and words(f"intent.{horizon}"),
        until and words("intent.until", date=until),
        target and words("intent.target", target=f"{target:,f}"),
        thesis and words("intent.thesis", thesis=thesis),
    ]
    return ", ".join(str(part) for part in parts if part)


def _intent_blocks(statement: Statement, words: Words) -> list[Block]:
    """Returns a line for each holding of which the user has said what it is for."""
    said = (
        (held, intent_parts(held.horizon, held.exit_date, held.target, held.thesis, words))
        for held in statement.holdings
    )
    lines = [f"{held.name}: {parts}" for held, parts in said if parts]
    return [Bullets(lines)] if lines else []


def _describe_payment(payment: Payment, words: Words) -> str:
    """Returns a payment as a sentence, with what was withheld."""
    is_refund = payment.kind in ("fee", "tax") and payment.amount > 0
    shown = payment.amount if payment.kind not in ("fee", "tax") else abs(payment.amount)
    amount = format_money(shown, payment.currency, words)
    text = words(f"entry.{payment.kind}_{'refund' if is_refund else 'paid'}", amount=amount, name=payment.name)
    if not payment.tax:
        return text
    tax = format_money(payment.tax, payment.currency, words)
    net = format_money(payment.amount - payment.tax, payment.currency, words)
    return f"{text} {words('entry.withheld', tax=tax, net=net)}"


def recorded_text(entries: Sequence[Entry], words: Words, book: Sequence[Entry] = ()) -> str:
    """Returns the confirmation that these entries have been recorded."""
    return " ".join(
        words("entry.recorded", id=entry.id, date=entry.date, text=describe_entry(entry, words, book))
        for entry in entries
    )


def entries_table(entries: Sequence[Entry], words: Words) -> Table:
    rows = [(entry.id, str(entry.date), text) for entry in entries if (text := describe_entry(entry, words))]
    return Table([words(f"account.column_{name}") for name in ("id", "date", "entry")], rows)


def _stop_line(ticket: Ticket, words: Words) -> str:
    """Returns what the ticket does to the holding's stop, and what it stands to lose there."""
    if ticket.sized_to:
        key = "order.stop_passed"
    elif ticket.stop_before:
        key = "order.stop_moved"
    elif ticket.stop_source == "holding":
        key = "order.stop_kept"
    else:
        key = "order.stop"
    amounts = {"stop": ticket.stop, "loss": ticket.loss_at_stop, "before": ticket.stop_before, "to": ticket.sized_to}
    return words(key, **{name: format_money(amount, ticket.currency, words) for name, amount in amounts.items()})


def _source_line(ticket: Ticket, words: Words) -> str:
    """Returns who asked for the ticket: a strategy, the user, the plan, or a run by its id."""
    if ticket.strategy:
        return words("order.source_strategy", strategy=ticket.strategy, date=ticket.date)
    key = f"order.source_{ticket.source.partition(' ')[0]}"
    return words(key if words.text(key) else "order.source", source=ticket.source, date=ticket.date)


def withdrawal_text(order: Order, words: Words) -> str:
    """Returns how far the withdrawal of an order has come. Only the broker can end one that the desk has sent."""
    if order.is_open:
        return words("broker.cancel_asked", id=order.id)
    return words("broker.given_up" if order.was_sent_by_desk and not order.number else "order.withdrawn", id=order.id)


def order_card(order: Order, words: Words, *, commands: bool = True) -> Card:
    """Returns an order with its terms, its effect on risk and, with `commands`, the one that comes next."""
    ticket = order.ticket

    def amount(value: Decimal | None) -> str:
        return format_money(value, ticket.currency, words)

    shares = format_shares(ticket.shares)
    terms = {
        "shares": shares,
        "limit": amount(ticket.limit),
        "amount": amount(ticket.amount),
        "session": ticket.session,
    }
    lines = [words.reason(reason) for reason in order.reasons]
    lines.append(words(f"order.{ticket.side}" if ticket.limit else f"order.{ticket.side}_at_open", **terms))
    if ticket.stop:
        lines.append(_stop_line(ticket, words))
    if ticket.exit_date:
        lines.append(words("order.exit", date=ticket.exit_date))
    if ticket.heat:
        lines.append(words("order.heat", before=ticket.heat[0], after=ticket.heat[1]))
    if ticket.theme_exposure:
        lines.append(
            words("order.theme", theme=ticket.theme, before=ticket.theme_exposure[0], after=ticket.theme_exposure[1])
        )
    if ticket.sized_by and order.state != "rejected":
        lines.append(words("order.sized_by", rule=words(f"rule.{ticket.sized_by}")))
    if not ticket.filings_checked and order.is_open:
        lines.append(words("order.no_filings"))
    if order.filled_shares:
        lines.append(words("order.filled", filled=format_shares(order.filled_shares)))
    lines.append(_source_line(ticket, words))
    if order.to_send and order.is_open and order.state in ("approved", "sent", "part-filled"):
        lines.append(words(f"broker.next_{'placed' if order.number else 'approved'}", id=order.id, date=ticket.session))
    elif order.was_sent_by_desk:
        lines += [words("broker.next_unknown")] if order.state == "unknown" and not order.reasons else []
    elif commands and book_of(order.id) != PAPER and order.state in ("proposed", "approved", "sent", "unknown"):
        lines.append(words(f"order.next_{order.state}", id=order.id))
    state = "cancelled" if any(reason.key == "broker.cancelled" for reason in order.reasons) else order.state
    return Card(
        f"{order.id}  {ticket.name} ({ticket.code})",
        words(f"state.{state}"),
        TONES.get(state, "plain"),
        lines,
    )
