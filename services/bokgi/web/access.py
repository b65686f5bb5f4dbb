"""The guards of every request: its host name and origin, its login, and the token that a form carries."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from litestar import Request
from litestar.connection import ASGIConnection
from litestar.exceptions import HTTPException, NotAuthorizedException, PermissionDeniedException

from bokgi.app.logins import Access, same_secret
from bokgi.app.status import is_demo

Connection = ASGIConnection[Any, Any, Any, Any]
OWN_HOSTS = ("localhost", "127.0.0.1", "::1")


def _host_name(address: str) -> str | None:
    """Returns the host of an address without its scheme and port, or None if it is malformed."""
    with suppress(ValueError):
        return urlsplit(f"//{address.strip().rpartition('://')[2]}").hostname
    return None


def _is_ours(address: str, connection: Connection) -> bool:
    """Tells whether the address names this machine, or a host of BOKGI_WEB_HOSTS."""
    access: Access = connection.app.state.access
    allowed = {*OWN_HOSTS, *filter(None, map(_host_name, access.desk.settings.web_hosts.split(",")))}
    return _host_name(address) in allowed


def session_of(connection: Connection) -> str:
    """Returns the session's cookie as it was sent, or an empty string."""
    access: Access = connection.app.state.access
    return connection.cookies.get(access.cookie, "")


def form_token_of(connection: Connection) -> str | None:
    """Returns what this request's forms must carry, or None if it is not logged in."""
    access: Access = connection.app.state.access
    if connection.state.get("logged_out"):
        return None
    return access.form_token(session_of(connection))


def check_host(connection: Connection, _: object) -> None:
    """Refuses a request for a host name that is not ours.

    Another site can point its own name at this machine, and would then count as the same origin.
    """
    if not _is_ours(connection.headers.get("host", ""), connection):
        raise HTTPException(status_code=400, detail="error.web_host")


def check_origin(connection: Connection, _: object) -> None:
    """Refuses a request that another site's page has sent. A program names no origin."""
    origin = connection.headers.get("origin")
    if origin is not None and not _is_ours(origin, connection):
        raise PermissionDeniedException("error.web_host")


def check_token(connection: Connection, _: object) -> None:
    """Refuses a request without the token, whatever session it has, and on a demo too."""
    access: Access = connection.app.state.access
    if not access.is_bearer(connection.headers.get("authorization", "")):
        raise NotAuthorizedException("error.web_send_token", headers={"WWW-Authenticate": "Bearer"})


async def check_login(connection: Connection, _: object) -> None:
    """Refuses a request that has neither the token nor a session, and a form that is not the session's."""
    access: Access = connection.app.state.access
    if access.is_bearer(connection.headers.get("authorization", "")):
        return
    only_reads = connection.scope.get("method") == "GET"
    logged_in = await asyncio.to_thread(access.is_valid, "session", session_of(connection))
    connection.state.logged_out = not logged_in
    csrf = form_token_of(connection)
    # A demo's companies and money are invented, so there is nothing to hide.
    if csrf is None and not (only_reads and is_demo(access.desk)):
        raise NotAuthorizedException("error.web_log_in", headers={"WWW-Authenticate": "Bearer"})
    if csrf and not only_reads:
        request: Request[Any, Any, Any] = Request(connection.scope, connection.receive)
        form = await request.form()
        if not same_secret(str(form.get("csrf", "")), csrf):
            raise PermissionDeniedException("error.web_foreign_form")
