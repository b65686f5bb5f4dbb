"""Reviews of a real book's holdings, and postmortems of its closed trades. They read the lake as it is."""

import datetime as dt
import uuid
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from bokgi.app.accounts import account_on
from bokgi.domain.calendar import DISCOVERY_CUTOFF, in_seoul
from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.domain.holding_decision import UNJUDGED
from bokgi.domain.ledger import Position
from bokgi.domain.resolver import US_SUFFIX
from bokgi.domain.study_dates import listing_of
from bokgi.lib.advice.advisor import Advisor
from bokgi.lib.analysis.drift import review_of
from bokgi.lib.analysis.thesis import (
    Origin,
    dossier_on,
    origin_of,
)
from bokgi.lib.desk import Desk
from bokgi.lib.llm.access import default_judge, has_model
from bokgi.lib.llm.agent import run_agent
from bokgi.lib.llm.client import ModelClient
from bokgi.lib.market.articles import for_model
from bokgi.lib.records.account.holdings import exit_date_of
from bokgi.lib.records.instruments import find_instrument
from bokgi.lib.records.lessons import store_lessons
from bokgi.lib.records.model_answers import has_answers
from bokgi.lib.records.model_calls import spend_of
from bokgi.lib.records.run_inputs import account_entries
from bokgi.lib.store.lake.store import Snapshot
from bokgi.research.reviews.agents import ClosedTrade, OpenTrade, PostmortemAgent, ReviewAgent
from bokgi.research.reviews.postmortem import lesson_of
from bokgi_contracts.account.book import PAPER, REAL, Book
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Postmortem, Review, Thesis


@dataclass
class Reviewer:
    """Runs one command's reviews or postmortems, under one model budget."""

    desk: Desk
    kind: str
    """The command: review or postmortem."""
    date: dt.date | None
    judge: str | None = None
    fresh: bool = False
    book: Book = REAL

    def __post_init__(self) -> None:
        desk = self.desk
        if self.book == PAPER:
            raise BadInput("error.entry_on_paper")
        self.account, self.day = account_on(desk, self.book, self.date)
        self.online = not (desk.settings.offline or desk.lake.manifest().demo)
        self.by_model = (self.judge or default_judge(desk.settings, online=self.online)) != "rules"
        if self.by_model and not has_model(desk.settings) and not has_answers(desk.journal):
            raise BadInput("error.review_needs_key", kind=self._kind_in_words)
        if self.fresh and not self.by_model:
            raise BadInput("error.review_fresh_by_rules", kind=self._kind_in_words)

    @property
    def _kind_in_words(self) -> Sentence:
        return sentence(f"error.review_kind_{self.kind}")

    @cached_property
    def run_id(self) -> str:
        """The id under which this command's model calls are billed."""
        return f"{self.kind}.{self.day}.{uuid.uuid4().hex[:8]}"

    @property
    def spend(self) -> Spend | None:
        """What the model has cost this command so far. None if the rules judge."""
        return spend_of(self.desk.journal, self.run_id) if self.by_model else None

    def reviews(self, stock: str | None) -> list[Review[Phrase]]:
        """Returns a review of each holding, or of this stock alone."""
        wanted = find_instrument(self.desk, stock) if stock else None
        positions = self.account.ledger(self.day).positions
        if wanted and wanted.code not in positions:
            raise BadInput("error.review_not_held", name=wanted.display_name, date=str(self.day))
        desk = self.desk
        # A date's review knows what that evening's plan knew.
        as_of = min(desk.clock(), in_seoul(self.day, DISCOVERY_CUTOFF)) if self.date else desk.clock()
        advisor = Advisor(desk, account_entries(desk, self.day), desk.lake.snapshot(as_of), self.day)
        return [self._review(code, advisor) for code in positions if not wanted or code == wanted.code]

    def postmortems(self, stock: str | None) -> list[Postmortem[Phrase]]:
        """Returns a postmortem of each closed trade, or of this stock's, newest first. Their lessons are stored."""
        wanted = find_instrument(self.desk, stock) if stock else None
        trades = [trade for trade in self.account.ledger(self.day).closed if not wanted or trade.code == wanted.code]
        if wanted and not trades:
            raise BadInput("error.postmortem_no_trade", name=wanted.display_name, date=str(self.day))
        return [self._postmortem(trade) for trade in reversed(trades)]

    def _model_client(self, snapshot: Snapshot) -> ModelClient | None:
        """Returns a client whose tools read this snapshot, or None if the rules judge."""
        if not self.by_model:
            return None
        return ModelClient(self.desk, self.run_id, snapshot, self.online, self.fresh)

    def _review(self, code: str, advisor: Advisor) -> Review[Phrase]:
        """Returns a holding's action, with the analysts or gates behind its purchase asked again."""
        facts = next(facts for facts in advisor.facts[code] if facts.held.account == self.book)
        decided = advisor.holding(code)
        assert decided
        if facts.judgement is None:
            thesis = Thesis(source="reconstructed", date=self.day, text=facts.thesis.reason, views_reconstructed=True)
            by_thesis = review_of(facts.held, facts.session, Origin(thesis, {}), {}, facts.thesis.reason.reasons)
        else:
            by_thesis = facts.judgement.review
        review = replace(
            by_thesis,
            action=None if decided.basis in UNJUDGED else decided.action,
            rationale=decided.reason,
            size=decided.size,
            ratings=tuple(facts.ratings),
            plan_says_exit=decided.basis in ("stop", "exit_date", "target"),
        )
        trade = OpenTrade(review, is_judged=by_thesis.action is not None)
        return run_agent(ReviewAgent(), trade, self._model_client(for_model(advisor.snapshot)))

    def _postmortem(self, trade: Position) -> Postmortem[Phrase]:
        """Returns one trade's postmortem, and stores its lesson if it can be scored."""
        suffix = US_SUFFIX if trade.currency == "USD" else ""
        stock = listing_of(find_instrument(self.desk, trade.code + suffix), self.day)
        orders = self.account.orders()
        order = orders.get(trade.fills[0].order_id or "")
        origin = origin_of(trade, order.ticket if order else None, stock, self.desk)
        origin = origin.with_plan(exit_date_of(trade, orders), trade.intent)
        at_exit = dossier_on(stock, trade.last_day, self.desk)
        given = ClosedTrade(trade, origin, self.account, at_exit)
        found = run_agent(PostmortemAgent(), given, self._model_client(at_exit.snapshot))
        if found.lesson is None:
            return found
        lesson = lesson_of(found, trade, dossier_on(stock, origin.thesis.date, self.desk))
        return replace(found, memory="stored" if store_lessons(self.desk.journal, [lesson]) else "already_stored")
