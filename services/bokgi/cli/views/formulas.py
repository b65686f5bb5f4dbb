"""How `scan`, `fields` and `portfolio` look in the terminal."""

from collections.abc import Iterator

from bokgi.app.portfolios import PortfolioPlan
from bokgi.domain.formulas.fields import FIELDS
from bokgi.lab.scan import Figure, Scan, Vocabulary
from bokgi.lib.reports.account.holdings import format_money, format_shares
from bokgi.lib.reports.discovery.records import grade_sentence
from bokgi.lib.reports.render.document import Block, Document, Notice, Paragraph, Section, Table
from bokgi.lib.text.words import Words

LARGE = 10_000


def _thin_notices(thin_fields: dict[str, float], words: Words) -> list[Block]:
    return [Notice(words("bias.thin_field", name=name, share=share)) for name, share in thin_fields.items()]


def _figure(text: str, value: Figure, words: Words) -> str:
    """Returns a figure as text: a field in its own format, and any other number to four figures or in whole."""
    if text in FIELDS or not isinstance(value, float):
        return words.format_field(value, FIELDS[text].format if text in FIELDS else "")
    return f"{value:,.0f}" if abs(value) >= LARGE else f"{value:.4g}"


def scan_blocks(found: Scan, words: Words) -> Iterator[Block]:
    """Yields the warnings on thin data, the table of stocks, and how many were left at each step."""
    yield from _thin_notices(found.thin_fields, words)
    if found.rows:
        shown = [text for text in found.rows[0].figures if text != found.rank.strip()]
        rows = [
            (
                str(place),
                f"{row.name} ({row.code})",
                _figure(found.rank.strip(), row.score, words),
                *(_figure(text, row.figures[text], words) for text in shown),
            )
            for place, row in enumerate(found.rows, 1)
        ]
        score = found.rank.strip() if found.rank.strip() in found.rows[0].figures else words("scan.score")
        yield Table(["", words("column.stock"), score, *shown], rows, range(2, len(shown) + 3))
    counts = {"eligible": found.eligible, "passing": found.passing, "scored": found.scored}
    yield Paragraph(words("scan.counts", **counts))


def vocabulary_blocks(found: Vocabulary, words: Words) -> list[Block]:
    """Returns the tables of fields and of functions."""
    fields = [
        (field.name, words.format_field(field.coverage, ".0%"), str(field.warm_up), field.about)
        for field in found.fields
    ]
    functions = [(function.usage, function.about) for function in found.functions]
    return [
        Table([words(f"scan.column_{name}") for name in ("field", "coverage", "bars", "about")], fields, (1, 2)),
        Paragraph(words("scan.coverage", date=found.date) if found.date else words("scan.no_coverage")),
        Paragraph(""),
        Table([words("scan.column_function"), words("scan.column_about")], functions),
        Paragraph(words("scan.language")),
    ]


def portfolio_page(plan: PortfolioPlan, words: Words) -> Document:
    """Returns a portfolio's grade and warnings, its targets, and the trades to them."""
    verdict = " ".join(filter(None, (grade_sentence(plan.record, words), plan.caveat.get(words.language))))
    opening: list[Block] = [Notice(verdict), *_thin_notices(plan.thin_fields, words)]
    fit = words("portfolio.unbought", capital=plan.capital, share=plan.unbought)
    if plan.too_small:
        missed = sum(not target.shares for target in plan.targets)
        opening.append(Notice(f"{fit} {words('portfolio.too_small', missed=missed, count=len(plan.targets))}"))
    else:
        opening.append(Paragraph(fit))
    is_due = plan.date == plan.decision_date
    opening.append(Paragraph(words("portfolio.due" if is_due else "portfolio.not_due", date=plan.decision_date)))
    targets = [
        (
            f"{target.name} ({target.code})",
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
        Section(words("portfolio.targets"), [table([*targets], 1, "stock", "weight", "rank", "close", "shares")]),
        Section(words("portfolio.trades"), [table([*trades], 2, "side", "stock", "shares", "amount")]),
    ]
    title = words("portfolio.title", strategy=plan.strategy, date=plan.date)
    return Document(words.language, "", title, sections, words.demo_banner(plan.demo))
