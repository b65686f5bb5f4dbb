"""A real MCP client for tests that are not async, and what it makes of pages."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client

from bokgi.assistant.server import mcp_server
from bokgi.assistant.toolbox import Toolbox
from bokgi.lib.text.words import Words


def put_together(pages):
    """The whole document, by the rule that the manual gives."""
    root = {}
    for page in pages:
        *steps, last = ["whole", *page["path"]]
        holder = root
        for step in steps:
            holder = holder[step]
        if isinstance(holder, list) and last == len(holder):
            holder.append(page["data"])
        elif isinstance(holder, dict) and last not in holder:
            holder[last] = page["data"]
        elif isinstance(page["data"], dict):
            holder[last] |= page["data"]
        else:
            holder[last] += page["data"]
    return root["whole"]


def without_reports(result):
    """Each trial writes files of its own, so their names differ between two that are otherwise the same."""
    return {name: value for name, value in result.items() if name != "reports"}


@dataclass
class Assistant:
    portal: BlockingPortal
    client: Client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def _text(self, tool, arguments, *, is_error):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        [content] = result.content
        assert result.is_error == is_error, content.text
        return content.text

    def page(self, tool, /, **arguments):
        return json.loads(self._text(tool, arguments, is_error=False))

    def error(self, tool, /, **arguments):
        return self._text(tool, arguments, is_error=True)

    def whole(self, tool, /, **arguments):
        pages = [self.page(tool, **arguments)]
        while following := pages[-1].get("next"):
            pages.append(self.page(following["tool"], **following["arguments"]))
        assert len(pages) == pages[0]["pages"]
        return put_together(pages)


@contextmanager
def connected(server, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Assistant(portal, client)


def assistant_at(desk, language="en"):
    return connected(mcp_server(Toolbox(desk, Words(language))))
