"""One request: whose it is, in which language, and how it is answered with a page."""

import datetime as dt
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from litestar import MediaType, Request, Response
from litestar.datastructures import Cookie
from litestar.di import NamedDependency
from litestar.params import PathParameter, QueryParameter, SkipValidation

from bokgi.app.logins import Access
from bokgi.app.serving.run_starter import Start
from bokgi.app.status import is_demo
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.document import Document, Section
from bokgi.lib.reports.render.html import templates
from bokgi.lib.text.words import LANGUAGES, Words
from bokgi.web.access import form_token_of
from bokgi.web.assets import asset_addresses, map_styles_id
from bokgi.web.widgets import Panel, Widget, Working, address, with_stock_links

Page = Response[str]
AnyRequest = Request[Any, Any, Any]
MENU = {
    "today": "/",
    "history": "/days",
    "stocks": "/stocks",
    "account": "/account",
    "backtests": "/backtests",
    "retros": "/retros",
    "prescriptions": "/prescriptions",
    "runs": "/runs",
}
LANGUAGE_COOKIE = "bokgi-lang"
PAGE_SIZE = 30
YEAR_SECONDS = 365 * 86_400


@dataclass(frozen=True)
class RequestContext:
    desk: Desk
    words: Words
    access: Access
    start: Start
    request: AnyRequest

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
        shown = [
            Panel(panel.title, [with_stock_links(block, words, date) for block in panel.blocks])
            for panel in panels
            if panel.blocks
        ]
        blocks: list[Widget] = [block for panel in shown for block in panel.blocks]
        other = next(language for language in LANGUAGES if language != words.language)
        html = (
            templates("bokgi.web")
            .get_template("desk.html")
            .render(
                words=words,
                title=title,
                kicker=kicker,
                footer=footer,
                panels=shown,
                menu=MENU,
                place=place,
                # An error may be the lake's own.
                demo=status < 400 and is_demo(self.desk),
                home=shlex.quote(str(self.desk.settings.home)),
                csrf=form_token_of(request),
                live=any(isinstance(block, Working) for block in blocks),
                map_styles=map_styles_id(),
                assets=asset_addresses(),
                here=self.here(),
                translation=self.here(lang=other),
                other_language=other,
            )
        )
        cookies = []
        if request.query_params.get("lang") == words.language:
            cookies.append(Cookie(LANGUAGE_COOKIE, value=words.language, max_age=YEAR_SECONDS, httponly=True))
        return Response(html, media_type=MediaType.HTML, status_code=status, cookies=cookies)

    def show(self, place: str, document: Document, *before: Panel, date: dt.date | None = None) -> Page:
        """Renders a document as a page, after the panels in `before`."""
        panels: list[Panel | Section] = [*before, *document.sections]
        return self.page(place, document.title, panels, kicker=document.kicker, footer=document.footer, date=date)

    def here(self, **changes: str) -> str:
        """Returns this page's address, with changes to its query. The answer to a form gets the front page's."""
        request = self.request
        if request.method != "GET":
            return address(**changes)
        query = {name: value for name, value in request.query_params.items() if name != "lang"}
        return address(*filter(None, request.scope["path"].split("/")), **query | changes)


def context_of(request: AnyRequest) -> RequestContext:
    """Returns the context, in the language of the query, or else of the cookie, or else of the settings."""
    state = request.app.state
    asked = (request.query_params.get("lang"), request.cookies.get(LANGUAGE_COOKIE), state.desk.settings.lang)
    words = Words(next(language for language in asked if language in LANGUAGES))
    return RequestContext(state.desk, words, state.access, state.start, request)


Context = NamedDependency[SkipValidation[RequestContext]]
# PostgreSQL's text holds no NUL.
NO_NUL = r"^[^\x00]*$"
Text = Annotated[str | None, QueryParameter(max_length=200, pattern=NO_NUL)]
Part = Annotated[str, PathParameter(max_length=200, pattern=NO_NUL)]
Offset = Annotated[int, QueryParameter(ge=0, le=10**9)]
