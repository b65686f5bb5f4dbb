"""retro and prescriptions: how the picks fared, the weekly retrospective, the lens cards, and the corrections."""

from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from bokgi.app.parsing import (
    optional_date,
    optional_span,
)
from bokgi.cli.briefs import show_written
from bokgi.cli.common import (
    STOCK_HELP,
    AsJson,
    Command,
    DateArgument,
    Fresh,
    JudgedBy,
    Lang,
    Offline,
    StrategyName,
    command,
    judge_named,
    progress_bars,
)
from bokgi.lib.reports.render.document import Block, Paragraph

if TYPE_CHECKING:
    from bokgi_contracts.retro.prescriptions import Prescription

retro = typer.Typer(no_args_is_help=True, help="Look back on what the desk said.")
prescriptions = typer.Typer(
    no_args_is_help=True, help="The corrections that retrospectives propose. None applies until you approve it."
)
Id = Annotated[str, typer.Argument(metavar="ID", help="From `bokgi prescriptions list`, or a part that only one has.")]
Since = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="DATE", help="By default, from the next morning brief. An earlier day is for replays."
    ),
]


@retro.command()
def picks(
    date: DateArgument = None,
    strategy: StrategyName = "v6",
    first: Annotated[str | None, typer.Option("--from", help="By default, the book's first day.")] = None,
    judge: JudgedBy = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Review the picks, the runners-up and what each gate rejected, as known on the evening of DATE."""
    with command(as_json, lang) as cli:
        from bokgi.app.picks import picks_review
        from bokgi.retro.picks.document import picks_report

        review = picks_review(
            cli.desk, strategy, optional_date(date), optional_date(first), judge_named(judge), cli.words
        )
        cli.answer(review, picks_report(review, cli.words))
        if not as_json:
            cli.print_report_paths(review.reports)


@retro.command()
def car(
    stock: Annotated[str, typer.Argument(help=STOCK_HELP)],
    date: DateArgument = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show a stock's return less KOSPI's over the 1, 5, 10 and 20 sessions after DATE's close."""
    with command(as_json, lang) as cli:
        from bokgi.retro.picks.document import stock_blocks
        from bokgi.retro.picks.review import stock_outcome

        outcome = stock_outcome(cli.desk, stock, optional_date(date))
        demo = cli.is_demo
        title = cli.words("car.stock_title", name=outcome.name, code=outcome.code, date=outcome.date)
        cli.answer({**asdict(outcome), "demo": demo}, cli.page(title, stock_blocks(outcome, cli.words), demo=demo))


@retro.command()
def week(
    date: Annotated[
        str | None,
        typer.Argument(
            metavar="[DATE]", help="Any day of the week. By default, the last finished one.", show_default=False
        ),
    ] = None,
    offline: Offline = False,
    judge: JudgedBy = None,
    fresh: Fresh = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Review a week: your account, whether the plan paid, the market's story, and the week ahead."""
    with command(as_json, lang) as cli:
        from bokgi.app.submit import submit
        from bokgi_contracts.retro.events import RetroTrigger

        with progress_bars(cli.desk):
            result = submit(
                RetroTrigger(date=optional_date(date), judge=judge_named(judge), offline=offline, fresh=fresh), cli.desk
            )
        show_written(result, cli)


@retro.command()
def lenses(
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="By default, the first closing brief or plan.")
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DATE", help="By default, the last.")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """How each source of calls has fared, the plan's actions included, over any span."""
    with command(as_json, lang) as cli:
        from bokgi.app.learning import grade_lenses
        from bokgi.lib.reports.retro.lenses import lens_blocks

        found = grade_lenses(cli.desk, *optional_span(first, last))
        title = cli.words("card.title", first=found.first, last=found.last)
        page = cli.page(title, list(lens_blocks(found.cards, cli.words)), demo=cli.is_demo)
        cli.answer({"from": found.first, "to": found.last, "lenses": found.cards}, page)


def _show_prescription(item: "Prescription", cli: Command, *, cases: int | None) -> None:
    """Prints one prescription with so many of its cases, or with all of them for None."""
    from bokgi.lib.reports.retro.prescriptions import prescription_card

    cli.answer(item, cli.page(cli.words("prescription.title"), [prescription_card(item, cli.words, cases=cases)]))


@prescriptions.command("list")
def list_prescriptions(lang: Lang = None, as_json: AsJson = False) -> None:
    """Every prescription, with its state and its record."""
    with command(as_json, lang) as cli:
        from bokgi.app.learning import all_prescriptions
        from bokgi.lib.reports.retro.prescriptions import prescription_card

        items = all_prescriptions(cli.desk)
        cards: list[Block] = [prescription_card(item, cli.words, cases=0) for item in items]
        cli.answer(
            items, cli.page(cli.words("prescription.title"), cards or [Paragraph(cli.words("prescription.empty"))])
        )


@prescriptions.command("show")
def show_prescription(name: Id, lang: Lang = None, as_json: AsJson = False) -> None:
    """One prescription, with the cases that it rests on."""
    with command(as_json, lang) as cli:
        from bokgi.app.learning import all_prescriptions
        from bokgi.retro.decisions import find_prescription

        _show_prescription(find_prescription(name, all_prescriptions(cli.desk)), cli, cases=None)


@prescriptions.command()
def approve(name: Id, since: Since = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """Let it shape the morning briefs."""
    with command(as_json, lang) as cli:
        from bokgi.retro.decisions import Decisions

        _show_prescription(Decisions(cli.desk).approve(name, optional_date(since)), cli, cases=0)


@prescriptions.command()
def reject(name: Id, lang: Lang = None, as_json: AsJson = False) -> None:
    """Turn it down. The same is not proposed again for four weeks."""
    with command(as_json, lang) as cli:
        from bokgi.retro.decisions import Decisions

        _show_prescription(Decisions(cli.desk).reject(name), cli, cases=0)


@prescriptions.command()
def rollback(name: Id, since: Since = None, lang: Lang = None, as_json: AsJson = False) -> None:
    """Stop an active one. The briefs that it shaped stay as they are."""
    with command(as_json, lang) as cli:
        from bokgi.retro.decisions import Decisions

        _show_prescription(Decisions(cli.desk).roll_back(name, optional_date(since)), cli, cases=0)
