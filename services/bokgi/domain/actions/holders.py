"""What a corporate action does to a position. None creates or destroys value: it moves shares, cost or cash."""

import datetime as dt
from decimal import ROUND_FLOOR, Decimal

from msgspec import Struct
from msgspec.structs import replace

from bokgi.domain.ledger import Claim, FractionPaid, Ledger, Position
from bokgi.domain.money import ZERO, round_money, to_decimal
from bokgi.domain.stops import Level
from bokgi_contracts.account.actions import Action, ActionKind
from bokgi_contracts.account.book import Fill
from bokgi_contracts.study.reviews import UNDATED

# These hand out something that the book cannot know of, or has yet to receive.
LEAVE_A_CLAIM: tuple[ActionKind, ...] = ("unexplained", "rights", "distribution")


class Entitlement(Struct, frozen=True):
    """A position's shares and cost at the close before a day's actions, which all of them go by."""

    shares: Decimal
    cost: Decimal


def apply_action(ledger: Ledger, action: Action, position: Position, held: Entitlement) -> None:
    """Applies an action to the position in its stock."""
    stop = position.stop
    if action.step != 1:
        position.rebase(action.date, to_decimal(action.step))
    if action.kind in LEAVE_A_CLAIM:
        _open_claim(ledger, action, position, held)
    elif action.kind == "merger":
        del ledger.positions[position.code]
        _hand_out_new_stock(ledger, action, position, held, stop)
    elif action.ratio:
        if action.kind == "spin_off":
            _hand_out_new_stock(ledger, action, position, held, None)
        before = position.shares
        position.shares = _multiplied(before, action.ratio)
        _pay_fraction(ledger, position, action.date, action.close)
        if action.listed:
            position.bonus_shares.append((action.listed, position.shares - before))


def _multiplied(shares: Decimal, ratio: Decimal) -> Decimal:
    """Returns the shares times the ratio. A third is 0.333…, which must not cost three shares the one they become."""
    return Decimal(f"{round(shares * ratio, 9).normalize():f}")


def _open_claim(ledger: Ledger, action: Action, position: Position, held: Entitlement) -> None:
    """Sets aside the value and the cost that the action's step took out of the position."""
    step = to_decimal(action.step)
    part = 1 - 1 / step
    cost = round_money(position.cost * part, position.currency)
    position.cost -= cost
    if action.kind == "distribution" and action.amount:
        amount = held.shares * action.amount
    else:
        # Of the price, what is left by the day's earlier actions.
        earlier = position.step_since(action.date - dt.timedelta(days=1)) / step
        amount = position.shares * (action.close_before or ZERO) / earlier * part
    ledger.claims.append(Claim(action, position, held.shares, cost, amount, position.shares * (step - 1)))


def _hand_out_new_stock(
    ledger: Ledger, action: Action, old: Position, held: Entitlement, old_stop: Decimal | None
) -> None:
    """Adds the shares that a spin-off or a merger gives, with their part of the old position's cost."""
    assert action.new_code
    assert action.new_ratio
    cost_share = Decimal(1) if action.kind == "merger" else action.cost_share or ZERO
    cost = min(round_money(held.cost * cost_share, old.currency), old.cost)
    shares = _multiplied(held.shares, action.new_ratio)
    if old.initial_risk and old.cost:
        old.initial_risk *= 1 - cost / old.cost
    old.cost -= cost
    old.paid -= cost
    name = action.new_name or action.new_code
    new = ledger.positions.setdefault(
        action.new_code, Position(action.new_code, name, old.currency, action.date, old.first_purchase)
    )
    # Like imported shares, these have a cost but no trade of their own.
    received = Fill(
        id=f"{action.code}/{action.date}",
        date=action.date,
        code=new.code,
        name=name,
        currency=new.currency,
        side="buy",
        shares=shares,
        price=round(cost / shares, 4) if shares else ZERO,
        cash=-cost,
        brought_in=True,
        why=UNDATED,
    )
    if old_stop and not new.shares:
        new.stop_history.levels.append(Level(old_stop / action.new_ratio, action.date))
    if not new.shares:
        new.portfolio_part = old.portfolio_part
        # A target is a price of the old stock.
        new.intent = old.intent and replace(old.intent, code=new.code, target=None)
    new.fills.append(received)
    new.initial_risk = None
    if new.currency == "KRW" and (fraction := shares % 1):
        fraction_cost = round_money(cost * fraction / shares, new.currency)
        _credit_fraction(ledger, new, action.date, fraction, fraction_cost, action.new_close)
        shares = shares.to_integral_value(ROUND_FLOOR)
        new.paid += fraction_cost
        cost -= fraction_cost
    new.shares += shares
    new.cost += cost
    new.paid += cost
    if not new.shares:
        del ledger.positions[new.code]


def _pay_fraction(ledger: Ledger, position: Position, day: dt.date, close: Decimal | None) -> None:
    """Turns a Korean position's part of a share into cash, as the company does."""
    if position.currency == "KRW" and (fraction := position.shares % 1):
        _credit_fraction(ledger, position, day, fraction, position.remove(fraction), close)
        position.shares = position.shares.to_integral_value()
        ledger.close_if_empty(position, day)


def _credit_fraction(
    ledger: Ledger, position: Position, day: dt.date, shares: Decimal, cost: Decimal, close: Decimal | None
) -> None:
    """Adds the estimated cash for a part of a share: at the day's close, or at its cost if there is no price."""
    estimate = round_money(shares * close, position.currency) if close else cost
    ledger.cash[position.currency] += estimate
    ledger.realise(position, day, estimate - cost)
    ledger.fractions.append(FractionPaid(position, day, shares, estimate))
