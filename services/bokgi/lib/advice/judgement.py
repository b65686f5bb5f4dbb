"""What the rules make of a held stock on a session: its thesis against today, and the teams' ratings."""

from dataclasses import dataclass, replace
from functools import cached_property

from bokgi.domain.errors import RunStop
from bokgi.domain.gates import macro_rule, stock_rule
from bokgi.domain.ledger import Position
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.drift import review_of
from bokgi.lib.analysis.levels import obstacles
from bokgi.lib.analysis.ratings import ratings_by_rules
from bokgi.lib.analysis.thesis import GATE_STANCES, LASTING_GATES, Origin, Readings, origin_of, reports_of, views_of
from bokgi.lib.desk import Desk
from bokgi.lib.market.articles import for_model
from bokgi.lib.market.features import Market
from bokgi_contracts.account.book import Held, TeamRating, Ticket
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Reading, Review

# These keep a study from advising a purchase, but do not spoil the figures of what is already held.
ONLY_AGAINST_BUYING = ("obstacle.illiquid", "obstacle.too_new")


@dataclass(frozen=True)
class Judgement:
    """One position, with its stock's data as the session's evening knew it. `ticket` is that of its first purchase."""

    desk: Desk
    held: Held
    position: Position
    ticket: Ticket | None
    dossier: Dossier

    @cached_property
    def origin(self) -> Origin:
        dossier = self.dossier
        origin = origin_of(self.position, self.ticket, dossier.listing, self.desk, dossier.snapshot.manifest.version)
        return origin.with_plan(self.held.exit_date, self.position.intent)

    @cached_property
    def obstacles(self) -> list[Reason]:
        """Why today's figures cannot be trusted, if they cannot."""
        try:
            self.dossier.require_market()
        except RunStop as stop:
            return [stop.reason]
        return [reason for reason in obstacles(self.dossier) if reason.key not in ONLY_AGAINST_BUYING]

    @cached_property
    def review(self) -> Review[Phrase]:
        """The thesis against today. Its `action` is what the thesis alone calls for."""
        return review_of(self.held, self.dossier.date, self.origin, self._views_today(), self.obstacles)

    @cached_property
    def ratings(self) -> list[TeamRating]:
        return ratings_by_rules(self.dossier, self.desk.settings)

    def _views_today(self) -> Readings:
        """Returns what the analysts or the gates behind the purchase say now."""
        if self.obstacles:
            return {}
        if self.origin.views.keys() & LASTING_GATES:
            return self._gate_views()
        dossier = self.dossier
        # A model may be shown these views, so those of articles do without the restricted ones.
        of_articles = self.origin.views.keys() & {"news", "sentiment"}
        restricted = replace(dossier, snapshot=for_model(dossier.snapshot))
        reports = reports_of(dossier, self.origin.views.keys() - of_articles)
        return views_of([*reports, *reports_of(restricted, of_articles)] if of_articles else reports)

    def _gate_views(self) -> Readings:
        """Returns the verdict of each gate that passed the pick, with the figures that it goes by."""
        assert self.origin.thesis.strategy
        strategy = self.desk.strategies.get(self.origin.thesis.strategy)
        dossier = self.dossier
        market = Market.of(dossier.snapshot, dossier.krx, dossier.date, dossier.date, [strategy.universe])
        stock = replace(market, chosen=(self.held.code,)).figures(strategy)
        views = {}
        for gate in (gate for gate in strategy.applied_gates if gate in self.origin.views):
            rule = macro_rule(strategy.macro_gate) if gate == "D1" else stock_rule(gate, strategy)
            fields = dict.fromkeys(condition.field for condition in rule.conditions)
            for row in (market.macro if gate == "D1" else stock).select(*fields, verdict=rule.verdict).to_dicts():
                views[str(gate)] = Reading[Phrase](stance=GATE_STANCES.get(row.pop("verdict")), figures=row)
        return views
