"""How an account's performance is shown."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bokgi.lib.reports.account.holdings import account_title, format_money
from bokgi.lib.reports.render.document import Block, Chart, Document, Facts, Notice, Paragraph, Section, Table
from bokgi.lib.reports.render.figures import RISING, SOFT, escape_label, figure
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import Book
from bokgi_contracts.account.performance import CurvePoint, Performance, Returns

MONTHS_SHOWN = 12


def profit_facts(performance: Performance, words: Words) -> Iterator[tuple[str, str]]:
    """Yields the label and the text of the day's, the month's and the year's profit."""
    profits = {"day": performance.profit_day, "month": performance.profit_month, "year": performance.profit_year}
    for period, profit in profits.items():
        label = words(f"performance.profit_{period}", date=performance.day_since)
        yield label, format_money(profit, "KRW", words, signed=True)


def return_facts(performance: Performance, words: Words) -> Iterator[tuple[str, str]]:
    """Yields the time-weighted return in one line, against KOSPI's where the lake has it."""
    own = performance.returns_without_dividends.time_weighted
    if own is not None:
        kospi = performance.kospi.time_weighted if performance.kospi else None
        yield words("performance.since", date=performance.since), words("performance.versus", own=own, kospi=kospi)


def performance_page(book: Book, performance: Performance, words: Words) -> Document:
    """Returns the performance as a document of its own."""
    profits = Section("", [Facts(list(profit_facts(performance, words)))])
    title = account_title(book, performance.date, words)
    return Document(words.language, "", title, [profits, *performance_sections(performance, words)])


def performance_sections(performance: Performance, words: Words) -> list[Section]:
    """Returns the sections on returns, the curve, industries and years, without those that would be empty."""
    returns: list[Block] = [_returns_table(performance, words), Paragraph(words("performance.method"))]
    if performance.dollars_left_out:
        returns.insert(0, Notice(words("performance.dollars_left_out")))
    charts = [*_worth_chart(performance, words), *growth_chart(performance, words)]
    sections = [
        Section(words("performance.since", date=performance.since), returns),
        Section(words("performance.curve"), [*charts, _month_ends(performance, words)]),
    ]
    if performance.industries:
        sections.append(Section(words("performance.industries"), [_industries_table(performance, words)]))
    if performance.years:
        sections.append(Section(words("performance.years"), [_years_table(performance, words)]))
    return sections


def _headers(words: Words, *names: str) -> list[str]:
    return [words(f"performance.column_{name}") if name else "" for name in names]


def _returns_table(performance: Performance, words: Words) -> Table:
    """Returns the account's returns, with and without dividends where these differ, above KOSPI's."""

    def cells(returns: Returns | None) -> Iterator[str]:
        for name in ("time_weighted", "money_weighted"):
            annual = getattr(returns, f"annual_{name}", None)
            total = words.format_field(getattr(returns, name, None), "+.2%")
            yield total if annual is None else words("performance.with_annual", total=total, annual=annual)

    rows: dict[str, Returns | None] = {"own": performance.returns}
    if performance.returns != performance.returns_without_dividends:
        rows["without_dividends"] = performance.returns_without_dividends
    rows["kospi"] = performance.kospi
    lines = [(words(f"performance.{name}"), *cells(returns)) for name, returns in rows.items()]
    return Table(_headers(words, "", "time_weighted", "money_weighted"), lines, (1, 2))


def _line(name: str, curve: Sequence[CurvePoint], values: list[float | None], colour: str) -> dict[str, object]:
    dates = [str(point.date) for point in curve]
    label = escape_label(name)
    return {"type": "scatter", "mode": "lines", "name": label, "x": dates, "y": values, "line": {"color": colour}}


def _worth_chart(performance: Performance, words: Words) -> list[Block]:
    """Returns the chart of worth against money paid in, once there are two days to join."""
    curve = performance.curve
    lines = [
        _line(words("performance.column_worth"), curve, [float(point.worth) for point in curve], RISING),
        _line(words("performance.column_paid_in"), curve, [float(point.paid_in) for point in curve], SOFT),
    ]
    chart = Chart(words("performance.worth_chart"), figure(lines, {}, {"tickformat": ",.0f"}, height=280))
    return [chart] if len(curve) > 1 else []


def growth_chart(performance: Performance, words: Words, height: int = 280) -> list[Block]:
    """Returns the chart of growth against KOSPI, once there are two days to join."""
    curve = performance.curve
    lines = [
        _line(words("performance.own"), curve, [point.growth - 1 for point in curve], RISING),
        _line(words("performance.kospi"), curve, [point.kospi - 1 if point.kospi else None for point in curve], SOFT),
    ]
    chart = Chart(words("performance.growth_chart"), figure(lines, {}, {"tickformat": "+.1%"}, height=height))
    return [chart] if len(curve) > 1 else []


def _month_ends(performance: Performance, words: Words) -> Table:
    """Returns the curve's last point in each of the latest months."""
    months = groupby(performance.curve, lambda point: (point.date.year, point.date.month))
    ends = [list(points)[-1] for _, points in months]
    rows = [
        (
            str(point.date),
            format_money(point.worth, "KRW", words),
            format_money(point.paid_in, "KRW", words),
            words.format_field(point.growth - 1, "+.1%"),
            words.format_field(point.kospi - 1 if point.kospi else None, "+.1%"),
        )
        for point in ends[-MONTHS_SHOWN:]
    ]
    return Table(_headers(words, "date", "worth", "paid_in", "return", "kospi"), rows, range(1, 5))


def _industries_table(performance: Performance, words: Words) -> Table:
    rows = [
        (
            item.industry or words("performance.no_industry"),
            format_money(item.value, "KRW", words),
            f"{item.weight:.1%}",
        )
        for item in performance.industries
    ]
    return Table(_headers(words, "industry", "worth", "weight"), rows, (1, 2))


def _years_table(performance: Performance, words: Words) -> Table:
    rows = [
        (
            str(year.year),
            format_money(year.realised, year.currency, words, signed=True),
            format_money(year.dividends, year.currency, words),
            format_money(year.withheld, year.currency, words),
            format_money(year.other, year.currency, words, signed=True),
        )
        for year in performance.years
    ]
    return Table(_headers(words, "year", "realised", "dividends", "withheld", "other"), rows, range(1, 5))
