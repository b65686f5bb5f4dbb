"""runs: the list of runs, and one run's stages."""

from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.app.parsing import optional_span
from bokgi.cli.common import AsJson, Command, Lang, command
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.render.document import Block, Notice

if TYPE_CHECKING:
    from bokgi.lib.records.run_history import RunDetail


def runs(
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="One run's id, for its stages.", show_default=False)
    ] = None,
    kind: Annotated[str | None, typer.Option(help="The start of a run's id, such as discover.")] = None,
    status: Annotated[str | None, typer.Option(help="OPEN, or how it ended, such as FAILED.")] = None,
    strategy: Annotated[str | None, typer.Option(help="A strategy, or a study's team.")] = None,
    first: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Runs for this date or later.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DATE", help="Runs for this date or earlier.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many, from the latest started.")] = 20,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """List the runs, or show one run's stages, timing and cost."""
    with command(as_json, lang) as cli:
        from bokgi.app.runs import find_run, find_runs
        from bokgi.lib.reports.runs import runs_table

        if run_id is not None:
            if kind or status or strategy or first or last:
                raise BadInput("error.runs_usage")
            show_run(find_run(cli.desk, run_id), cli)
            return
        start, end = optional_span(first, last)
        found = find_runs(cli.desk, kind=kind, status=status, strategy=strategy, first=start, last=end, limit=limit)
        title = cli.words("operations.latest_runs" if found.more else "operations.runs", count=len(found.runs))
        cli.answer(found, cli.page(title, [runs_table(found.runs, cli.words)] if found.runs else []))


def show_run(detail: "RunDetail", cli: Command) -> None:
    """Prints a run's outcome and its stages, with their timing and cost."""
    from bokgi.lib.reports.runs import runs_table, stage_blocks

    words = cli.words
    run = detail.run
    message = words.reason(detail.problem) if detail.problem else None
    blocks: list[Block] = [Notice(message)] if message else []
    blocks += [runs_table([run], words), *stage_blocks(detail, words)]
    cli.answer({**vars(detail), "message": message}, cli.page(f"{run.run_id}: {run.status}", blocks))
