"""What holds for any action and any history of flows."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bokgi.domain.bookkeeping import replay_entries
from bokgi.lib.records.account.performance import performance_of
from bokgi.lib.records.account.statement import Account, account_of
from bokgi_contracts.account.actions import Action
from bokgi_contracts.account.book import Fill, Payment, Transfer
from tests.support.hand_made import T0, day, sessions
from tests.trader.actions.market import CODES, STOCKS

FIRST = dt.date(2026, 1, 2)
RATIOS = st.sampled_from([Decimal(ratio) for ratio in ("5", "1.07", "0.1", "0.8029743", "0.001")] + [Decimal(1) / 3])
KINDS = st.sampled_from(["split", "bonus", "spin_off", "merger", "unexplained", "rights", "distribution"])


def trade(number, date, code, shares, price):
    """A purchase or, if `shares` is negative, a sale, without costs."""
    terms = {"side": "buy" if shares > 0 else "sell", "shares": abs(Decimal(shares)), "price": Decimal(price)}
    return Fill(
        id=f"T{number}", date=date, code=code, name=code, currency="KRW", cash=-shares * Decimal(price), **terms
    )


def fair_action(number, code, kind, ratio, new_ratio, prices):
    """An action, with the prices moved so that the company and what it hands out are worth what it was."""
    before = prices[code]
    action = Action(code=code, date=FIRST + dt.timedelta(number), kind=kind, evidence="user", step=1.0)
    if kind in ("spin_off", "merger"):
        share = Decimal(1) if kind == "merger" else Decimal("0.3")
        prices[f"N{number}"] = before * share / new_ratio
        prices[code] = before * (1 - share) / ratio
        action = replace(action, new_code=f"N{number}", new_ratio=new_ratio, cost_share=share)
        return replace(action, ratio=ratio, close=prices[code], new_close=prices[f"N{number}"])
    step = ratio if kind in ("split", "bonus", "unexplained") else 1 + ratio
    prices[code] = before / step
    amount = before - prices[code] if kind == "distribution" else None
    told = step if kind in ("split", "bonus") else None
    return replace(action, step=float(step), ratio=told, amount=amount, close_before=before, close=prices[code])


@given(st.integers(1, 5_000), st.lists(st.tuples(KINDS, RATIOS, RATIOS), min_size=1, max_size=4))
def test_no_run_of_actions_creates_or_destroys_value_or_cost(shares, drawn):
    prices = {"A": Decimal(10_000)}
    entries = [trade(0, FIRST, "A", shares, 8_000)]
    actions = []
    code = "A"
    for number, terms in enumerate(drawn, 1):
        # What a merger or a spin-off makes of shares that may not exist is for the user's answer to settle.
        if terms[0] in ("merger", "spin_off") and any(done.kind == "unexplained" and done.step < 1 for done in actions):
            break
        actions.append(fair_action(number, code, *terms, prices))
        code = actions[-1].new_code if terms[0] == "merger" else code
    ledger = replay_entries(entries, actions)
    positions = ledger.positions.values()
    held = sum(position.shares * prices[position.code] for position in positions)
    claimed = sum(claim.value(prices[claim.action.code]) for claim in ledger.claims)
    paid = shares * 8_000
    assert float(ledger.cash["KRW"] + paid + held + claimed) == pytest.approx(shares * 10_000, abs=10, rel=1e-9)
    cost = sum(position.cost for position in positions) + sum(claim.cost for claim in ledger.claims)
    assert ledger.cash["KRW"] + cost == ledger.realised("KRW")
    assert all(position.shares > 0 and position.shares % 1 == 0 for position in positions)


DAYS = sessions(45)
TRADED = {"Plain": 1, "Reopener": 1, "Splitter": 5}
MOVES = st.tuples(st.integers(1, len(DAYS) - 1), st.sampled_from([*TRADED, "cash", "interest"]), st.integers(-40, 60))


def closes_of(name):
    return [bar["close"] if isinstance(bar, dict) else bar for bar in STOCKS[name][-len(DAYS) :]]


def plain_history(moves):
    """Returns the entries, and each day's flow and closing worth from a count of shares and cash of its own."""
    entries = [Transfer(id="D", date=DAYS[0], amount=Decimal(10**8), currency="KRW")]
    cash = 10**8
    held = dict.fromkeys(TRADED, 0)
    flows = [10**8] + [0] * (len(DAYS) - 1)
    worths = []
    for index, date in enumerate(DAYS):
        if date == day(-19):
            held = {name: shares * TRADED[name] for name, shares in held.items()}
        for number, (_, name, size) in enumerate(move for move in moves if move[0] == index and move[2]):
            terms = {"id": f"{index}.{number}", "date": date, "amount": Decimal(size * 10**5), "currency": "KRW"}
            if name in held and held[name] + size >= 0:
                entries.append(trade(terms["id"], date, CODES[name], size, closes_of(name)[index]))
                held[name] += size
                cash -= size * closes_of(name)[index]
            elif name not in held:
                entries.append(Transfer(**terms) if name == "cash" else Payment(kind="interest", **terms))
                cash += size * 10**5
                flows[index] += size * 10**5 * (name == "cash")
        worths.append(cash + sum(shares * closes_of(name)[index] for name, shares in held.items()))
    return entries, np.array(flows, float), np.array(worths, float)


def test_returns_agree_with_a_plain_calculation(user):
    quotes = account_of(user.desk, "real", [], since=DAYS[0]).quotes

    @given(st.lists(MOVES, max_size=12))
    def check(moves):
        entries, flows, worths = plain_history(moves)
        account = Account("real", entries, quotes)
        found = performance_of([account], account.statement(T0))
        assert [float(point.worth) for point in found.curve] == list(worths)
        before = np.concatenate([[0], worths[:-1]])
        by_time = np.prod((worths - np.minimum(flows, 0)) / (before + np.maximum(flows, 0))) - 1
        assert found.returns.time_weighted == pytest.approx(by_time, abs=1e-6)
        remaining = np.array([(T0 - date).days for date in DAYS]) / (T0 - DAYS[0]).days
        assert flows @ (1 + found.returns.money_weighted) ** remaining == pytest.approx(worths[-1], rel=1e-6)
        assert found.profit_day == worths[-1] - worths[-2] - flows[-1]

    check()
