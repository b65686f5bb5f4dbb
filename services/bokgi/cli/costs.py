"""costs, and discover's --estimate."""

import datetime as dt
from typing import TYPE_CHECKING, Annotated

import typer

from bokgi.app.parsing import optional_date
from bokgi.cli.common import AsJson, Command, Lang, command, print_json
from bokgi.domain.errors import BadInput
from bokgi.lib.reports.render.document import Document, Paragraph, Section

if TYPE_CHECKING:
    from bokgi_contracts.discovery.events import Trigger

COST = {"usd": ",.4f"}


def costs(
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Only calls made from this day on.")
    ] = None,
    worth: Annotated[
        bool, typer.Option("--worth", help="Compare the model's verdicts with the rules', by outcome.")
    ] = False,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show what the model has cost, by run, agent and model."""
    with command(as_json, lang) as cli:
        from bokgi.app.runs import spend_by_agent
        from bokgi.lib.reports.costs import costs_page, costs_since

        if worth and first:
            raise BadInput("error.worth_with_from")
        if worth:
            _show_model_against_rules(cli)
            return
        day = optional_date(first) or dt.date.min
        found = costs_since(day, cli.desk)
        if not as_json:
            cli.show(costs_page(found, cli.words))
            return
        runs = [
            {"run_id": run_id, "spend": spend, "agents": spend_by_agent(cli.desk, run_id, day)}
            for run_id, spend in found.runs.items()
        ]
        print_json({**vars(found), "runs": runs})


def _show_model_against_rules(cli: Command) -> None:
    from bokgi.lab.model_vs_rules import compare_model_with_rules
    from bokgi.lib.reports.render.tables import table_of

    found = compare_model_with_rules(cli.desk)
    words = cli.words
    counts = ("compared", "differed", "pending", "untradable", "model_right", "rules_right")
    columns = {"agent": "", **dict.fromkeys(counts, ","), "gain": "points_range", **COST}

    sections = []
    for key, period in (("costs.after_cutoff", found.after_cutoff), ("costs.before_cutoff", found.before_cutoff)):
        if period.agents:
            line = Paragraph(words("costs.worth_line", **vars(period)))
            title = words(key, cutoff=found.knowledge_cutoff)
            sections.append(Section(title, [line, table_of(period.agents, columns, words)]))
    closing = Section("", [Paragraph(words("costs.worth_note" if sections else "costs.worth_none"))])
    cli.answer(found, Document(words.language, "", words("costs.worth_title"), [*sections, closing]))


def show_estimate(trigger: "Trigger", cli: Command) -> None:
    """Prints what the discovery would cost in model calls, without running it."""
    from bokgi.app.estimate import estimate
    from bokgi.lib.reports.render.tables import table_of

    found = estimate(trigger, cli.desk)
    words = cli.words
    columns = {
        "agent": "word",
        **dict.fromkeys(("cases", "stored", "calls", "input_tokens", "output_tokens"), ","),
        **COST,
    }
    note = Paragraph(words("costs.estimate_note", model=found.model, limit=found.budget_run_usd))
    cli.answer(
        found, cli.page(words("costs.estimate_title", **vars(found)), [table_of(found.agents, columns, words), note])
    )
