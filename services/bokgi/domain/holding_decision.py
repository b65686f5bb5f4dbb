"""The one decision on a holding: keep, add, trim or exit. Every report and every ticket takes it from here.

The user's own stop, date, target and limits come first, then hard facts, then a followed strategy, then the thesis,
and last the teams' opinions. The first that calls for a trade decides, and the others cannot order another.
"""

import datetime as dt
from collections.abc import Sequence
from decimal import ROUND_CEILING, Decimal
from typing import NamedTuple, Protocol

from bokgi.domain.books import account_option
from bokgi.domain.money import ZERO
from bokgi.domain.phrases import joined, phrase
from bokgi_contracts.account.book import Action, Basis, Held, TeamRating
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase

SALES: tuple[Action, ...] = ("exit", "trim")
BY_URGENCY: tuple[Action, ...] = (*SALES, "add", "keep")
# With these the action is to keep only because nothing could be judged.
UNJUDGED: tuple[Basis, ...] = ("no_trading", "no_data")
BUYING = {"BUY", "OVERWEIGHT"}
SELLING = {"SELL", "UNDERWEIGHT"}
# One team alone is an opinion, and no agreement.
FEWEST_TEAMS = 2


class Ruling(NamedTuple):
    """An action, what decided it, and the shares to buy or sell."""

    action: Action
    basis: Basis
    reason: Phrase
    shares: Decimal = ZERO


class ThesisCheck(NamedTuple):
    """What has become of the reasons for a purchase. Without an `action`, `reason` says what is lacking."""

    action: Action | None
    reason: Phrase


class HoldingFacts(Protocol):
    """What is known of one account's holding. The later ones are dear, and are worked out only if they are read."""

    @property
    def held(self) -> Held: ...
    @property
    def next_session(self) -> dt.date: ...
    @property
    def over_limit(self) -> Ruling | None: ...
    @property
    def by_strategy(self) -> Ruling | None: ...
    @property
    def was_just_traded(self) -> bool: ...
    @property
    def trimmed_on(self) -> dt.date | None:
        """The day of a recent sale of a part."""

    @property
    def thesis(self) -> ThesisCheck: ...
    @property
    def ratings(self) -> Sequence[TeamRating]: ...
    @property
    def purchase(self) -> Decimal | Reason:
        """The shares that the teams' size and the risk gate allow, or why there are none."""


def decide(facts: HoldingFacts) -> Ruling:
    """Returns what to do with the holding."""
    held = facts.held
    if any(question.key == "question.delisting" for question in held.questions):
        return Ruling("keep", "no_trading", phrase("decide.delisted"))
    if forced := forced_exit(held, facts.next_session):
        return forced
    if held.halted:
        return Ruling("keep", "no_trading", phrase("decide.halted"))
    wish = facts.by_strategy or _by_judgement(facts)
    limit = facts.over_limit
    # A larger sale meets the limit too.
    if limit and not (wish.action in SALES and wish.shares > limit.shares):
        return limit
    return wish


def forced_exit(held: Held, next_session: dt.date) -> Ruling | None:
    """Returns the exit that the user's own stop, date or target calls for, or the company's distress. Else None."""
    basis: Basis
    if held.stop_hit_on:
        basis = "stop"
        reason = phrase("decide.stop", stop=f"{held.stop_hit_level:,f}", date=held.stop_hit_on)
        if held.close and held.stop_hit_level and held.close > held.stop_hit_level:
            stock = held.code + account_option(held.account)
            reason = joined(reason, phrase("decide.recovered", close=f"{held.close:,f}", code=stock))
    elif held.exit_date and held.exit_date <= next_session:
        basis = "exit_date"
        reason = phrase("decide.exit_date", date=held.exit_date)
    elif held.target and held.close and held.close >= held.target:
        basis = "target"
        reason = phrase("decide.target", target=f"{held.target:,f}")
    elif distress := _distress(held):
        basis = "distress"
        reason = distress
    else:
        return None
    if held.halted:
        reason = joined(reason, phrase("decide.once_it_trades"))
    return Ruling("exit", basis, reason, held.shares)


def _distress(held: Held) -> Phrase | None:
    """Returns KRX's word that the stock is on its way out, or a sign of distress that came after the purchase."""
    for designation in held.designations:
        # Where nobody knows since when, a horizon says that the user means to hold it as it is.
        is_new = designation.since > held.opened if designation.since else held.horizon is None
        if designation.kind == "liquidation" or (designation.kind == "administrative" and is_new):
            return Phrase((designation.reason,))
    filed = [filing for filing in held.filings if filing.type == "distress"]
    return phrase("decide.distress", date=filed[-1].date, title=filed[-1].title) if filed else None


def sale(held: Held, basis: Basis, reason: Phrase, shares: Decimal) -> Ruling:
    """Returns the sale of these shares, which is an exit if they are all."""
    return Ruling("exit" if shares >= held.shares else "trim", basis, reason, min(shares, held.shares))


def _by_judgement(facts: HoldingFacts) -> Ruling:
    """Returns what the thesis calls for or, if it stands, what the teams agree on."""
    thesis = facts.thesis
    if thesis.action is None:
        return Ruling("keep", "no_data", thesis.reason)
    if thesis.action in SALES:
        return _reduction(facts, "thesis", thesis.reason, wholly=thesis.action == "exit")
    views = [team.rating for team in facts.ratings if team.rating != "NO_TRADE"]
    ratings = set(views)
    if len(views) < FEWEST_TEAMS or not (ratings <= SELLING or ratings <= BUYING):
        return Ruling("keep", "thesis", thesis.reason)
    agreement = phrase("decide.teams_sell" if ratings <= SELLING else "decide.teams_buy")
    # A rating is for the next weeks, and says nothing of years. Nor does it undo what the user has only just decided.
    if facts.held.horizon == "long":
        return Ruling("keep", "opinions", joined(agreement, phrase("decide.long_term")))
    if facts.was_just_traded:
        return Ruling("keep", "opinions", joined(agreement, phrase("decide.just_traded")))
    if ratings <= SELLING:
        # No team has a record, so none may close a position.
        return _reduction(facts, "opinions", agreement, wholly=False)
    shares = facts.purchase
    if isinstance(shares, Reason):
        return Ruling("keep", "opinions", joined(phrase("decide.teams_buy_but"), Phrase((shares,))))
    return Ruling("add", "opinions", agreement, shares)


def _reduction(facts: HoldingFacts, basis: Basis, reason: Phrase, *, wholly: bool) -> Ruling:
    """Returns the sale of all, or of half, of the shares that are not a followed portfolio's."""
    held = facts.held
    own = held.shares - held.portfolio_shares
    if wholly:
        return sale(held, basis, reason, own)
    # Halving again each evening, for the same reason, would be an exit by instalments.
    if facts.trimmed_on:
        return Ruling("keep", basis, joined(reason, phrase("decide.trimmed", date=facts.trimmed_on)))
    half = (own / 2).to_integral_value(ROUND_CEILING)
    if half >= own:
        return Ruling("keep", basis, joined(reason, phrase("decide.too_few_to_halve")))
    return sale(held, basis, reason, half)
