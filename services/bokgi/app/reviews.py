"""Reviews of a real book's holdings, and postmortems of its closed trades. They read the lake as it is."""

import datetime as dt
import uuid
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from bokgi.app.accounts import account_on
from bokgi.domain.errors import BadInput, RunStop, Sentence, sentence
from bokgi.domain.instrument import Instrument
from bokgi.domain.ledger import Position
from bokgi.domain.resolver import US_SUFFIX
from bokgi.domain.study_dates import session_and_instant
from bokgi.lib.analysis.levels import obstacles
from bokgi.lib.analysis.thesis import (
    GATE_STANCES,
    LASTING_GATES,
    POINTS_SHOWN,
    Origin,
    Readings,
    dossier_on,
    origin_of,
    reports_of,
    views_of,
)
from bokgi.lib.desk import Desk
from bokgi.lib.llm.access import api_key, default_judge
from bokgi.lib.llm.agent import run_agent
from bokgi.lib.llm.client import ModelClient
from bokgi.lib.records.instruments import calendar_of, find_instrument
from bokgi.lib.records.lessons import store_lessons
from bokgi.lib.records.model_answers import has_answers
from bokgi.lib.records.model_calls import spend_of
from bokgi.lib.store.lake.store import Snapshot
from bokgi.research.reviews.agents import ClosedTrade, OpenTrade, PostmortemAgent, ReviewAgent
from bokgi.research.reviews.postmortem import lesson_of
from bokgi_contracts.account.book import PAPER, REAL, Book, Held
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.study.reviews import Postmortem, Reading, Review

# These keep a study from advising a purchase, but do not spoil the figures of what is already held.
ONLY_AGAINST_BUYING = ("obstacle.illiquid", "obstacle.too_new")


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
        if self.by_model and api_key() is None and not has_answers(desk.journal):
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
        holdings = self.account.statement(self.day).holdings
        return [self._review(held, positions[held.code]) for held in holdings if not wanted or held.code == wanted.code]

    def postmortems(self, stock: str | None) -> list[Postmortem[Phrase]]:
        """Returns a postmortem of each closed trade, or of this stock's, newest first. Their lessons are stored."""
        wanted = find_instrument(self.desk, stock) if stock else None
        trades = [trade for trade in self.account.ledger(self.day).closed if not wanted or trade.code == wanted.code]
        if wanted and not trades:
            raise BadInput("error.postmortem_no_trade", name=wanted.display_name, date=str(self.day))
        return [self._postmortem(trade) for trade in reversed(trades)]

    def _origin(self, position: Position) -> tuple[Instrument, Origin]:
        """Returns the position's stock, and why it was bought."""
        suffix = US_SUFFIX if position.currency == "USD" else ""
        stock = find_instrument(self.desk, position.code + suffix)
        order = self.account.orders().get(position.fills[0].order_id or "")
        return stock, origin_of(position, order.ticket if order else None, stock, self.desk)

    def _model_client(self, snapshot: Snapshot) -> ModelClient | None:
        """Returns a client whose tools read this snapshot, or None if the rules judge."""
        if not self.by_model:
            return None
        return ModelClient(self.desk, self.run_id, snapshot, self.online, self.fresh)

    def _review(self, held: Held, position: Position) -> Review[Phrase]:
        """Reviews one holding, by asking again the analysts or gates that were behind its purchase."""
        stock, origin = self._origin(position)
        session = self.account.quotes.session(self.day, held.currency)
        _, as_of = session_and_instant(session if self.date else None, calendar_of(self.desk, stock), self.desk.clock())
        dossier = dossier_on(stock, session, self.desk, as_of)
        now: Readings = {}
        try:
            dossier.require_market()
            blockers = [reason for reason in obstacles(dossier) if reason.key not in ONLY_AGAINST_BUYING]
            if not blockers and origin.views.keys() & LASTING_GATES:
                now = self._gate_views(origin, held.code, session)
            elif not blockers:
                now = views_of(reports_of(dossier, origin.views))
        except RunStop as stop:
            blockers = [stop.reason]
        trade = OpenTrade(held, session, origin, now, blockers)
        return run_agent(ReviewAgent(), trade, self._model_client(dossier.snapshot))

    def _gate_views(self, origin: Origin, code: str, session: dt.date) -> Readings:
        """Returns what the gates that passed the pick say of the stock on this session."""
        from bokgi.app.inspection import Inspection

        assert origin.thesis.strategy
        inspection = Inspection(self.desk, session, origin.thesis.strategy)
        found = {}
        for gate in (gate for gate in LASTING_GATES if gate in origin.views):
            verdict = inspection.verdict(gate, inspection.package(gate, code))
            reasons: list[Reason] = [reason for reason in verdict.reasons if not reason.key.startswith("measured.")]
            points = tuple(Phrase((reason,)) for reason in reasons[:POINTS_SHOWN])
            found[str(gate)] = Reading(stance=GATE_STANCES.get(verdict.verdict), points=points)
        return found

    def _postmortem(self, trade: Position) -> Postmortem[Phrase]:
        """Returns one trade's postmortem, and stores its lesson if it can be scored."""
        stock, origin = self._origin(trade)
        at_exit = dossier_on(stock, trade.last_day, self.desk)
        given = ClosedTrade(trade, origin, self.account, at_exit)
        found = run_agent(PostmortemAgent(), given, self._model_client(at_exit.snapshot))
        if found.lesson is None:
            return found
        lesson = lesson_of(found, trade, dossier_on(stock, origin.thesis.date, self.desk))
        return replace(found, memory="stored" if store_lessons(self.desk.journal, [lesson]) else "already_stored")
