"""Every failure as a page for a person, or as JSON for a program."""

import logging
from typing import Any

from litestar import Response
from litestar.exceptions import HTTPException, NotAuthorizedException, ValidationException
from litestar.response import Redirect

from bokgi.app.runs import NotFound
from bokgi.domain.errors import BadInput, BokgiError, RunStop
from bokgi.lib.reports.render.document import Notice, Paragraph
from bokgi.lib.store.journal.database import JournalUnavailable
from bokgi.lib.store.outage import StoreUnavailable
from bokgi.lib.text.words import Words
from bokgi.web.request_context import AnyRequest, context_of
from bokgi.web.widgets import Link, Links, Panel, Widget, address

log = logging.getLogger(__name__)


def status_and_cause(error: Exception, words: Words) -> tuple[int, str]:
    """Returns the HTTP status and the message for an error. An unexpected one is logged, and not shown."""
    match error:
        case ValidationException(extra=[{"message": "'data'"}]):
            return 400, words("error.web_no_body")
        case ValidationException(extra=list(faults)):
            return 400, " ".join(f"{fault.get('key', '')}: {fault['message']}." for fault in faults)
        case HTTPException(detail="Not Found"):
            return 404, words("web.no_page")
        case HTTPException(status_code=413):
            return 413, words("error.web_too_large")
        case HTTPException(status_code=429):
            return 429, words("web.error_429")
        case HTTPException() if error.status_code < 500:
            # Our guards give a catalogue key as the detail. litestar's own text is shown as it is.
            return error.status_code, words(error.detail) if words.text(error.detail) else error.detail
        case JournalUnavailable():
            return 503, words("web.journal_down")
        case StoreUnavailable():
            return 503, words.sentence(error.sentence)
        case NotFound():
            return 404, words.sentence(error.sentence)
        case BokgiError():
            return 400 if isinstance(error, BadInput) else 409, words.sentence(error.sentence)
        case RunStop():
            return 409, words.reason(error.reason)
    log.error("a request failed", exc_info=error)
    return 500, words("web.unexpected")


def explain_failure(request: AnyRequest, error: Exception) -> Response[Any]:
    """Answers a failed request: with JSON for the API, and otherwise with a page or the way to log in."""
    context = context_of(request)
    words = context.words
    headers = getattr(error, "headers", None) or {}
    status, cause = status_and_cause(error, words)
    if request.scope["path"].startswith("/api/") or request.scope["path"].endswith(".json"):
        return Response({"error": cause}, status_code=status, headers=headers)
    if isinstance(error, NotAuthorizedException):
        return Redirect(address("login", next=context.here(), lang=request.query_params.get("lang")), status_code=303)
    kind = f"web.error_{status}" if words.text(f"web.error_{status}") else "web.error_400"
    blocks: list[Widget] = [Notice(cause), Paragraph(words(f"{kind}_advice")), Links([Link(words("web.to_today"))])]
    page = context.page("", words(kind), [Panel("", blocks)], status=status)
    page.headers.update(headers)
    return page
