"""The assistant's tools over HTTP, at /api/mcp."""

import asyncio
from functools import cache, partial

from litestar import asgi
from litestar.handlers import ASGIRouteHandler
from litestar.types import ASGIApp, Receive, Scope, Send

from bokgi.lib.desk import Desk
from bokgi.lib.text.words import Words


def mcp_route(desk: Desk, body_bytes: int) -> ASGIRouteHandler:
    """Returns the route. The SDK is loaded by the first request, so that a desk without an assistant never pays."""
    loading = asyncio.Lock()

    @cache
    def load() -> ASGIApp:
        from bokgi.assistant.server import mcp_server, serve_request
        from bokgi.assistant.toolbox import Toolbox

        return partial(serve_request, mcp_server(Toolbox(desk, Words(desk.settings.lang))), body_bytes=body_bytes)

    @asgi("/mcp", copy_scope=False)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        async with loading:
            serve = await asyncio.to_thread(load)
        await serve(scope, receive, send)

    return mcp
