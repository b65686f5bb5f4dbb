"""discover, trigger and demo: the commands that end in a daily report."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from bokgi.app.parsing import optional_date
from bokgi.cli.common import (
    AsJson,
    Command,
    DateArgument,
    Fresh,
    IgnoreMacro,
    JudgedBy,
    JudgeMode,
    Lang,
    Offline,
    StrategyName,
    command,
    judge_named,
    print_json,
    print_note,
    progress_bars,
)
from bokgi.cli.costs import show_estimate
from bokgi.cli.research import TeamName, run_study, show_study
from bokgi.domain.strategy_name import checked_name

if TYPE_CHECKING:
    from bokgi_contracts.discovery.events import Trigger
    from bokgi_contracts.discovery.results import Result


def _trigger(
    date: str | None, strategy: str, judge: JudgeMode | None, *, ignore_macro: bool, offline: bool, fresh: bool
) -> "Trigger":
    """Returns the request for a discovery that these options make."""
    from bokgi_contracts.discovery.events import Trigger

    return Trigger(
        date=optional_date(date),
        strategy=checked_name(strategy),
        judge=judge_named(judge),
        ignore_macro=ignore_macro,
        offline=offline,
        fresh=fresh,
    )


def discover(
    date: DateArgument = None,
    strategy: StrategyName = "v6",
    ignore_macro: IgnoreMacro = False,
    offline: Offline = False,
    judge: JudgedBy = None,
    fresh: Fresh = False,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Show what the model would cost, and run nothing.")
    ] = False,
    research: Annotated[bool, typer.Option("--research", help="Then study the day's pick.")] = False,
    team: TeamName = "quick",
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Narrow the market to one stock for a date, and write the report. It first fetches what the date lacks."""
    with command(as_json, lang) as cli:
        from bokgi.app.head_start import head_start

        request = _trigger(date, strategy, judge, ignore_macro=ignore_macro, offline=offline, fresh=fresh)
        if estimate:
            show_estimate(request, cli)
            return
        if research:
            from bokgi.lib.teams import load_team

            cli.desk.share_files()
            load_team(team, cli.desk.settings)  # A misspelt team is refused before the work.
        with progress_bars(cli.desk), head_start(request, cli.desk):
            from bokgi.app.submit import run_here

            result = run_here(request, cli.desk)
        if not (research and result.selected):
            _show_discovery(result, cli)
            return

        from bokgi.app.studies import worded_study

        study = run_study(
            result.selected.code, cli, date=result.date, team=team, judge=judge, offline=offline, fresh=fresh
        )
        if as_json:
            print_json({**asdict(cli.words.result(result)), "research": worded_study(study, cli.words.language)})
        else:
            _show_discovery(result, cli)
            show_study(study, cli)
        if study.decision is None:
            raise typer.Exit(1)


def trigger(
    date: DateArgument = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the run, and print what discover would.")] = False,
    strategy: StrategyName = "v6",
    ignore_macro: IgnoreMacro = False,
    offline: Offline = False,
    judge: JudgedBy = None,
    fresh: Fresh = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Ask the services on NATS to run a date."""
    with command(as_json, lang) as cli:
        from bokgi.app.submit import send

        request = _trigger(date, strategy, judge, ignore_macro=ignore_macro, offline=offline, fresh=fresh)
        answer = send(request, cli.desk, wait=wait)
        if wait and answer.result:
            _show_discovery(answer.result, cli)
        else:
            accepted = {"request_id": answer.request_id, "run_id": answer.run_id}
            cli.answer(accepted, cli.page(cli.words("report.accepted", run_id=answer.run_id)))


def demo(
    home: Annotated[Path | None, typer.Option(help="The demo's home. By default, demo/ in BOKGI_HOME.")] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Open the web desk on several weeks of history, in demo-desk/.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With --serve. By default, any free one.")] = 0,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Run the real pipeline on a market of invented companies, offline."""
    with command(as_json, lang) as cli:
        import shlex

        from bokgi.app.demo.discovery import run_demo

        if serve:
            _serve_demo(home or cli.desk.settings.home / "demo-desk", port, cli)
            return
        home = home or cli.desk.settings.home / "demo"
        result = run_demo(home)
        _show_discovery(result, cli)
        example = f"why {result.candidates[-1].code}" if result.candidates else "positions"
        print(f"\nTry next: BOKGI_HOME={shlex.quote(str(home))} bokgi {example} {result.date}", file=sys.stderr)


def _serve_demo(home: Path, port: int, cli: Command) -> None:
    """Gives the demo's home several weeks of history, and serves the web desk on it until stopped."""
    import asyncio
    from contextlib import closing
    from functools import partial

    from bokgi.app.demo.desk import demo_desk, seed_demo_history
    from bokgi.app.demo.discovery import EVENING
    from bokgi.app.serving.serve import serve
    from bokgi.web.site import WebDesk

    with closing(demo_desk(home, cli.words.language, EVENING)) as desk, progress_bars(desk):
        seed_demo_history(desk)
    with closing(demo_desk(home, cli.words.language, cli.desk.settings.clock)) as desk:
        asyncio.run(serve([], desk, "127.0.0.1", port, partial(WebDesk, print_link=True)))


def _show_discovery(result: "Result", cli: Command) -> None:
    """Prints the daily report, and exits 1 if the run gave no answer. With --json, problems go to stderr."""
    from bokgi.lib.reports.discovery.document import daily_report
    from bokgi_contracts.core.runs import ANSWERS

    result = cli.words.result(result)
    if cli.as_json:
        print_json(result)
        if result.message:
            print_note(result.message)
        for fallback in result.model.fallbacks if result.model else ():
            if fallback.reason.key in ("model.bad_key", "model.bad_server_key"):
                print_note(cli.words.reason(fallback.reason))
    else:
        cli.show(daily_report(result, cli.words))
        cli.print_report_paths(result.reports)
    if result.status not in ANSWERS:
        raise typer.Exit(1)
