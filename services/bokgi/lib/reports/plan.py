"""The evening's plan as a page that is read in a minute."""

from collections.abc import Iterator, Sequence
from itertools import groupby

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
        footer=words("agenda.footer", run_id=plan.run_id),
    )


def _title(plan: Plan, words: Words) -> str:
    """Returns the date, and how many holdings call for a trade."""
    if plan.message:
        return words("agenda.title_none", date=plan.date)
    if count := _count_trades(plan):
        return words("agenda.title_act", date=plan.date, count=count)
    return words("agenda.title_orders" if _has_orders(plan) else "agenda.title_quiet", date=plan.date)


def _count_trades(plan: Plan) -> int:
    return sum(held.action != "keep" for held in plan.holdings)


def _has_orders(plan: Plan) -> bool:
    """Returns whether a followed strategy asks for any order."""
    return plan.rebalances or any(idea.size for idea in plan.ideas)


def opening_blocks(plan: Plan, words: Words) -> list[Block]:
    """Returns the account's day, and the market's."""
    money = " ".join(period_lines(plan.account, words)) if plan.account else words("agenda.no_account")
    return [Paragraph(money), *market_blocks(plan.market, words)]


def _sections(plan: Plan, words: Words) -> list[Section]:
    opening = opening_blocks(plan, words)
    due = [words.phrase(item.text) for item in plan.due]
    tickets: list[Block] = [Paragraph(words("agenda.tickets"))]
    holdings = list(_holding_blocks(plan.holdings, words))
    closing: list[Block] = [Paragraph(words.reasons(plan.notes))] if plan.notes else []
    # The command stands under what it is for, and never under a watch-only pick.
    if _count_trades(plan):
        holdings += tickets
    elif _has_orders(plan):
        opening += tickets
    return [
        Section("", opening),
        Section(words("agenda.holdings"), holdings),
        Section(words("agenda.due"), [Bullets(due)] if due else []),
        Section(words("agenda.ideas"), list(idea_blocks(plan, words))),
        Section("", closing),
    ]


def market_blocks(market: MarketDay | None, words: Words) -> Iterator[Block]:
    """Yields the indices' day, as a warning if the market is stressed."""
    if market is None:
        return
    moves = words("agenda.kospi", level=market.kospi, change=market.kospi_change)
    if market.kosdaq_change is not None:
        moves += words("agenda.kosdaq", change=market.kosdaq_change)
    yield Notice(f"{moves}. {words.phrase(market.reason)}") if market.state == "stressed" else Paragraph(f"{moves}.")


def _holding_blocks(holdings: Sequence[HeldReview], words: Words) -> Iterator[Block]:
    """Yields a line for each holding. Those that are kept for one reason share one."""
    lines = [action_line(held, words) for held in holdings if held.action != "keep"]
    kept = sorted((held for held in holdings if held.action == "keep"), key=lambda held: action_line(held, words, ""))
    for _, alike in groupby(kept, lambda held: action_line(held, words, "")):
        group = list(alike)
        lines.append(action_line(group[0], words, ", ".join(held.name for held in group)))
    if lines:
        yield Bullets(lines)


def idea_blocks(plan: Plan, words: Words) -> Iterator[Block]:
    """Yields the day's picks under their strategy's grade, or that there are none."""
    if not plan.ideas:
        yield Paragraph(words("agenda.no_ideas") if plan.discovered else words("agenda.undiscovered", date=plan.date))
        return
    first = plan.ideas[0]
    key = "agenda.followed" if first.followed else "agenda.watch_only" if first.watch_only else "agenda.not_followed"
    yield Paragraph(words(key, strategy=first.strategy, grade=words(f"agenda.grade_{first.grade}")))
    lines = []
    for said, alike in groupby(plan.ideas, lambda idea: " ".join(map(words.phrase, idea.cautions))):
        names = ", ".join(_idea_name(idea, words) for idea in alike)
        lines.append(f"{names}: {said}" if said else names)
    yield Bullets(lines)


def _idea_name(idea: Idea, words: Words) -> str:
    name = f"{idea.name} ({idea.code})"
    return words("agenda.sized", name=name, size=idea.size) if idea.size else name
