"""The web desk as one application: its routes, and the guards and limits around them."""

import logging
import sys
from functools import partial
from importlib.metadata import version
from typing import Any

from litestar import Litestar, Router
from litestar.datastructures import MutableScopeHeaders, State
from litestar.di import Provide
from litestar.middleware.rate_limit import RateLimitConfig
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.types import Message, Scope

from bokgi.app.logins import LIFETIMES, Access, token_of
from bokgi.app.serving.health import Handlers
from bokgi.app.serving.run_starter import Start
from bokgi.app.status import is_demo
from bokgi.lib.desk import Desk
from bokgi.web import api
from bokgi.web.access import check_host, check_login, check_origin, check_token
from bokgi.web.action_routes import api_route, form_routes
from bokgi.web.actions import ACTIONS, BODY_BYTES
from bokgi.web.assets import asset
from bokgi.web.errors import explain_failure
from bokgi.web.mcp import mcp_route
from bokgi.web.pages import account, days, entries, lab, login, orders, reports, retros, runs, settings, stock, today
from bokgi.web.request_context import AnyRequest, context_of
from bokgi.web.widgets import address

READS_A_MINUTE = 600
CHANGES_A_MINUTE = 30
# plotly adds an empty style element and fills it by script. This is the hash of the empty string.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src 'self' data:; "
        "manifest-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
log = logging.getLogger(__name__)


async def _add_security_headers(message: Message, scope: Scope) -> None:
    if message["type"] == "http.response.start":
        headers = MutableScopeHeaders.from_message(message)
        for name, value in HEADERS.items():
            headers.setdefault(name, value)


class _OpenApiJson(JsonRenderPlugin):
    def render(self, request: AnyRequest, openapi_schema: dict[str, Any]) -> bytes:
        """Returns the OpenAPI document with `anyOf` for each `oneOf`.

        litestar writes a union as `oneOf`, which refuses 1 for being both an integer and a number.
        """
        return super().render(request, openapi_schema).replace(b'"oneOf":', b'"anyOf":')


def _rate_limit(count: int, method: str) -> RateLimitConfig:
    """Returns a limit of `count` requests a minute with this HTTP method."""
    return RateLimitConfig(
        ("minute", count), store=method, check_throttle_handler=lambda request: request.method == method
    )


class WebDesk:
    def __init__(self, desk: Desk, *, print_link: bool = False) -> None:
        token, self.token_place = token_of(desk.settings)
        self.desk = desk
        self.access = Access(desk, token, demo=is_demo(desk))
        self.print_link = print_link

    def app(self, probes: Handlers, start: Start) -> Litestar:
        """Returns the application: the health probes, the public routes, and those that need a login."""
        parts = (today, account, orders, entries, stock, lab, days, reports, retros, runs, settings)
        pages = [page for part in parts for page in part.PAGES]
        forms = [route for action in ACTIONS.values() for route in form_routes(action)]
        operations = [api_route(action) for action in ACTIONS.values() if action.in_api]
        operations += [*entries.OPERATIONS, *stock.OPERATIONS, *lab.OPERATIONS, *runs.OPERATIONS, *settings.OPERATIONS]
        limits = [_rate_limit(READS_A_MINUTE, "GET").middleware, _rate_limit(CHANGES_A_MINUTE, "POST").middleware]
        public = partial(Router, middleware=limits, guards=[check_host], include_in_schema=False)
        private = partial(public, guards=[check_host, check_login])
        routers = [
            public("/", route_handlers=[login.login_page, login.log_in, asset, api.asyncapi]),
            private("/", route_handlers=[login.log_out, *pages, *forms]),
            private("/api", route_handlers=[*api.ROUTES, *operations], include_in_schema=True),
            # Every message of MCP is a POST, and most only read.
            public(
                "/api",
                route_handlers=[mcp_route(self.desk, BODY_BYTES)],
                middleware=[RateLimitConfig(("minute", READS_A_MINUTE), store="mcp").middleware],
                guards=[check_host, check_origin, check_token],
            ),
        ]
        return Litestar(
            [*probes, *routers],
            dependencies={"context": Provide(context_of, sync_to_thread=False)},
            state=State({"desk": self.desk, "access": self.access, "start": start}),
            exception_handlers={Exception: explain_failure, 500: explain_failure},
            before_send=[_add_security_headers],
            request_max_body_size=BODY_BYTES,
            logging_config=None,
            openapi_config=OpenAPIConfig(
                "bokgi",
                version("bokgi"),
                description='Text comes in the language of `?lang=en` or `ko`. A failure is `{"error": "..."}`.',
                components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
                security=[{"token": []}],
                use_handler_docstrings=True,
                openapi_router=public("/openapi.json", route_handlers=[]),
                render_plugins=[_OpenApiJson(path="/")],
            ),
        )

    def is_bearer(self, authorization: str) -> bool:
        return self.access.is_bearer(authorization)

    def announce(self, listening_at: str) -> None:
        """Says where the desk is, and how to log in.

        The log names the token's place, never the token. A terminal also gets a link that soon expires.
        """
        url = listening_at.replace("//0.0.0.0:", "//127.0.0.1:")
        log.info("the web desk is open", extra={"url": url, "log_in_with_the_token_in": self.token_place})
        if self.print_link or sys.stdout.isatty():
            link = url + address("login", link=self.access.issue("link"))
            minutes = LIFETIMES["link"].seconds // 60
            print(
                f"\nThe web desk is at {url}\nThis link logs you in once, within {minutes} minutes:\n\n  {link}\n\n"
                f"After that, log in with the token in {self.token_place}. Ctrl-C stops the desk.",
                flush=True,
            )
