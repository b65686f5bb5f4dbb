"""research, screen, watch, memory and evaluate."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.app.parsing import (
    optional_date,
)
from bokgi.cli.common import (
    DATE_HELP,
    AsJson,
    Command,
    Fresh,
    JudgeMode,
    Lang,
    Offline,
    command,
    judge_named,
    print_json,
    print_note,
    progress_bars,
)
from bokgi.lib.reports.render.document import Block, Bullets, Facts

if TYPE_CHECKING:
    from bokgi_contracts.core.phrases import Phrase
    from bokgi_contracts.study.results import Research

ANY_STOCK_HELP = "A Korean or US stock: a code, a name or a symbol."
JUDGE_HELP = "rules, or llm for a model. By default llm if one is set up."
TeamName = Annotated[str, typer.Option(help="quick, panel, debate, or a team of your own.")]
Date = Annotated[str | None, typer.Option(help=DATE_HELP)]
Judge = Annotated[JudgeMode | None, typer.Option(help=JUDGE_HELP, show_default=False)]
Stocks = Annotated[list[str], typer.Argument(metavar="STOCK...", help=ANY_STOCK_HELP)]
watch = typer.Typer(no_args_is_help=True, help="The stocks that `screen` looks at and `sync` follows.")


def run_study(
    stock: str,
    cli: Command,
    *,
    date: dt.date | None,
    team: str,
    judge: JudgeMode | None,
    offline: bool,
    fresh: bool = False,
) -> "Research[Phrase]":
    """Studies one stock, showing the progress, and returns the result."""
    from bokgi.app.studies import study_trigger
    from bokgi.app.submit import submit

    trigger = study_trigger(stock, date=date, team=team, judge=judge_named(judge), offline=offline, fresh=fresh)
    with progress_bars(cli.desk):
        return submit(trigger, cli.desk)


def show_study(study: "Research[Phrase]", cli: Command) -> None:
    from bokgi.lib.reports.study.document import research_report
    from bokgi.lib.text.words import Words

    cli.show(research_report(study, Words(cli.words.language, study.instrument.currency)))
    cli.print_report_paths(study.reports)
    print()


def research(
    stock: Annotated[str, typer.Argument(help=ANY_STOCK_HELP)],
    date: Date = None,
    team: TeamName = "quick",
    judge: Judge = None,
    fresh: Fresh = False,
    offline: Offline = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Study one stock with a team of analysts, and write the report."""
    with command(as_json, lang) as cli:
        from bokgi.app.studies import worded_study

        study = run_study(stock, cli, date=optional_date(date), team=team, judge=judge, fresh=fresh, offline=offline)
        if as_json:
            value = worded_study(study, cli.words.language)
            print_json(value)
            if value.message:
                print_note(value.message)
        else:
            show_study(study, cli)
        if study.decision is None:
            raise typer.Exit(1)


def screen(
    stocks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STOCK]...", help="By default the watchlist, or else the most traded."),
    ] = None,
    date: Date = None,
    top: Annotated[bool, typer.Option("--top", help="The eight most traded, though there is a watchlist.")] = False,
    then_research: Annotated[bool, typer.Option("--research", help="Then study those that pass.")] = False,
    team: TeamName = "quick",
    judge: Judge = None,
    offline: Offline = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Mark stocks Pass, Watch or Fail from the lake as it is, with no model call."""
    with command(as_json, lang) as cli:
        from bokgi.app.studies import screen_stocks, stock_query, worded_study
        from bokgi.cli.views.research import screen_blocks
        from bokgi.lib.teams import load_team
        from bokgi.lib.text.words import Words

        cli.desk.share_files()
        load_team(team, cli.desk.settings)  # A misspelt team is refused before the work.
        source, found = screen_stocks(stocks or [], optional_date(date), cli.desk, top=top)
        shown = [Words(cli.words.language, item.instrument.currency).fill_phrases(item) for item in found]
        if not as_json:
            page = cli.page(
                cli.words(f"screen.{source}", date=max(item.date for item in found)),
                screen_blocks(shown, cli.words),
                demo=cli.is_demo,
            )
            cli.show(page)
        passed = [item for item in found if then_research and item.result == "Pass"]
        studies = [
            run_study(
                stock_query(item.instrument),
                cli,
                date=item.date if date else None,
                team=team,
                judge=judge,
                offline=offline,
            )
            for item in passed
        ]
        if as_json:
            print_json(
                {
                    "source": source,
                    "stocks": shown,
                    "research": [worded_study(study, cli.words.language) for study in studies],
                }
            )
        elif then_research:
            print("" if studies else f"\n{cli.words('screen.none_passed')}")
            for study in studies:
                show_study(study, cli)
        if any(study.decision is None for study in studies):
            raise typer.Exit(1)


def _show_watchlist(cli: Command, notes: Sequence[str] = ()) -> None:
    from bokgi.app.watchlist import watched_stocks

    stocks = watched_stocks(cli.desk)
    value: dict[str, object] = {"watchlist": [{"code": code, "name": name} for code, name in stocks.items()]}
    blocks: list[Block] = [Facts(list(stocks.items()))] if stocks else []
    if notes:
        value["notes"] = notes
        blocks.append(Bullets(notes))
    cli.answer(value, cli.page(cli.words("screen.watching", count=len(stocks)), blocks))


@watch.command("add")
def add_watched(stocks: Stocks, lang: Lang = None, as_json: AsJson = False) -> None:
    """Add stocks to the watchlist."""
    with command(as_json, lang) as cli:
        from bokgi.app.watchlist import watch_stocks

        watch_stocks(cli.desk, stocks)
        _show_watchlist(cli)


@watch.command("import")
def import_watched(
    file: Annotated[Path, typer.Argument(help="A CSV, text or Excel file of codes or names.")],
    sheet: Annotated[str | None, typer.Option(help="Which of a workbook's sheets.")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Add the stocks of a file, such as your broker's watch list."""
    with command(as_json, lang) as cli:
        from bokgi.app.watchlist import import_watch_list

        notes = import_watch_list(cli.desk, file, sheet)
        _show_watchlist(cli, [cli.words.format_field(note, "") for note in notes])


@watch.command("remove")
def remove_watched(stocks: Stocks, lang: Lang = None, as_json: AsJson = False) -> None:
    """Take stocks off the watchlist."""
    with command(as_json, lang) as cli:
        from bokgi.app.watchlist import unwatch_stocks

        unwatch_stocks(cli.desk, stocks)
        _show_watchlist(cli)


@watch.command("list")
def list_watched(lang: Lang = None, as_json: AsJson = False) -> None:
    """Show the watchlist."""
    with command(as_json, lang) as cli:
        _show_watchlist(cli)


def memory(
    stock: Annotated[str | None, typer.Argument(help="Only this stock's.")] = None,
    date: Annotated[str | None, typer.Option(help="Only those that were known on this evening in Seoul.")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show the lessons of past studies, newest first."""
    with command(as_json, lang) as cli:
        from bokgi.app.learning import recall_lessons
        from bokgi.cli.views.research import lesson_blocks

        found = recall_lessons(cli.desk, stock, optional_date(date), cli.words)
        title = cli.words("lesson.title", count=len(found.lessons), pending=found.pending)
        cli.answer(found, cli.page(title, lesson_blocks(found.lessons, cli.words)))


def evaluate(
    stocks: Stocks,
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first day to study.")],
    last: Annotated[str, typer.Option("--to", metavar="DATE", help="The last.")],
    team: TeamName = "quick",
    every: Annotated[int, typer.Option(min=1, max=250, help="Sessions between two studies of a stock.")] = 5,
    judge: Annotated[JudgeMode, typer.Option(help="With llm, every study is paid for.")] = JudgeMode.rules,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Walk a team forward through past dates, learning as it goes, and score its decisions."""
    with command(as_json, lang) as cli:
        from bokgi.app import evaluation
        from bokgi.cli.views.research import evaluation_page
        from bokgi.domain.calendar import parse_date

        with progress_bars(cli.desk):
            found = evaluation.evaluate(
                stocks, parse_date(first), parse_date(last), cli.desk, team=team, every=every, judge=judge.value
            )
        cli.answer(found, evaluation_page(found, cli.words))
