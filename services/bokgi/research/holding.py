"""The user's own position in the stock under study, and what a decision means for it."""

from msgspec.structs import replace

from bokgi.domain.phrases import joined, phrase
from bokgi.lib.desk import Desk
from bokgi.lib.records.account.statement import holdings_at
from bokgi.lib.records.run_inputs import StudyInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.order import order_of
from bokgi_contracts.study.results import Action, Decision, Holding, Levels, Rating

WITHOUT_A_PURCHASE: dict[Rating, Action | None] = {"SELL": "exit", "UNDERWEIGHT": "trim", "NO_TRADE": None}


def holding_of(run: Run, snapshot: Snapshot, desk: Desk) -> Holding | None:
    """Returns what the user held of the stock when the study was requested, or None."""
    if not (day := order_of(run).held_on):
        return None
    holdings = holdings_at(desk, StudyInputs(run, desk).account_entries, snapshot, day)
    held = next((held for held in holdings if held.code == run.stock), None)
    if held is None:
        return None
    return Holding(
        shares=float(held.shares),
        average_cost=float(held.average_cost),
        opened=held.opened,
        stop=float(held.stop_hit_level or held.stop) if held.stop else None,
        stop_hit_on=held.stop_hit_on,
        unrealised_return=held.unrealised_return,
    )


def with_holding_advice(decision: Decision[Phrase], holding: Holding | None, levels: Levels | None) -> Decision[Phrase]:
    """Returns the decision with what a holder should do: add, keep, trim or exit.

    A stop that has been reached outranks the rating, as it does in the daily report.
    """
    if holding is None:
        return decision
    action = "add" if decision.size else WITHOUT_A_PURCHASE.get(decision.rating, "keep")
    if holding.stop_hit_on:
        action = "exit"
        advice = phrase("holding.stop_hit", stop=holding.stop, date=holding.stop_hit_on)
    elif action in ("exit", None):
        advice = phrase(f"holding.{action or 'no_view'}")
    else:
        advice = joined(phrase(f"holding.{action}"), _stop_advice(holding.stop, levels.stop if levels else None))
    return replace(decision, holding=holding, action=action, holding_advice=advice)


def _stop_advice(current: float | None, suggested: float | None) -> Phrase:
    """Returns advice to set, raise or keep the holder's stop, given the one that the study suggests."""
    if suggested is None:
        return Phrase()
    if current is None:
        key = "holding.set_stop"
    else:
        key = "holding.raise_stop" if current < suggested else "holding.keep_stop"
    return phrase(key, own=current, suggested=suggested)
