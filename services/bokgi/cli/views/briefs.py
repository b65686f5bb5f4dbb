"""How the issue log and a replay look in the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bokgi.lib.market.materials import title_with_company
from bokgi.lib.reports.brief.blocks import theme_path
from bokgi.lib.reports.render.document import Block, Card, Notice, Paragraph, Table
from bokgi.lib.text.words import Words

if TYPE_CHECKING:
    from bokgi.app.learning import RecentIssues
    from bokgi.app.replay import DaySummary
    from bokgi.briefing.issue_log import Issue

PROBLEMS_SHOWN = 5


def issue_blocks(recent: "RecentIssues", words: Words, *, with_unused: bool) -> list[Block]:
    """Returns a card for each issue. Those that every brief dropped are only counted, unless `with_unused`."""
    blocks: list[Block] = []
    if recent.is_stale:
        blocks.append(Notice(words("log.stale", date=recent.last_brief, days=(recent.date - recent.last_brief).days)))
    issues = recent.log.issues
    shown = [issue for issue in issues if with_unused or any(step.fate != "dropped" for step in issue.trail)]
    blocks += [_issue_card(issue, words) for issue in shown]
    if hidden := len(issues) - len(shown):
        blocks.append(Paragraph(words("log.never_used", count=hidden)))
    return blocks or [Paragraph(words("log.none"))]


def _issue_card(issue: "Issue", words: Words) -> Card:
    steps = (
        words("log.step", date=f"{step.date:%m-%d}", edition=step.edition, fate=words(f"log.{step.fate}"))
        for step in issue.trail
    )
    first_seen = words("log.first_seen", date=issue.trail[0].date)
    return Card(
        title_with_company(issue.material), first_seen, "plain", [theme_path(issue.material, words), " → ".join(steps)]
    )


def replay_blocks(days: "Sequence[DaySummary]", reports: Path, words: Words) -> list[Block]:
    """Returns a row for each day, the first few problems, and where the reports are if any day has them."""
    rows = [
        (
            str(day.date),
            words.format_field(day.kospi, "+.2%"),
            f"{day.right_from_open}/{day.scored_from_open}" if day.scored_from_open else "–",
            ", ".join(day.picks) or (words.word(day.discovery) if day.discovery else ""),
        )
        for day in days
    ]
    headers = [words(f"replay.{name}") for name in ("date", "kospi", "signals", "discovery")]
    problems = [problem for day in days for problem in day.problems]
    blocks: list[Block] = [Table(headers, rows, (1, 2)), *map(Notice, problems[:PROBLEMS_SHOWN])]
    if len(problems) > PROBLEMS_SHOWN:
        blocks.append(Notice(words("replay.more", count=len(problems))))
    if len(problems) < len(days):
        blocks.append(Paragraph(words("replay.note", date=days[-1].date, folder=reports)))
    return blocks
