"""Why a stock was bought: the study or the pick behind the purchase, or else what could be known on its eve."""

import datetime as dt
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec.structs import replace

from bokgi.domain.calendar import DAY
from bokgi.domain.ledger import Position
from bokgi.domain.phrases import joined, phrase
from bokgi.domain.study_dates import calendar_for, cutoff
from bokgi.lib.analysis.analysts.pool import ANALYSTS
from bokgi.lib.analysis.dossier import Dossier
from bokgi.lib.analysis.tally import voters
from bokgi.lib.desk import Desk
from bokgi.lib.market.articles import for_model
from bokgi.lib.records.model_book import BookDay, model_book
from bokgi.lib.records.studies import THESIS_LASTS, latest_study
from bokgi_contracts.account.book import Intent, Ticket
from bokgi_contracts.core.common import Agent
from bokgi_contracts.core.phrases import Phrase
from bokgi_contracts.discovery.events import ReportPublished
from bokgi_contracts.study.events import ResearchPublished
from bokgi_contracts.study.results import AnalystReport, Listing, Research, Stance
from bokgi_contracts.study.reviews import UNDATED, Reading, Thesis

# D2 and D5 time an entry. That they no longer fire says nothing against a holding.
LASTING_GATES: tuple[Agent, ...] = ("D1", "D3", "D4", "D6")
GATE_STANCES: dict[str, Stance] = {"POSITIVE": "bullish", "NEUTRAL": "neutral", "NEGATIVE": "bearish"}
POINTS_SHOWN = 2
Readings = Mapping[str, Reading[Phrase]]


@dataclass(frozen=True)
class Origin:
    """Why a stock was bought, and what each analyst or gate made of it then."""

    thesis: Thesis[Phrase]
    views: Readings
    by_rules: Readings = field(default_factory=dict)
    """For the views that a model gave, what the rules said beside it."""

    def with_plan(self, exit_date: dt.date | None, intent: Intent | None) -> "Origin":
        """Returns the origin with the user's own exit date, target and words."""
        thesis = replace(self.thesis, exit_date=exit_date)
        if intent:
            thesis = replace(thesis, has_target=thesis.has_target or bool(intent.target), own_words=intent.thesis)
        return Origin(thesis, self.views, self.by_rules)


def dossier_on(listing: Listing, day: dt.date, desk: Desk, lake_version: int | None = None) -> Dossier:
    """Returns the stock's data on the evening of `day`, for views and lessons that a model may read later."""
    krx = desk.calendar()
    snapshot = for_model(desk.lake.snapshot(cutoff(day, calendar_for(listing, krx)), lake_version))
    gone = listing.delisting_date
    return Dossier(replace(listing, delisting_date=gone if gone and gone <= day else None), day, snapshot, krx)


def reports_of(dossier: Dossier, analysts: Iterable[str] = ANALYSTS) -> list[AnalystReport[Phrase]]:
    """Returns these analysts' reports by rule, or none if the stock has no price that day.

    They are recorded nowhere: looking back must not leave a study that could later pass for a thesis.
    """
    wanted = set(analysts) if dossier.is_priced else set()
    snapshot = dossier.snapshot
    lake = (type(snapshot).__name__, snapshot.lake, snapshot.manifest.stamp, snapshot.as_of)
    known = _known_reports(dossier.listing, dossier.date, dossier.krx, lake)
    for name, fill_notebook in ANALYSTS.items():
        if name in wanted and name not in known:
            known[name] = fill_notebook(dossier).report()
    return [known[name] for name in ANALYSTS if name in wanted]


@lru_cache(maxsize=512)
def _known_reports(*inputs: Hashable) -> dict[str, AnalystReport[Phrase]]:
    """Returns where the reports on these inputs are kept. An evening's reports all ask for the same ones."""
    return {}


def views_of(reports: Iterable[AnalystReport[Phrase]]) -> Readings:
    """Returns each report's view of the stock, by analyst."""
    return {report.analyst: _view_of(report) for report in reports}


def _view_of(report: AnalystReport[Phrase]) -> Reading[Phrase]:
    """Returns the report's stance, score, weightiest points and figures or, if it abstained, what it lacked."""
    if report.stance is None:
        return Reading(points=report.data_gaps[:1])
    weightiest = tuple(finding.text for finding in report.findings[:POINTS_SHOWN])
    return Reading(
        stance=report.stance,
        score=report.score,
        points=(report.summary,) if report.rules_stance and report.summary else weightiest,
        figures={figure.name: figure.value for figure in report.figures if figure.value is not None},
    )


def origin_of(
    position: Position, ticket: Ticket | None, stock: Listing, desk: Desk, lake_version: int | None = None
) -> Origin:
    """Returns the study or pick behind a purchase, or else a thesis reconstructed from the eve of it.

    The one that the ticket names comes first, then the latest before the day of the purchase, then one of that very
    evening.
    """
    undated = position.fills[0].why == UNDATED
    opened = position.opened
    found: list[Research[Phrase] | BookDay] = (
        [] if undated else [*_candidate_studies(position, ticket, desk), *_candidate_picks(position, desk)]
    )

    def precedence(item: Research[Phrase] | BookDay) -> tuple[bool, bool, dt.date]:
        return bool(ticket and ticket.source == item.run_id), item.date < opened, item.date

    def views_on(day: dt.date) -> Readings:
        return views_of(voters(reports_of(dossier_on(stock, day, desk, lake_version))))

    match max(found, key=precedence, default=None):
        case Research() as study:
            return _from_study(study, opened)
        case BookDay() as pick:
            return _from_pick(pick, opened, _gates_passed(pick, stock.code, desk), views_on)
    eve = calendar_for(stock, desk.calendar()).shift(opened, -1)
    text = phrase("thesis.undated" if undated else "thesis.reconstructed", date=eve)
    return Origin(Thesis(source="reconstructed", date=eve, text=text, views_reconstructed=True), views_on(eve))


def _candidate_studies(position: Position, ticket: Ticket | None, desk: Desk) -> Iterator[Research[Phrase]]:
    """Returns the studies that could be behind the purchase: the ticket's, and the latest before and on its day."""
    first = position.opened - THESIS_LASTS
    named = desk.journal.event(ticket.source, ResearchPublished) if ticket else None
    latest = (latest_study(desk.journal, position.code, first, position.opened - days * DAY) for days in (1, 0))
    return (study for study in (named.result if named else None, *latest) if study and voters(study.analysts))


def _candidate_picks(position: Position, desk: Desk) -> Iterator[BookDay]:
    """Yields the days, in the month up to the purchase, on which any strategy picked the stock."""
    before = position.opened + DAY
    since = position.opened - THESIS_LASTS
    days = (day for name in desk.strategies.names() for day in model_book(desk.journal, name, before, since))
    for day in sorted(days, key=lambda day: not day.own_run):
        if position.code in (pick.code for pick in day.decision.picks):
            yield day


def _same_evening_note(date: dt.date, opened: dt.date) -> list[Phrase]:
    """Returns a warning if the thesis dates from the evening of the purchase, and so came after it."""
    return [phrase("thesis.same_evening")] if date == opened else []


def _from_study(study: Research[Phrase], opened: dt.date) -> Origin:
    """Returns the origin of a purchase that followed a study."""
    assert study.decision
    rating = study.decision.rating
    reports = voters(study.analysts)
    thesis = Thesis(
        source="study",
        date=study.date,
        text=joined(
            phrase("thesis.study", date=study.date, team=study.team, rating=rating),
            *_same_evening_note(study.date, opened),
        ),
        views_reconstructed=False,
        run_id=study.run_id,
        rating=rating,
        has_target=bool(study.levels and study.levels.target),
    )
    by_rules = {
        str(report.analyst): Reading[Phrase](stance=report.rules_stance, score=report.rules_score)
        for report in reports
        if report.rules_stance
    }
    return Origin(thesis, views_of(reports), by_rules)


def _from_pick(pick: BookDay, opened: dt.date, gates: Readings, views_on: Callable[[dt.date], Readings]) -> Origin:
    """Returns the origin of a purchase that followed a pick. Its views are the gates', or else the analysts'."""
    decision = pick.decision
    # One gate is too little to hold a position against, and some strategies have none.
    by_gates = len(gates) > 1
    opening = phrase("thesis.pick", date=pick.date, strategy=decision.strategy, sessions=decision.hold_sessions)
    thesis = Thesis(
        source="pick",
        date=pick.date,
        text=joined(
            opening, *_same_evening_note(pick.date, opened), phrase("thesis.gates" if by_gates else "thesis.no_gates")
        ),
        views_reconstructed=not by_gates,
        run_id=pick.run_id,
        strategy=decision.strategy,
        has_target=decision.target_gain is not None,
    )
    return Origin(thesis, gates if by_gates else views_on(pick.date))


def _gates_passed(pick: BookDay, code: str, desk: Desk) -> Readings:
    """Returns the stance of each lasting gate on the pick's day. Empty if its run kept no verdicts."""
    published = desk.journal.event(pick.run_id, ReportPublished) if pick.own_run else None
    chain = next((item.verdict_chain for item in published.result.picks if item.code == code), {}) if published else {}
    return {
        gate: Reading(stance=GATE_STANCES[chain[gate]]) for gate in LASTING_GATES if chain.get(gate) in GATE_STANCES
    }
