"""The strategies that the user follows, each beside its record."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bokgi.app.accounts import statement_on
from bokgi.domain.money import ZERO
from bokgi.domain.strategy import Strategy, StrategyKind
from bokgi.lib.advice.strategies import portfolio_holdings
from bokgi.lib.desk import Desk
from bokgi.lib.records.following import followed, readable_rules
from bokgi.lib.records.statistics import Statistics
from bokgi.lib.reports.discovery.records import grade_sentence
from bokgi.lib.reports.render.document import Block, Card, Paragraph, Tone
from bokgi.lib.text.words import Words
from bokgi_contracts.account.book import REAL
from bokgi_contracts.core.evidence import Grade, TrackRecord, is_watch_only


@dataclass(frozen=True)
class FollowedStrategy:
    """`position_share` is the share of the capital that one pick gets. A portfolio has none."""

    strategy: str
    kind: StrategyKind
    capital: Decimal | None
    position_share: float | None
    grade: Grade
    record: TrackRecord | None
    caveat: dict[str, str]
    cash_short: Decimal
    """By how much the capital is above what the account has for it."""


def list_followed(desk: Desk) -> list[FollowedStrategy]:
    """Returns what is followed, with the latest record of each."""
    statistics = Statistics.latest(desk.journal, dt.date.max)
    statement = statement_on(desk, REAL, None)
    invested = sum((shares * price for shares, price in portfolio_holdings(statement).values()), ZERO)
    at_hand = {"picks": statement.equity, "portfolio": statement.cash + invested}
    found = []
    for kind, (name, capital) in followed(desk).items():
        rules = readable_rules(desk, name)
        record = statistics.records(name, rules)[0] if rules else None
        share = rules.position_share if isinstance(rules, Strategy) else None
        grade = record.grade if record else "unmeasured"
        caveat = rules.caveat.by_language() if rules else {}
        short = max(capital - at_hand[kind], ZERO) if capital else ZERO
        found.append(FollowedStrategy(name, kind, capital, share, grade, record, caveat, short))
    return found


def following_blocks(found: Sequence[FollowedStrategy], words: Words) -> Iterator[Block]:
    """Yields a card for each followed strategy: what it will do, and what its record says."""
    if not found:
        yield Paragraph(words("follow.none"))
    for one in found:
        capital = words("unit.won", amount=one.capital) if one.capital else words(f"follow.capital_{one.kind}")
        terms = words(f"follow.{one.kind}", capital=capital, share=one.position_share)
        short = words("follow.short", amount=one.cash_short) if one.cash_short else ""
        lines = [terms, short, grade_sentence(one.record, words), one.caveat.get(words.language, "")]
        tone: Tone = "bad" if is_watch_only(one.grade) else "plain"
        yield Card(one.strategy, words(f"agenda.grade_{one.grade}"), tone, list(filter(None, lines)))
