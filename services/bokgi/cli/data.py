"""sync, import, status, doctor, compact and export: the commands that fill, check, shrink and copy out the data."""

from pathlib import Path
from typing import Annotated

import typer

from bokgi.app.parsing import optional_date
from bokgi.cli.common import AsJson, Lang, StrategyName, command, progress_bars, working
from bokgi.cli.lab import measure_and_describe
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.render.document import Paragraph, Table

KINDS_HELP = (
    "bars, indices, listing, macro, themes, financials, news and more; a wrong name lists them. By default, all."
)
WATCH_HELP = "Also fetch this stock's news, flows and filings. Repeat it for more."


def sync(
    kinds: Annotated[list[str] | None, typer.Argument(metavar="[KIND]...", help=KINDS_HELP)] = None,
    first: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Where the history begins.")] = None,
    stock: Annotated[list[str] | None, typer.Option(help=WATCH_HELP)] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Ask again for what is stored, to find revisions.")
    ] = False,
    measure: Annotated[bool, typer.Option(help="Measure the strategies' records on the new data.")] = True,
    as_json: AsJson = False,
) -> None:
    """Fetch what the lake lacks from the vendors. It needs no key, and resumes where it stopped."""
    with command(as_json) as cli:
        from bokgi.app.market_data import has_bars, sync_market
        from bokgi.cli.views.data import sync_page

        with progress_bars(cli.desk):
            report, is_complete = sync_market(cli.desk, kinds or (), optional_date(first), stock or (), refresh=refresh)
        measured = measure_and_describe(cli) if measure and has_bars(cli.desk) else []
        cli.answer(report, sync_page(report, measured, cli.words))
        if not is_complete:
            raise typer.Exit(1)


def doctor(as_json: AsJson = False) -> None:
    """Check the home for damage, which vendors are on, reachable and fresh, and which agents lack data."""
    with command(as_json) as cli:
        from bokgi.cli.views.data import doctor_page
        from bokgi.collector.doctor import diagnose

        with working("Checking the home and asking each vendor"):
            found = diagnose(cli.desk)
        cli.answer(found, doctor_page(found, cli.words))
        if found.damage:
            raise typer.Exit(1)


def import_paths(
    paths: Annotated[list[Path], typer.Argument(help="Parquet, CSV or Excel files, or folders of them.")],
    code: Annotated[str | None, typer.Option(help="The stock or index, for a file that does not say.")] = None,
    date: Annotated[str | None, typer.Option(help="The day, for a file that does not say.")] = None,
    table: Annotated[str | None, typer.Option(help="The table, for a file whose header leaves it open.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet, for a workbook with several.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Where the lake disagrees, trust the file.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how each file is read. Write nothing.")] = False,
    measure: Annotated[bool, typer.Option(help="Measure the strategies' records on the new data.")] = True,
    as_json: AsJson = False,
) -> None:
    """Load market data: the lake's own tables, other programs' exports, and theme lists. Twice changes nothing."""
    with command(as_json) as cli:
        from bokgi.app.market_data import import_market_files
        from bokgi.cli.views.imports import import_page
        from bokgi.collector.files.reading import ImportOptions

        options = ImportOptions(code, optional_date(date), table, sheet, overwrite, dry_run)
        with working("Reading and checking" if dry_run else "Reading, checking and storing"):
            done = import_market_files(cli.desk, paths, options)
        if measure and not dry_run:
            done.notes.extend(measure_and_describe(cli))
        cli.answer(done, import_page(done))
        if any(file.refusal for file in done.files):
            raise typer.Exit(BadInput.exit_code)


def status(as_json: AsJson = False) -> None:
    """Show each table's span and staleness."""
    with command(as_json) as cli:
        from bokgi.app.status import home_status, is_lake_empty
        from bokgi.cli.views.data import status_blocks

        found = home_status(cli.desk)
        blocks = status_blocks(found, cli.words, is_empty=is_lake_empty(cli.desk))
        cli.answer(found, cli.page(found.home, blocks, demo=found.demo))


def compact(lang: Lang = None, as_json: AsJson = False) -> None:
    """Shrink the lake, keeping all that stored runs read, and delete old reports. It waits a minute for readers."""
    with command(as_json, lang) as cli:
        from bokgi.app.upkeep import compact_home

        with working(cli.words("operations.compacting")):
            done = compact_home(cli.desk)
        sizes = {"before": done.bytes_before / 1e6, "after": done.bytes_after / 1e6}
        counts = {"kept": done.versions_after, "versions": done.versions_before, "reports": done.reports_deleted}
        title = cli.words("operations.compacted", **sizes)
        cli.answer(done, cli.page(title, [Paragraph(cli.words("operations.compaction_kept", **counts))]))


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="The folder to write to.")],
    strategy: StrategyName = "v6",
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Write the entries, and each day's candidates and verdicts, as Parquet and JSON."""
    with command(as_json, lang) as cli:
        from bokgi.app.market_data import export_book_tables

        written = export_book_tables(cli.desk, folder, strategy, cli.words)
        rows = [(Path(path).name, f"{count:,}") for path, count in written.items()]
        page = cli.page(f"Exported to {folder}", [Table(("File", "Rows"), rows, (1,))], demo=cli.is_demo)
        cli.answer({"files": list(written), "rows": written}, page)
