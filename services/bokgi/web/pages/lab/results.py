"""Saved backtests: each one's conclusion and trades, and several compared."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from litestar import Response, get
from msgspec.structs import replace

from bokgi.app.backtests import backtest_names, is_old, read_backtest, trades_csv
from bokgi.domain.errors import BokgiError
from bokgi.lab.comparison import Comparison, compare, comparison_blocks
from bokgi.lab.report import backtest_report
from bokgi.lab.results import Trade
from bokgi.lib.reports.render.document import Notice, Paragraph, Table
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_link, answered, cause_of
from bokgi.web.pages.lab.shared import LongText, conclusion_first, result_label, tabs
from bokgi.web.request_context import PAGE_SIZE, Context, Offset, Page, Part, RequestContext
from bokgi.web.widgets import Buttons, Field, Form, Link, Links, Panel, Widget, address


def _pages(words: Words, offset: int, total: int, *path: str) -> list[Widget]:
    """Returns the links to the page before this one and the page after it, where there is one."""
    links = []
    if offset:
        links.append(Link(words("web.lab_previous"), *path, offset=max(min(offset, total) - PAGE_SIZE, 0)))
    if total > offset + PAGE_SIZE:
        links.append(Link(words("web.lab_next"), *path, offset=offset + PAGE_SIZE))
    return [Links(links)] if links else []


def _saved_blocks(context: RequestContext, names: Sequence[str]) -> Iterator[Widget]:
    """Yields a table of these results. A file that is damaged is named, and hides none of the others."""
    words = context.words
    labels = []
    metrics = []
    grades = []
    for name in names:
        try:
            result = read_backtest(context.desk, name)
        except BokgiError as error:
            yield Notice(cause_of(error, words))
            continue
        label = result_label(name, words)
        label = words("lab.old_label", name=label) if is_old(result, context.desk) else label
        labels.append(Link(label, "backtests", name))
        metrics.append(result.metrics)
        grades.append(result.grade and words(f"grade.badge_{result.grade}"))
    if labels:
        columns = {"strategy": "", "total_return": "+.1%", "kospi_return": "+.1%", "max_drawdown": ".1%"}
        table = table_of(metrics, columns | {"strategy_grade": ""}, words, strategy=labels, strategy_grade=grades)
        yield _with_first_column(table, labels)


def _with_first_column(table: Table, links: Sequence[Link]) -> Table:
    return replace(table, rows=[(link, *row[1:]) for link, row in zip(links, table.rows, strict=True)])


def _compare(context: RequestContext, names: Sequence[str]) -> Comparison:
    return compare({name: read_backtest(context.desk, name) for name in names})


def _choosing_form(names: Sequence[str], chosen: Sequence[str], words: Words) -> Form:
    boxes = [Field(name, result_label(name, words), "checkbox", "true" if name in chosen else "") for name in names]
    return Form(address("lab", "comparison"), words("web.lab_compare"), boxes, "get")


@get("/lab/results", sync_to_thread=True)
def results_page(context: Context, offset: Offset = 0) -> Page:
    words = context.words
    names = backtest_names(context.desk)
    blocks = [
        *_saved_blocks(context, names[offset : offset + PAGE_SIZE]),
        *_pages(words, offset, len(names), "lab", "results"),
    ]
    buttons = [action_link(words, "backtest")]
    if names:
        buttons.append(Link(words("web.lab_comparison"), "lab", "comparison"))
    else:
        blocks.append(Paragraph(words("web.lab_no_results")))
    panels = [tabs(words, "results"), Panel("", [Buttons(buttons), *blocks])]
    return context.page("lab", words("web.lab_saved_results"), panels)


@get("/lab/comparison", sync_to_thread=True)
def comparison_page(context: Context) -> Page:
    """Each result that is ticked is a parameter of its own name."""
    words = context.words
    names = backtest_names(context.desk)
    chosen = [name for name in names if name in context.request.query_params]
    labels = [result_label(name, words, dated=False) for name in chosen]
    if len(set(labels)) < len(labels):
        labels = [result_label(name, words) for name in chosen]
    form, *answer = answered(
        _choosing_form(names, chosen, words), words, lambda: comparison_blocks(_compare(context, chosen), labels, words)
    )
    choosing = Panel(words("web.lab_choose"), [form if names else Paragraph(words("web.lab_no_results"))])
    return context.page("lab", words("web.lab_comparison"), [tabs(words, "results"), Panel("", answer), choosing])


@get("/backtests/{name:str}", sync_to_thread=True)
def result_page(context: Context, name: Part) -> Page:
    words = context.words
    result = read_backtest(context.desk, name)
    report = backtest_report(result, words)
    buttons = [
        Link(words("web.lab_trades"), "backtests", name, "trades"),
        Link(words("web.lab_comparison"), "lab", "comparison", **{name: "true"}),
    ]
    if result.strategy in context.desk.strategies.names():
        buttons.append(Link(words("web.lab_strategy", name=result.strategy), "lab", "strategies", result.strategy))
    panels = [
        tabs(words, "results"),
        Panel("", [Notice(words("lab.old"))] if is_old(result, context.desk) else []),
        *conclusion_first(report, words, Buttons(buttons)),
    ]
    return context.page("lab", report.title, panels, kicker=report.kicker, footer=report.footer)


def _trade_row(trade: Trade, words: Words) -> list[str]:
    sale = words("web.lab_still_held")
    if trade.exit_date and trade.exit_price is not None:
        sale = words("web.lab_fill", date=trade.exit_date, price=trade.exit_price)
        if why := words.text(f"web.lab_exit_{trade.exit_reason}"):
            sale += f" · {why}"
    return [
        f"{trade.name} ({trade.code})",
        words.format_field(trade.net_return, "+.1%"),
        words.format_field(trade.kospi_return, "+.1%"),
        f"{trade.shares:,.0f}" if trade.shares % 1 == 0 else f"{trade.shares:,.2f}",
        words("web.lab_fill", date=trade.entry_date, price=trade.entry_price),
        sale,
    ]


@get("/backtests/{name:str}/trades", sync_to_thread=True)
def trades_page(context: Context, name: Part, offset: Offset = 0) -> Page:
    words = context.words
    result = read_backtest(context.desk, name)
    trades = sorted(result.trades, key=lambda trade: trade.entry_date, reverse=True)
    rows = [_trade_row(trade, words) for trade in trades[offset : offset + PAGE_SIZE]]
    headers = ["column.stock", "web.lab_net_return", "column.kospi_return", "label.shares", "choice.buy", "choice.sell"]
    buttons = [
        Link(words("web.lab_download"), "backtests", name, "trades.csv"),
        Link(words("web.lab_conclusion"), "backtests", name),
    ]
    blocks: list[Widget] = [Buttons(buttons)]
    if rows:
        count = words("web.lab_trades_shown", first=offset + 1, last=offset + len(rows), total=len(trades))
        blocks += [Paragraph(count), Table(list(map(words, headers)), rows, (1, 2, 3))]
    else:
        blocks.append(Paragraph(words("web.lab_no_trades")))
    blocks += _pages(words, offset, len(trades), "backtests", name, "trades")
    panels = [tabs(words, "results"), Panel("", blocks)]
    return context.page("lab", words("web.lab_trades"), panels, kicker=result_label(name, words))


@get("/backtests/{name:str}/trades.csv", sync_to_thread=True)
def trades_file(context: Context, name: Part) -> Response[bytes]:
    content = trades_csv(read_backtest(context.desk, name))
    headers = {"Content-Disposition": f'attachment; filename="{quote(name)}.trades.csv"'}
    return Response(content, media_type="text/csv", headers=headers)


@get("/comparison", sync_to_thread=True)
def comparison(context: Context, names: LongText = None) -> Comparison:
    """Up to six saved backtests, whose `names` are joined by commas, beside KOSPI over the sessions that they share."""
    return _compare(context, names.split(",") if names else [])


PAGES = [results_page, comparison_page, result_page, trades_page, trades_file]
OPERATIONS = [comparison]
