"""What a record of picks says, by rule. Without an interval it draws no conclusion."""

from collections.abc import Iterator

from bokgi.domain.features.strength import STEEP_RUN_UP
from bokgi.retro.picks.outcomes import HEADLINE
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.evidence import Estimate, classify_excess
from bokgi_contracts.retro.picks import Group, Reading, Record, Standing

VERDICTS: dict[str, Standing] = {
    "no_trades": "PENDING",
    "lagged": "LAGGED",
    "inconclusive": "INCONCLUSIVE",
    "led": "LED",
}
CLEAR_FINDINGS = ("positive", "negative")


def verdict_by_rules(record: Record) -> Reading:
    """Returns whether the picks led or lagged KOSPI at the headline horizon, and why. PENDING if none is due."""
    picks = _headline(record.picks)
    if picks.mean is None:
        return Reading(verdict="PENDING", reasons=(Reason("car.none_due" if record.picks.cases else "car.no_picks"),))
    return Reading(verdict=VERDICTS[classify_excess(picks)], reasons=tuple(_reasons(record, picks)))


def _headline(group: Group) -> Estimate:
    """Returns the group's mean excess at the horizon on which conclusions are drawn."""
    return group.excess[HEADLINE]


def _reasons(record: Record, picks: Estimate) -> Iterator[Reason]:
    """Yields sentences on the picks, the runners-up, steep run-ups, and each gate or factor with a clear finding."""
    yield Reason("car.picks_mean", {"mean": picks.mean, "n": picks.n})
    if picks.low is None:
        yield Reason("car.no_interval")
    else:
        yield Reason("car.interval", {"low": picks.low, "high": picks.high})
    if (others := _headline(record.runners_up)).n:
        yield Reason("car.runners_up_mean", {"mean": others.mean, "n": others.n})
    steep = _headline(record.after_run_up)
    fresh = _headline(record.fresh)
    if steep.n:
        yield Reason("car.steep", {"n": steep.n, "total": picks.n, "limit": STEEP_RUN_UP, "mean": steep.mean})
    if steep.n and fresh.n:
        yield Reason("car.fresh", {"n": fresh.n, "mean": fresh.mean})
    gates = [(gate.gate, gate.finding, gate.added[HEADLINE]) for gate in record.gates]
    factors = [(factor.name, factor.finding, factor.correlation[HEADLINE]) for factor in record.factors]
    for kind, measures in (("gate", gates), ("factor", factors)):
        clear = [(name, finding, measured) for name, finding, measured in measures if finding in CLEAR_FINDINGS]
        for name, finding, measured in clear:
            yield Reason(f"car.{kind}_{finding}", {"name": name, "mean": measured.mean, "n": measured.n})
        if measures and not clear:
            too_few = all(finding == "too_few" for _, finding, _ in measures)
            yield Reason(
                f"car.{kind}_{'too_few' if too_few else 'unclear'}",
                {"n": max(measured.n for _, _, measured in measures)},
            )
