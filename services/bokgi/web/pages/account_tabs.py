"""The links between an account's pages, and between the accounts."""

from bokgi.app.accounts import account_names
from bokgi.web.request_context import RequestContext
from bokgi.web.widgets import Link, Links, Panel, address
from bokgi_contracts.account.book import Book

PATHS = {
    "holdings": ("account",),
    "orders": ("account", "orders"),
    "entries": ("account", "entries"),
    "performance": ("account", "performance"),
}


def account_panels(context: RequestContext, book: Book, tab: str) -> list[Panel]:
    """Returns the tabs of this account's pages, above those of the other accounts."""
    words = context.words
    here = address(*PATHS[tab], book=book)
    tabs = [Link(words(f"web.{name}"), *path, book=book) for name, path in PATHS.items()]
    books = [Link(words.text(f"choice.{name}") or name, *PATHS[tab], book=name) for name in account_names(context.desk)]
    return [Panel("", [Links(books, here), Links(tabs, here)])]
