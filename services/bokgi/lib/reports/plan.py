"""The evening's plan as a page that is read in a minute."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bokgi.domain.holding_decision import SALES
from bokgi.lib.reports.account.holdings import action_line, period_lines
from bokgi.lib.reports.render.document import Block, Bullets, Document, Notice, Paragraph, Section
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import HeldReview
from bokgi_contracts.plan.results import Idea, MarketDay, Plan


def plan_report(plan: Plan, words: Words) -> Document:
    """Returns the plan: the account's day, the market, each holding's action, what is due, and new ideas."""
    sections = [Section("", [Notice(words.phrase(plan.message))])] if plan.message else _sections(plan, words)
    return Document(
        language=words.language,
        banner=words.demo_banner(plan.demo),
        kicker=words("agenda.kicker" if plan.sealed else "agenda.kicker_replayed"),
        title=_title(plan, words),
        sections=[section for section in sections if section.blocks],
    )


def _title(plan: Plan, words: Words) -> str:
    """Returns the date, and how many holdings call for a trade."""
    if plan.message:
        return words("agenda.title_none", date=plan.date)
    count = sum(held.action != "keep" for held in plan.holdings)
    if count:
        return words("agenda.title_act", date=plan.date, count=count)
    is_quiet = not plan.rebalances and not any(idea.followed for idea in plan.ideas)
    return words("agenda.title_quiet" if is_quiet else "agenda.title_orders", date=plan.date)


def _sections(plan: Plan, words: Words) -> list[Section]:
    money = " ".join(period_lines(plan.account, words)) if plan.account else words("agenda.no_account")
    opening: list[Block] = [Paragraph(money), *_market_blocks(plan.market, words)]
    due = [words.phrase(item.text) for item in plan.due]
    return [
        Section("", opening),
        Section(words("agenda.holdings"), list(_holding_blocks(plan.holdings, words))),
        Section(words("agenda.due"), [Bullets(due)] if due else []),
        Section(words("agenda.ideas"), list(_idea_blocks(plan, words))),
        Section("", [Paragraph(words.reasons(plan.notes))] if plan.notes else []),
    ]


def _market_blocks(market: MarketDay | None, words: Words) -> Iterator[Block]:
    """Yields the indices' day, as a warning if the market is stressed."""
    if market is None:
        return
    moves = words("agenda.kospi", level=market.kospi, change=market.kospi_change)
    if market.kosdaq_change is not None:
        moves += words("agenda.kosdaq", change=market.kosdaq_change)
    yield Notice(f"{moves}. {words.phrase(market.reason)}") if market.state == "stressed" else Paragraph(f"{moves}.")


def _holding_blocks(holdings: Sequence[HeldReview], words: Words) -> Iterator[Block]:
    """Yields a line for each holding, and the command that writes the tickets. Those kept for one reason share one."""
    lines = [action_line(held, words) for held in holdings if held.action != "keep"]
    kept = sorted((held for held in holdings if held.action == "keep"), key=lambda held: action_line(held, words, ""))
    for _, alike in groupby(kept, lambda held: action_line(held, words, "")):
        group = list(alike)
        lines.append(action_line(group[0], words, ", ".join(held.name for held in group)))
    if lines:
        yield Bullets(lines)
    if any(held.action in (*SALES, "add") for held in holdings):
        yield Paragraph(words("agenda.tickets"))


def _idea_blocks(plan: Plan, words: Words) -> Iterator[Block]:
    """Yields the day's picks under their strategy's grade, or that there are none."""
    if not plan.ideas:
        yield Paragraph(words("agenda.no_ideas") if plan.discovered else words("agenda.undiscovered", date=plan.date))
        return
    first = plan.ideas[0]
    key = "agenda.followed" if first.followed else "agenda.watch_only" if first.watch_only else "agenda.not_followed"
    yield Paragraph(words(key, strategy=first.strategy, grade=words(f"agenda.grade_{first.grade}")))
    yield Bullets([_idea_line(idea, words) for idea in plan.ideas])


def _idea_line(idea: Idea, words: Words) -> str:
    cautions = " ".join(map(words.phrase, idea.cautions))
    return f"{idea.name} ({idea.code}): {cautions}" if cautions else f"{idea.name} ({idea.code})"
