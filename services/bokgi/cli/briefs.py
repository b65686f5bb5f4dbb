"""brief and replay."""

import datetime as dt
from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.app.parsing import optional_date
from bokgi.cli.common import (
    AsJson,
    Command,
    DateArgument,
    Fresh,
    JudgedBy,
    JudgeMode,
    Lang,
    Offline,
    StrategyName,
    command,
    judge_named,
    progress_bars,
)
from bokgi.domain.strategy_name import checked_name

if TYPE_CHECKING:
    from bokgi_contracts.brief.results import Brief, Edition
    from bokgi_contracts.retro.results import Retro

brief = typer.Typer(no_args_is_help=True, help="The evening, morning, intraday and closing briefs.")
ComingDate = Annotated[
    str | None, typer.Argument(metavar="[DATE]", help="A session. By default, the current or next.", show_default=False)
]


def show_written(result: "Brief | Retro", cli: Command) -> None:
    """Prints a brief or a retrospective, and exits 1 unless it was written."""
    from bokgi.lib.reports.brief.document import brief_report
    from bokgi.lib.reports.retro.document import retro_report
    from bokgi_contracts.brief.results import Brief

    document = brief_report(result, cli.words) if isinstance(result, Brief) else retro_report(result, cli.words)
    cli.answer_written(result, document)


def _write(
    cli: Command,
    edition: "Edition",
    date: str | None,
    judge: JudgeMode | None,
    *,
    offline: bool,
    fresh: bool = False,
    at: dt.time | None = None,
) -> None:
    """Runs one edition of the brief, and prints it."""
    from bokgi.app.submit import submit
    from bokgi_contracts.brief.events import BriefTrigger

    trigger = BriefTrigger(
        edition=edition, date=optional_date(date), judge=judge_named(judge), offline=offline, fresh=fresh, at=at
    )
    with progress_bars(cli.desk):
        result = submit(trigger, cli.desk)
    show_written(result, cli)


@brief.command()
def evening(
    date: DateArgument = None,
    offline: Offline = False,
    judge: JudgedBy = None,
    fresh: Fresh = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Your day and your holdings' actions, the US week, and tonight's premises. As of 21:00."""
    with command(as_json, lang) as cli:
        _write(cli, "evening", date, judge, offline=offline, fresh=fresh)


@brief.command()
def morning(
    date: ComingDate = None,
    offline: Offline = False,
    judge: JudgedBy = None,
    fresh: Fresh = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Your holdings, the US night, and up to six signals. As of 08:30."""
    with command(as_json, lang) as cli:
        _write(cli, "morning", date, judge, offline=offline, fresh=fresh)


@brief.command()
def intraday(
    date: ComingDate = None,
    at: Annotated[
        dt.datetime | None,
        typer.Option(formats=["%H:%M"], metavar="HH:MM", help="In Seoul. By default now, or the close."),
    ] = None,
    offline: Offline = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """The morning's signals and your holdings, against intraday bars."""
    with command(as_json, lang) as cli:
        _write(cli, "intraday", date, JudgeMode.rules, offline=offline, at=at.time() if at else None)


@brief.command()
def close(
    date: DateArgument = None,
    offline: Offline = False,
    judge: JudgedBy = None,
    fresh: Fresh = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """What happened, the themes, and the morning's scorecard. As of 16:00."""
    with command(as_json, lang) as cli:
        _write(cli, "close", date, judge, offline=offline, fresh=fresh)


@brief.command()
def issues(
    date: DateArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="Also those that no brief used.")] = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """The issue log: each material, and what every brief did with it."""
    with command(as_json, lang) as cli:
        from bokgi.app.learning import recent_issues
        from bokgi.cli.views.briefs import issue_blocks

        recent = recent_issues(cli.desk, optional_date(date))
        blocks = issue_blocks(recent, cli.words, with_unused=everything)
        cli.answer(recent.log, cli.page(cli.words("log.title", date=recent.date), blocks))


def replay(
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first day.")],
    last: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="By default, the latest finished session.")
    ] = None,
    strategy: StrategyName = "v6",
    discovery: Annotated[bool, typer.Option(help="Run discovery too.")] = True,
    retro: Annotated[bool, typer.Option("--retro", help="Also review each week as it ends.")] = False,
    judge: Annotated[
        JudgeMode, typer.Option(help="The model is asked only if you say so: a replay makes many calls.")
    ] = JudgeMode.rules,
    offline: Offline = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Run the daily cycle over past sessions, so that there is a history to review."""
    with command(as_json, lang) as cli:
        from bokgi.app.replay import Replay, summarise_day
        from bokgi.cli.views.briefs import replay_blocks
        from bokgi.domain.calendar import parse_date

        plan = Replay(cli.desk, checked_name(strategy) if discovery else None, judge.value, offline, retro)
        sessions = plan.sessions(parse_date(first), optional_date(last))
        with progress_bars(cli.desk):
            days = [summarise_day(day, cli.words) for day in plan.days(sessions)]
        title = cli.words("replay.title", count=len(days), first=sessions[0], last=sessions[-1])
        cli.answer({"days": days}, cli.page(title, replay_blocks(days, cli.desk.reports, cli.words)))
        if any(day.problems for day in days):
            raise typer.Exit(1)
