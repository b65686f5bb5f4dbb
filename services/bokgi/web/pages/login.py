"""Logging in and out."""

import re
from typing import Any

from litestar import Response, get, post
from litestar.datastructures import Cookie
from litestar.params import FromQuery, URLEncodedBody
from litestar.response import Redirect

from bokgi.app.logins import LIFETIMES, TOKEN_FILE
from bokgi.lib.reports.render.document import Notice, Paragraph
from bokgi.web.access import session_of
from bokgi.web.request_context import Context, Page, RequestContext
from bokgi.web.widgets import Field, Form, Panel, Widget

# Only what `address` writes: a browser reads // and /\ as the start of another site's address.
OWN_PAGE = re.compile(r"/(?!/)[\w./%?=&+~-]*", re.ASCII)


def _login_form(context: RequestContext, next_page: str, problem: str = "") -> Page:
    """Returns the login page. `problem` is the catalogue key of what went wrong, which makes it a 401."""
    words = context.words
    fields = [Field("token", words("web.token"), "password", required=True), Field("next", "", "hidden", next_page)]
    blocks: list[Widget] = [Notice(words(problem))] if problem else []
    blocks += [
        Form("/login", words("web.log_in"), fields),
        Paragraph(words("web.first_login", days=LIFETIMES["session"].days)),
        Paragraph(words("web.token_place", file=TOKEN_FILE)),
    ]
    return context.page("login", words("web.log_in"), [Panel("", blocks)], status=401 if problem else 200)


def _redirect_with_session(context: RequestContext, next_page: str, session: str) -> Redirect:
    """Redirects to a page of ours, and sets the session's cookie. An empty session clears it."""
    # Lax, so that a link in a notification opens logged in. A form from another site carries no cookie.
    cookie = Cookie(
        context.access.cookie,
        value=session,
        max_age=int(LIFETIMES["session"].total_seconds()) if session else 0,
        httponly=True,
        samesite="lax",
        secure=context.request.scope["scheme"] == "https",
    )
    return Redirect(next_page if OWN_PAGE.fullmatch(next_page) else "/", status_code=303, cookies=[cookie])


@get("/login", sync_to_thread=True)
def login_page(context: Context, next: FromQuery[str] = "/", link: FromQuery[str] = "") -> Response[Any]:
    if link and context.access.spend("link", link):
        return _redirect_with_session(context, next, context.access.issue("session"))
    return _login_form(context, next, "web.link_expired" if link else "")


@post("/login", sync_to_thread=True)
def log_in(context: Context, data: URLEncodedBody[dict[str, str]]) -> Response[Any]:
    if context.access.is_token(data.get("token", "")):
        return _redirect_with_session(context, data.get("next", "/"), context.access.issue("session"))
    return _login_form(context, data.get("next", "/"), "web.wrong_token")


@post("/logout", sync_to_thread=True, status_code=303)
def log_out(context: Context) -> Redirect:
    context.access.spend("session", session_of(context.request))
    return _redirect_with_session(context, "/login", "")
