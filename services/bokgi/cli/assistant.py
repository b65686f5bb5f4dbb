"""mcp."""

from bokgi.cli.common import Lang, command


def mcp(lang: Lang = None) -> None:
    """Offer the desk's tools to an assistant such as Claude Code, over MCP on stdin and stdout."""
    with command(lang=lang) as cli:
        import asyncio

        from bokgi.assistant.server import serve_stdio
        from bokgi.assistant.toolbox import Toolbox
        from bokgi.lib.bus.logs import log_as_json

        log_as_json()
        asyncio.run(serve_stdio(Toolbox(cli.desk, cli.words)))
