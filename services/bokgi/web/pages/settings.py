"""What is set up, and the way to the pages that a phone's bar has no room for."""

from litestar import get
from litestar.handlers import HTTPRouteHandler

from bokgi.web.request_context import MENU, ON_A_PHONE, Context, Page
from bokgi.web.widgets import Link, Links, Panel


@get("/more", sync_to_thread=True)
def more_page(context: Context) -> Page:
    words = context.words
    rest = [Link(words(f"web.{name}"), path.lstrip("/")) for name, path in list(MENU.items())[ON_A_PHONE:]]
    return context.page("more", words("web.more"), [Panel("", [Links(rest)])])


@get("/settings", sync_to_thread=True)
def settings_page(context: Context) -> Page:
    return context.page("settings", context.words("web.settings"), [])


@get("/setup", sync_to_thread=True)
def setup_page(context: Context) -> Page:
    return context.page("settings", context.words("web.no_data"), [])


PAGES = [more_page, settings_page, setup_page]
OPERATIONS: list[HTTPRouteHandler] = []
