"""One request: whose it is, in which language, and how it is answered with a page."""

import base64
import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from litestar import MediaType, Request, Response
from litestar.datastructures import Cookie
from litestar.di import NamedDependency
from litestar.params import PathParameter, QueryParameter, SkipValidation
from msgspec.structs import replace

from bokgi.app.logins import Access
from bokgi.app.serving.run_starter import Start
from bokgi.app.status import is_demo
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.document import Document, Section
from bokgi.lib.text.words import LANGUAGES, Words
from bokgi.web.access import form_token_of
from bokgi.web.actions import Done
from bokgi.web.assets import asset_addresses, map_styles_id
from bokgi.web.page_words import PageWords, to_plain
from bokgi.web.template import desk_template
from bokgi.web.widgets import Panel, Working, address, with_stock_links

Page = Response[str]
AnyRequest = Request[Any, Any, Any]
MENU = {
    "today": "/",
    "account": "/account",
    "stocks": "/stocks",
    "lab": "/backtests",
    "history": "/days",
    "retros": "/retros",
    "runs": "/runs",
    "settings": "/settings",
}
# A phone's bar has room for so many, and for the way to the rest.
ON_A_PHONE = 4
LANGUAGE_COOKIE = "bokgi-lang"
PAGE_SIZE = 30
YEAR_SECONDS = 365 * 86_400
# A cookie holds 4 KB, and a Korean letter takes four bytes of it.
CONFIRMATION_LETTERS = 900
CONFIRMATION_SECONDS = 60


@dataclass(frozen=True)
class RequestContext:
    desk: Desk
    words: Words
    access: Access
    start: Start
    request: AnyRequest

    @property
    def is_person(self) -> bool:
        """Whether a browser that has logged in is asking. A program sends the token."""
        has_token = self.access.is_bearer(self.request.headers.get("authorization", ""))
        return not (has_token or _is_for_programs(self.request))

    @property
    def _confirmation_cookie(self) -> str:
        return f"{self.access.cookie}-done"

    def page(
        self,
        place: str,
        title: str,
        panels: Sequence[Panel | Section],
        *,
        kicker: str = "",
        footer: str = "",
        date: dt.date | None = None,
        status: int = 200,
    ) -> Page:
        """Renders the panels that have blocks as a page of the desk.

        `place` is its entry in the menu, and `date` the day on which its stocks' pages open.
        """
        request = self.request
        words = self.words
        given = (panel if isinstance(panel, Panel) else Panel(panel.title, panel.blocks) for panel in panels)
        shown = [
            replace(panel, blocks=[with_stock_links(block, words, date) for block in panel.blocks])
            for panel in given
            if panel.blocks
        ]
        other = next(language for language in LANGUAGES if language != words.language)
        html = desk_template().render(
            words=words,
            title=title,
            kicker=kicker,
            footer=footer,
            panels=shown,
            menu=MENU,
            on_a_phone=list(MENU)[:ON_A_PHONE],
            place=place,
            # An error may be the lake's own.
            demo=status < 400 and is_demo(self.desk),
            csrf=form_token_of(request),
            once=partial(self.access.issue, "form"),
            confirmation=self._confirmation(),
            live=any(isinstance(block, Working) for panel in shown for block in panel.blocks),
            map_styles=map_styles_id(),
            assets=asset_addresses(),
            here=self.here(),
            translation=self.here(lang=other),
            other_language=other,
        )
        cookies = []
        if request.query_params.get("lang") == words.language:
            cookies.append(Cookie(LANGUAGE_COOKIE, value=words.language, max_age=YEAR_SECONDS, httponly=True))
        if self._confirmation_cookie in request.cookies:
            cookies.append(Cookie(self._confirmation_cookie, value="", max_age=0))
        return Response(to_plain(html), media_type=MediaType.HTML, status_code=status, cookies=cookies)

    def show(self, place: str, document: Document, *before: Panel, date: dt.date | None = None) -> Page:
        """Renders a document as a page, after the panels in `before`."""
        panels: list[Panel | Section] = [*before, *document.sections]
        return self.page(place, document.title, panels, kicker=document.kicker, footer=document.footer, date=date)

    def redirect(self, done: Done) -> Response[None]:
        """Sends the browser to the next page, which says once what was done."""
        message = base64.urlsafe_b64encode(to_plain(done.message)[:CONFIRMATION_LETTERS].encode()).decode()
        cookie = Cookie(self._confirmation_cookie, value=message, max_age=CONFIRMATION_SECONDS, httponly=True)
        # The desk's script goes there itself. If its request did, that would use the message up.
        status = 204 if "x-in-place" in self.request.headers else 303
        headers = {"Location": done.next_page}
        return Response(None, status_code=status, headers=headers, cookies=[cookie], background=done.background)

    def _confirmation(self) -> str:
        with suppress(ValueError):
            return base64.urlsafe_b64decode(self.request.cookies.get(self._confirmation_cookie, "")).decode()
        return ""

    def here(self, **changes: str) -> str:
        """Returns this page's address, with changes to its query. The answer to a form gets the front page's."""
        request = self.request
        if request.method != "GET":
            return address(**changes)
        query = {name: value for name, value in request.query_params.items() if name != "lang"}
        return address(*filter(None, request.scope["path"].split("/")), **query | changes)


def _is_for_programs(request: AnyRequest) -> bool:
    return request.scope["path"].startswith("/api/")


def context_of(request: AnyRequest) -> RequestContext:
    """Returns the context, in the language of the query, or else the cookie's, a page's browser's or the settings'."""
    state = request.app.state
    is_api = _is_for_programs(request)
    # Browsers list their languages in order of preference.
    browsers = [] if is_api else re.findall(r"(?:^|,)\s*([a-z]{2})\b", request.headers.get("accept-language", ""))
    asked = (request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), *browsers)
    language = next((language for language in asked if language in LANGUAGES), state.desk.settings.lang)
    return RequestContext(state.desk, (Words if is_api else PageWords)(language), state.access, state.start, request)


Context = NamedDependency[SkipValidation[RequestContext]]
# PostgreSQL's text holds no NUL.
NO_NUL = r"^[^\x00]*$"
Text = Annotated[str | None, QueryParameter(max_length=200, pattern=NO_NUL)]
Part = Annotated[str, PathParameter(max_length=200, pattern=NO_NUL)]
Offset = Annotated[int, QueryParameter(ge=0, le=10**9)]
