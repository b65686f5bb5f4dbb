"""What the reports of briefs and retrospectives share."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from bokgi.lib.reports.model_blocks import spend_line
from bokgi.lib.reports.render.document import Block, Bullets, Notice, Table
from bokgi.lib.text.words import Words
from bokgi_contracts.brief.results import Brief, View
from bokgi_contracts.retro.results import Retro

V = TypeVar("V", bound=View)


def view_of(result: Brief | Retro, agent: str, kind: type[V]) -> V:
    """Returns one agent's view, as the class that this agent always answers with."""
    view = result.agents[agent]
    assert isinstance(view, kind), f"{agent} answered with {type(view).__name__}"
    return view


def notices(result: Brief | Retro, words: Words) -> Iterator[Block]:
    """Yields the run's problem and notes, and each agent whose model failed or changed its mind."""
    if result.message:
        yield Notice(words.phrase(result.message))
    yield from (Notice(words.reason(note)) for note in result.notes)
    if any(view.judged_by != "rules" for view in result.agents.values()):
        yield Notice(words("model.opinion"))
    for agent, view in result.agents.items():
        name = words.text(f"focus.{agent}") if words.text(f"term.{agent}") is None else agent
        if view.model_failure:
            yield Notice(words("brief.rules_stand", agent=name, reason=words.reason(view.model_failure)))
        if view.previous_verdict:
            yield Notice(words("brief.changed_mind", agent=name, verdict=view.previous_verdict))


def agent_remarks(result: Brief | Retro, agent: str, words: Words) -> list[str]:
    """Returns one agent's remarks as sentences."""
    return list(map(words.phrase, result.agents[agent].says))


def bullets(lines: Sequence[str]) -> list[Block]:
    """Returns a bulleted list, or no block if there are no lines."""
    return [Bullets(lines)] if lines else []


def figures_table(headings: Sequence[str], rows: Sequence[Sequence[str]], words: Words) -> list[Block]:
    """Returns a table of figures whose first column names each row, or no block if there are no rows."""
    return [Table([words(f"heading.{name}") for name in headings], rows, range(1, len(headings)))] if rows else []


def footer(result: Brief | Retro, words: Words) -> str:
    """Returns the line with the run's id, its judge and what it cost."""
    line = words("report.footer", run_id=result.run_id, judge=result.judge)
    return f"{line} {spend_line(result.spend, words)}" if result.spend else line
