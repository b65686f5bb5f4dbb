"""What the holder of a real position should be told."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from bokgi.domain.books import account_option
from bokgi.domain.money import ZERO
from bokgi_contracts.account.book import REAL, Held
from bokgi_contracts.core.common import Reason

SUMMED = ("shares", "shares_owed", "portfolio_shares", "cost", "value", "unrealised", "at_risk")


def _name_of(held: Held) -> str:
    """Returns the stock's name, with the account's unless that is the first."""
    return held.name if held.account == REAL else f"{held.name} ({held.account})"


def stop_alert(held: Held) -> Reason | None:
    """Returns the alert for a stop that has been reached, or None."""
    level = held.stop_hit_level or held.stop
    if held.stop_hit_on is None or level is None:
        return None
    values: dict[str, str | int | float | None] = {
        "name": _name_of(held),
        "stop": f"{level:,f}",
        "date": str(held.stop_hit_on),
    }
    stock = held.code + account_option(held.account)
    if level != held.stop:
        return Reason("account.stop_hit_then_moved", {**values, "now": f"{held.stop:,f}", "code": stock})
    if held.stop_passed_at:
        return Reason("account.stop_passed", {**values, "price": f"{held.stop_passed_at:,f}", "code": stock})
    return Reason("account.stop_hit", values)


def holding_warnings(held: Held) -> Iterator[Reason]:
    """Yields each warning about a holding: a stop hit, no price, a halt, an overdue exit, a filing or a question."""

    def reason(key: str, **values: str | float | None) -> Reason:
        return Reason(key, {"name": _name_of(held), **values})

    if alert := stop_alert(held):
        yield alert
    if held.priced_by_trade:
        yield reason("account.own_price", date=str(held.last_price_date))
    elif held.close is None:
        yield reason("account.no_price", date=str(held.last_price_date) if held.last_price_date else None)
    if held.halted:
        yield reason("account.halted")
    if held.exit_date and held.last_price_date and held.exit_date <= held.last_price_date:
        yield reason("account.overdue", date=str(held.exit_date))
    for designation in held.designations:
        yield reason("account.designated", kind=f"krx_{designation.kind}")
    for filing in held.filings:
        yield reason("account.filing", date=str(filing.date), type=filing.type, title=filing.title)
    yield from held.questions


def sum_holdings(holdings: Iterable[Held]) -> tuple[Held, ...]:
    """Returns each stock once, with what several accounts hold of it added up."""
    by_code: dict[str, list[Held]] = defaultdict(list)
    for held in holdings:
        by_code[held.code].append(held)
    return tuple(parts[0] if len(parts) == 1 else _sum_of(parts) for parts in by_code.values())


def _sum_of(parts: Sequence[Held]) -> Held:
    """Returns one stock's holdings as one. Its stop, and its `account`, are those of the part that must act first."""
    urgent = max(parts, key=lambda held: (held.stop_hit_on is not None, held.stop or ZERO))
    earliest = min(parts, key=lambda held: held.opened)
    sums = {name: sum((getattr(held, name) for held in parts), ZERO) for name in SUMMED}
    return replace(
        urgent,
        **sums,
        opened=earliest.opened,
        kospi_return=earliest.kospi_return,
        filings=earliest.filings,
        average_cost=round(sums["cost"] / sums["shares"], 2),
        unrealised_return=round(float(sums["unrealised"] / sums["cost"]), 6) if sums["cost"] else None,
        exit_date=min((held.exit_date for held in parts if held.exit_date), default=None),
        stop_assumed=any(held.stop_assumed for held in parts),
        unexplained_actions=tuple(sorted({day for held in parts for day in held.unexplained_actions})),
        questions=tuple(question for held in parts for question in held.questions),
    )
