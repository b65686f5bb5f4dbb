"""A strategy's decision on one day, by its rules."""

from bokgi.domain.strategy import Strategy
from bokgi.lib.market.features import Market
from bokgi.lib.market.guards import flags_of
from bokgi_contracts.discovery.results import Decision, Pick


def decision_by_rule(name: str, strategy: Strategy, market: Market) -> Decision:
    """Returns what the strategy decides on the market's last day, by rule and in one pass."""
    return market.kept((name, strategy.digest), lambda: _decide(name, strategy, market))


def _decide(name: str, strategy: Strategy, market: Market) -> Decision:
    selection = market.select(strategy)
    trade = strategy.trade
    scores = dict(selection.picks.select("code", "final_score").iter_rows())
    flags = flags_of(market.snapshot, market.last, scores, market.screened_bars)
    return Decision(
        strategy=name,
        status=selection.days["status"].item(),
        picks=tuple(
            Pick(code=code, name=market.names[code], final_score=score, **flags[code].flags())
            for code, score in scores.items()
        ),
        hold_sessions=trade.hold_sessions,
        stop_loss=trade.stop_loss,
        target_gain=trade.target_gain,
    )
