"""The event calendar."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.app.parsing import (
    optional_date,
)
from bokgi.cli.common import AsJson, Command, Lang, command
from bokgi.lib.reports.render.document import Block, Bullets, Notice, Paragraph

if TYPE_CHECKING:
    from bokgi.app.own_events import OwnCalendar
    from bokgi.lib.records.calendar_events import OwnEvent

events = typer.Typer(no_args_is_help=True, help="The calendar that the briefs read: expiries, deadlines and your own.")
Known = Annotated[str | None, typer.Option(metavar="DATE", help="When it became known, for replays. By default, now.")]


def _add_and_show(found: "list[OwnEvent]", calendar: "OwnCalendar", cli: Command) -> None:
    """Stores the events, and prints how many of them were new."""
    from bokgi.app.own_events import is_known_too_late

    added = calendar.add(found)
    notices = [Notice(cli.words("calendar.past"))] if any(map(is_known_too_late, found)) else []
    title = cli.words("calendar.added", added=added, known=len(found) - added)
    cli.answer({"added": added, "events": found}, cli.page(title, notices))


@events.command()
def add(
    date: Annotated[str, typer.Argument(metavar="DATE")],
    title: Annotated[list[str], typer.Argument(metavar="TITLE")],
    theme: Annotated[str | None, typer.Option(help="The theme that it bears on.")] = None,
    direction: Annotated[
        str | None, typer.Option(metavar="up|down", help="The way that it should push the theme.")
    ] = None,
    known: Known = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Add an event of your own."""
    with command(as_json, lang) as cli:
        from bokgi.app.own_events import OwnCalendar
        from bokgi.domain.calendar import parse_date

        calendar = OwnCalendar(cli.desk)
        _add_and_show(
            [calendar.make_event(parse_date(date), " ".join(title), theme, direction, optional_date(known))],
            calendar,
            cli,
        )


@events.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)],
    known: Known = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Add the events of a CSV or xlsx file: date and title, and if you like theme, direction and known."""
    with command(as_json, lang) as cli:
        from bokgi.app.own_events import OwnCalendar

        calendar = OwnCalendar(cli.desk)
        _add_and_show(calendar.read(file, optional_date(known)), calendar, cli)


@events.command()
def remove(name: Annotated[str, typer.Argument(metavar="ID")], lang: Lang = None, as_json: AsJson = False) -> None:
    """Remove an event of your own. Past briefs keep it."""
    with command(as_json, lang) as cli:
        from bokgi.app.own_events import OwnCalendar

        event = OwnCalendar(cli.desk).remove(name)
        cli.answer(event, cli.page(cli.words("calendar.removed", title=event.title)))


@events.command("list")
def list_events(
    first: Annotated[str | None, typer.Option("--from", metavar="DATE", help="By default, today.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DATE", help="By default, 60 days on.")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """The events of a span. Without one, the coming weeks and all of your own."""
    with command(as_json, lang) as cli:
        from bokgi.app.own_events import agenda_between
        from bokgi.lib.reports.brief.blocks import event_line

        words = cli.words
        agenda = agenda_between(cli.desk, optional_date(first), optional_date(last))
        notes = [words.reason(note) for note in agenda.notes]
        lines = [event_line(event, words) + (f" [{event.id}]" if event.id else "") for event in agenda.events]
        blocks: list[Block] = [*map(Notice, notes), Bullets(lines) if lines else Paragraph(words("calendar.none"))]
        title = words("calendar.title", first=agenda.first, last=agenda.last)
        cli.answer({"events": words.fill_phrases(agenda.events), "notes": notes}, cli.page(title, blocks))
