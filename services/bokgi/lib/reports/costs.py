"""What the model has cost, by run, agent and model."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass

from bokgi.lib.desk import Desk
from bokgi.lib.records.model_calls import billing_day, calls, spending
from bokgi.lib.reports.render.document import Document, Paragraph, Section
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.text.words import Words
from bokgi_contracts.core.opinions import Spend

RUNS_SHOWN = 15
TOKENS = ("input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens")


@dataclass(frozen=True)
class Costs:
    total: Spend
    today: Spend
    budget: dict[str, float]
    runs: dict[str, Spend]
    agents: dict[str, Spend]
    models: dict[str, Spend]


def costs_since(first: dt.date, desk: Desk) -> Costs:
    """Returns what model calls have cost from the day `first` on, with today's spend and the budgets."""
    since = calls.day >= first
    today = calls.day == billing_day(desk.journal, desk.settings)
    return Costs(
        spending(desk.journal, since)[None],
        spending(desk.journal, today)[None],
        {name: getattr(desk.settings, f"budget_{name}") for name in ("run_calls", "run_usd", "day_usd")},
        *(spending(desk.journal, since, by=name) for name in ("run_id", "agent", "model")),
    )


def costs_page(costs: Costs, words: Words) -> Document:
    def section(title: str, label: str, spends: Mapping[str, Spend]) -> Section:
        """Returns a table of spends, whose first column is called `label`."""
        columns = {label: "", **dict.fromkeys(("calls", "failed_calls", *TOKENS), ","), "usd": ",.4f"}
        return Section(words(title), [table_of(list(spends.values()), columns, words, **{label: list(spends)})])

    total = costs.total
    lines = []
    if total.unconfirmed_usd:
        lines.append(words("model.unconfirmed", usd=total.unconfirmed_usd))
    if total.calls:
        lines.append(words("costs.today", usd=costs.today.usd, limit=costs.budget["day_usd"]))
    else:
        lines.append(words("costs.none"))
    sections = [Section("", [Paragraph(" ".join(lines))])]
    if total.calls:
        sections += [
            section("costs.runs", "run", dict(list(costs.runs.items())[-RUNS_SHOWN:])),
            section("costs.agents", "agent", costs.agents),
            section("costs.models", "model", costs.models),
        ]
    return Document(words.language, "", words("costs.title", usd=total.usd, calls=total.calls), sections)
