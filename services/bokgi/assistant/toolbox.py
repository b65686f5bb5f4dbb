"""Calling a tool by name: its arguments, its thread, its errors, and the pages of its result."""

import asyncio
import logging
import secrets
from collections import OrderedDict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from bokgi.assistant.paging import Part, page_of, split
from bokgi.assistant.tool import Effect, Text, Tool
from bokgi.assistant.tools import day, ideas, stocks
from bokgi.domain.errors import BadInput, BokgiError, RunStop, did_you_mean
from bokgi.lib.desk import Desk
from bokgi.lib.reports.render.json_text import encode_json
from bokgi.lib.store.files import explain_os_error
from bokgi.lib.text.words import Words

RESULTS_KEPT = 32
# Each kind of work has its own threads, so that a question never waits behind a backtest, which may take a gigabyte.
THREADS = {Effect.NONE: 2, Effect.CATCHES_UP: 1, Effect.RUN: 2, Effect.TRIAL: 1}
log = logging.getLogger(__name__)


class Page(Struct, forbid_unknown_fields=True):
    """Read another page of a long result. Nothing is run again, and no trial is counted.

    A result's first page has its headline figures. Its `on_later_pages` gives the first and last page of each other
    member, so go straight to the one you need. A page's `data` belongs at its `path` in the whole result.
    """

    effect: ClassVar[Effect] = Effect.NONE
    result_id: Annotated[Text, Meta(description="From the result's `next`.")]
    page: Annotated[int, Meta(ge=1)]


_ALL: tuple[type[Tool] | type[Page], ...] = (*day.TOOLS, *stocks.TOOLS, *ideas.TOOLS, Page)
TOOLS = {tool.__name__.lower(): tool for tool in _ALL}


@dataclass(frozen=True)
class Reply:
    """A page of JSON, or the sentence that says why there is none."""

    text: str
    is_error: bool = False


class Toolbox:
    """The tools on one desk, and the latest long results. It is for one event loop."""

    def __init__(self, desk: Desk, words: Words) -> None:
        self.desk = desk
        self.words = words
        self._threads = {effect: ThreadPoolExecutor(count) for effect, count in THREADS.items()}
        self._results: OrderedDict[str, list[Part]] = OrderedDict()

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Reply:
        """Returns the first page of the tool's result, or the page asked for. Any failure is a reply too."""
        try:
            call = _parse(name, arguments)
            page = self._later_page(call) if isinstance(call, Page) else await self._first_page(call)
            return Reply(page.decode())
        except BokgiError as error:
            cause = error.worded(self.words.language)
        except RunStop as stop:
            cause = self.words.reason(stop.reason)
        except OSError as error:
            cause = explain_os_error(error)
        except Exception:
            log.exception("a tool failed", extra={"tool": name})
            cause = self.words("error.tool_failed", tool=name)
        return Reply(cause, is_error=True)

    async def _first_page(self, call: Tool) -> bytes:
        """Does the work in a thread, and keeps the result if it has more pages."""

        def work() -> list[Part]:
            value = call.answer(self.desk, self.words)
            return list(split(encode_json(value, numeric_money=call.numeric_money)))

        parts = await asyncio.wrap_future(self._threads[call.effect].submit(work))
        result_id = secrets.token_hex(6)
        if len(parts) > 1:
            self._results[result_id] = parts
            if len(self._results) > RESULTS_KEPT:
                self._results.popitem(last=False)
        return page_of(parts, 1, result_id)

    def _later_page(self, call: Page) -> bytes:
        parts = self._results.get(call.result_id)
        if parts is None:
            raise BadInput("error.tool_result_gone", count=RESULTS_KEPT)
        if call.page > len(parts):
            raise BadInput("error.tool_no_page", pages=len(parts))
        self._results.move_to_end(call.result_id)
        return page_of(parts, call.page, call.result_id)


def _parse(name: str, arguments: Mapping[str, Any]) -> Tool | Page:
    """Returns the call. Raises BadInput for an unknown tool, and for an unknown, missing or wrong argument."""
    if name not in TOOLS:
        raise BadInput("error.tool_unknown", name=name[:80], near=did_you_mean(name, TOOLS))
    for field, value in arguments.items():
        # PostgreSQL's text holds no NUL.
        if isinstance(value, str) and "\0" in value:
            raise BadInput("error.invalid_field", value=f"{value!r:.80}", field=field[:80])
    try:
        call: Tool | Page = msgspec.convert(arguments, TOOLS[name], strict=False)
    except msgspec.ValidationError as error:
        raise BadInput("error.invalid_request", cause=f"{error!s:.200}") from None
    return call
