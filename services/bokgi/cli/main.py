"""The commands of `bokgi`, grouped by job. A command's module is loaded only when it is wanted."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

# The panels of --help. Each command is `module:name` in this package: a function, or a Typer that has subcommands.
PANELS = {
    "Start here": {
        "demo": "discovery:demo",
        "plan": "plan:plan",
        "discover": "discovery:discover",
        "research": "research:research",
        "account": "account:account",
        "serve": "operations:serve",
        "mcp": "assistant:mcp",
    },
    "Get market data": {
        "sync": "data:sync",
        "import": "data:import_paths",
        "status": "data:status",
        "doctor": "data:doctor",
    },
    "Follow the day": {
        "brief": "briefs:brief",
        "why": "inspection:why",
        "positions": "inspection:positions",
        "judge": "inspection:judge",
        "events": "events:events",
        "actions": "actions:actions",
    },
    "Study stocks": {
        "facts": "stocks:facts",
        "bars": "stocks:bars",
        "screen": "research:screen",
        "watch": "research:watch",
        "resolve": "inspection:resolve",
        "memory": "research:memory",
    },
    "Trade and manage risk": {
        "follow": "plan:follow",
        "unfollow": "plan:unfollow",
        "portfolio": "formulas:portfolio",
        "orders": "orders:orders",
        "broker": "broker:broker",
        "risk": "risk:risk",
        "review": "reviews:review",
        "paper": "orders:paper",
        "halt": "orders:halt",
        "resume": "orders:resume",
    },
    "Look back": {
        "retro": "retro:retro",
        "prescriptions": "retro:prescriptions",
        "postmortem": "reviews:postmortem",
        "replay": "briefs:replay",
        "export": "data:export",
    },
    "Test strategies": {
        "scan": "formulas:scan",
        "fields": "formulas:fields",
        "factor": "formulas:factor",
        "strategies": "lab:strategies",
        "backtest": "lab:backtest",
        "signals": "lab:signals",
        "measure": "lab:measure",
        "evaluate": "research:evaluate",
    },
    "Operate the desk": {
        "schedule": "schedule:schedule",
        "notify": "schedule:notify",
        "trigger": "discovery:trigger",
        "runs": "runs:runs",
        "costs": "costs:costs",
        "deadletters": "operations:dead_letters",
        "backup": "backups:backup",
        "restore": "backups:restore",
        "compact": "data:compact",
    },
}
PANEL_OF = {name: panel for panel, commands in PANELS.items() for name in commands}
# A formula may begin with a minus, and is no option for that.
CONTEXT_SETTINGS = {"factor": {"ignore_unknown_options": True}}


@cache
def _load_command(name: str) -> TyperCommand | TyperGroup:
    """Imports the command's module, and has typer build that command alone."""
    panel = PANEL_OF[name]
    module, _, attribute = PANELS[panel][name].partition(":")
    target = getattr(import_module(f"bokgi.cli.{module}"), attribute)
    holder = typer.Typer()
    if isinstance(target, typer.Typer):
        holder.add_typer(target, name=name, rich_help_panel=panel)
    else:
        holder.command(name, context_settings=CONTEXT_SETTINGS.get(name), rich_help_panel=panel)(target)
    command = get_group(holder).commands[name]
    assert isinstance(command, TyperCommand | TyperGroup)
    return command


class _LazyCommands(Mapping[str, TyperCommand | TyperGroup]):
    """The commands by name. Listing the names loads none of them."""

    def __getitem__(self, name: str) -> TyperCommand | TyperGroup:
        return _load_command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(PANEL_OF)

    def __len__(self) -> int:
        return len(PANEL_OF)


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LazyCommands()
        super().__init__(**settings)


app = typer.Typer(cls=_LazyGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bokgi {version('bokgi')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A research desk for the Korean stock market. New here? Start with `bokgi demo`."""
