"""A portfolio's plan as a document."""

from bokgi.app.portfolios import PortfolioPlan
from bokgi.lib.reports.account.holdings import format_money, format_shares
from bokgi.lib.reports.discovery.records import grade_sentence
from bokgi.lib.reports.flags import flag_blocks, flagged_name
from bokgi.lib.reports.render.document import Block, Document, Notice, Paragraph, Section, Table
from bokgi.lib.text.words import Words


def thin_notices(thin_fields: dict[str, float], words: Words) -> list[Block]:
    return [Notice(words("bias.thin_field", name=name, share=share)) for name, share in thin_fields.items()]


def portfolio_page(plan: PortfolioPlan, words: Words) -> Document:
    """Returns a portfolio's grade and warnings, its targets, and the trades to them."""
    verdict = " ".join(filter(None, (grade_sentence(plan.record, words), plan.caveat.get(words.language))))
    opening: list[Block] = [Notice(verdict), *thin_notices(plan.thin_fields, words)]
    fit = words("portfolio.unbought", capital=plan.capital, share=plan.unbought)
    if not plan.targets:
        opening.append(Notice(words("portfolio.empty")))
    elif plan.too_small:
        missed = sum(not target.shares for target in plan.targets)
        opening.append(Notice(f"{fit} {words('portfolio.too_small', missed=missed, count=len(plan.targets))}"))
    else:
        opening.append(Paragraph(fit))
    is_due = plan.date == plan.decision_date
    opening.append(Paragraph(words("portfolio.due" if is_due else "portfolio.not_due", date=plan.decision_date)))
    targets = [
        (
            flagged_name(target, words),
            f"{target.weight:.1%}",
            words("portfolio.anchor") if target.anchor else str(target.rank),
            format_money(target.close, "KRW", words),
            format_shares(target.shares),
        )
        for target in plan.targets
    ]
    trades = [
        (
            words(f"portfolio.{trade.side}"),
            f"{trade.name} ({trade.code})",
            format_shares(trade.shares),
            format_money(trade.amount, "KRW", words),
        )
        for trade in plan.trades
    ]

    def table(rows: list[tuple[str, ...]], first_number: int, *names: str) -> Block:
        headers = [words(f"portfolio.column_{name}") for name in names]
        return Table(headers, rows, range(first_number, len(names))) if rows else Paragraph(words("portfolio.none"))

    sections = [
        Section("", opening),
        Section(
            words("portfolio.targets"),
            [table([*targets], 1, "stock", "weight", "rank", "close", "shares"), *flag_blocks(plan.targets, words)],
        ),
        Section(words("portfolio.trades"), [table([*trades], 2, "side", "stock", "shares", "amount")]),
    ]
    title = words("portfolio.title", strategy=plan.strategy, date=plan.date)
    return Document(words.language, "", title, sections, words.demo_banner(plan.demo))
