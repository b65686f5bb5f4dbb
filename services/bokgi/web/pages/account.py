"""An account's holdings and its performance."""

from collections.abc import Iterator

from litestar import get
from litestar.params import FromQuery

from bokgi.app.accounts import list_entries, list_orders, needs_attention, overview_on, statement_and_performance
from bokgi.lib.reports.account.blocks import statement_page
from bokgi.lib.reports.account.performance import performance_page
from bokgi.lib.reports.render.document import Paragraph, Section
from bokgi.lib.text.words import Words
from bokgi.web.forms import action_button, action_link
from bokgi.web.pages.account_tabs import account_panels
from bokgi.web.pages.paper import paper_blocks
from bokgi.web.request_context import Context, Page, RequestContext
from bokgi.web.widgets import Buttons, Link, Links, Panel, Widget
from bokgi_contracts.account.book import ALL, PAPER, REAL, Book, Statement

EVERYDAY = ("buy", "sell", "stop", "deposit", "import_file")
OTHER_ENTRIES = {
    "web.money": ("withdraw", "dividend", "interest", "charge", "exchange"),
    "web.corporate_actions": ("split", "bonus", "rights", "rights_sold", "spin_off", "merger", "fraction", "write_off"),
    "web.the_book": ("intent", "open_account"),
}


def _entry_links(names: tuple[str, ...], book: Book, words: Words) -> list[Link]:
    return [action_link(words, name, account=None if book == ALL else book) for name in names]


def _unused_page(context: RequestContext, book: Book, tab: str) -> Page:
    """Returns the page of an account that has no money yet, with the ways to begin."""
    words = context.words
    ways = (
        [action_link(words, "start_paper")]
        if book == PAPER
        else _entry_links(("import_file", "deposit", "buy"), book, words)
    )
    blocks: list[Widget] = [Paragraph(words("web.no_paper" if book == PAPER else "web.no_real")), Buttons(ways)]
    return context.page("account", words("web.account"), [*account_panels(context, book, tab), Panel("", blocks)])


@get("/account", sync_to_thread=True)
def account_page(context: Context, book: FromQuery[Book] = REAL) -> Page:
    desk = context.desk
    words = context.words
    entries = list_entries(desk, book)
    if not entries:
        return _unused_page(context, book, "holdings")
    statement, performance = overview_on(desk, book, None)
    document = statement_page(statement, performance, words)
    opening = list(paper_blocks(entries, performance, context)) if book == PAPER else []
    if count := sum(map(needs_attention, list_orders(desk, book))):
        opening.append(Links([Link(words("web.orders_open", count=count), "account", "orders", book=book)]))
    if book != PAPER:
        opening.append(Buttons(_entry_links(EVERYDAY, book, words)))
    # The holdings are what the page is opened for. Each currency's sums can wait.
    currencies = {purse.currency for purse in statement.purses}
    panels: list[Panel | Section] = [
        *account_panels(context, book, "holdings"),
        Panel("", opening),
        *(section for section in document.sections if section.title not in currencies),
        *(
            Panel(words("web.purse", currency=words(f"choice.{section.title}")), section.blocks, folded=True)
            for section in document.sections
            if section.title in currencies
        ),
        *(_other_actions(statement, words) if book != PAPER else ()),
    ]
    return context.page("account", document.title, panels)


def _other_actions(statement: Statement, words: Words) -> Iterator[Panel]:
    for title, names in OTHER_ENTRIES.items():
        yield Panel(words(title), [Buttons(_entry_links(names, statement.book, words))], folded=True)
    switch = action_button(words, "resume") if statement.halted else action_link(words, "halt")
    yield Panel("", [Buttons([switch])])


@get("/account/performance", sync_to_thread=True)
def account_performance_page(context: Context, book: FromQuery[Book] = REAL) -> Page:
    performance = statement_and_performance(context.desk, book, None)[1] if list_entries(context.desk, book) else None
    if performance is None:
        return _unused_page(context, book, "performance")
    document = performance_page(book, performance, context.words)
    return context.show("account", document, *account_panels(context, book, "performance"))


PAGES = [account_page, account_performance_page]
