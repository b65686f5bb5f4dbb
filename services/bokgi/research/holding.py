"""What stands beside a study's rating: the action on the user's holding, the other teams, and the guards."""

from msgspec.structs import replace

from bokgi.domain.holding_decision import UNJUDGED
from bokgi.domain.phrases import joined, phrase
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.analysis.cautions import cautions
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.ratings import ratings_by_rules
from bokgi.lib.desk import Desk
from bokgi.lib.market.guards import market_stress
from bokgi.lib.records.account.statement import holdings_at
from bokgi.lib.records.run_inputs import StudyInputs
from bokgi.lib.store.lake.store import Snapshot
from bokgi_contracts.account.book import Held, HeldReview, TeamRating
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.core.runs import Run
from bokgi_contracts.study.order import order_of
from bokgi_contracts.study.results import Decision, Holding, Levels


def holding_of(run: Run, snapshot: Snapshot, desk: Desk) -> Holding | None:
    """Returns what the user held of the stock when the study was requested, or None."""
    if not (day := order_of(run).held_on):
        return None
    holdings = holdings_at(desk, StudyInputs(run, desk).account_entries, snapshot, day)
    return next((_holding(held) for held in holdings if held.code == run.stock), None)


def _holding(held: Held) -> Holding:
    return Holding(
        shares=float(held.shares),
        average_cost=float(held.average_cost),
        opened=held.opened,
        stop=float(held.stop_hit_level or held.stop) if held.stop else None,
        stop_hit_on=held.stop_hit_on,
        unrealised_return=None if held.priced_by_trade else held.unrealised_return,
    )


def in_context(
    decision: Decision[Phrase], levels: Levels | None, dossier: Dossier, run: Run, desk: Desk
) -> Decision[Phrase]:
    """Returns the decision with the other teams' ratings, the cautions, and the action if the stock is held."""
    inputs = StudyInputs(run, desk)
    # Under a model the study's own data lacks the restricted articles, which the rules elsewhere do read.
    whole = desk.lake.snapshot(run.as_of, dossier.snapshot.manifest.version)
    by_rules = dossier if run.judge == "rules" else Dossier(dossier.listing, dossier.date, whole, dossier.krx)
    ratings = {
        (one.team, one.judge): one for one in (*inputs.other_ratings, *ratings_by_rules(by_rules, desk.settings))
    }
    ratings.pop((run.strategy, run.judge), None)
    others: tuple[TeamRating, ...] = tuple(ratings[key] for key in sorted(ratings))
    decision = replace(decision, other_ratings=others, cautions=_cautions(decision, dossier))
    day = order_of(run).held_on
    held = Advisor(desk, inputs.account_entries, whole, day).holding(dossier.listing.code) if day else None
    return _with_action(decision, held, levels) if held else decision


def _cautions(decision: Decision[Phrase], dossier: Dossier) -> tuple[Phrase, ...]:
    """Returns what speaks against buying a Korean stock. The market's stress matters only to a purchase."""
    if not dossier.korean:
        return ()
    code = dossier.listing.code
    stress = market_stress(dossier.snapshot, dossier.date) if decision.size else None
    reasons = (*cautions(dossier.snapshot, dossier.date, [code])[code], stress)
    return tuple(Phrase((reason,)) for reason in reasons if reason)


def _with_action(decision: Decision[Phrase], held: HeldReview, levels: Levels | None) -> Decision[Phrase]:
    """Returns the decision with the desk's action on the holding, and advice on its stop if some of it stays."""
    action = None if held.basis in UNJUDGED else held.action
    advice = held.reason
    if action not in ("exit", None) and held.horizon != "long" and held.portfolio_shares < held.shares:
        advice = joined(advice, _stop_advice(float(held.stop) if held.stop else None, levels.stop if levels else None))
    return replace(decision, holding=_holding(held), action=action, action_size=float(held.size), holding_advice=advice)


def _stop_advice(current: float | None, suggested: float | None) -> Phrase:
    """Returns advice to set, raise or keep the holder's stop, given the one that the study suggests."""
    if suggested is None:
        return Phrase()
    if current is None:
        key = "holding.set_stop"
    else:
        key = "holding.raise_stop" if current < suggested else "holding.keep_stop"
    return phrase(key, own=current, suggested=suggested)
