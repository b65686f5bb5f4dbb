"""A study's report: the decision first, then who phrases what, then the figures behind it."""

from collections.abc import Iterator, Sequence
from zoneinfo import ZoneInfo

from msgspec.structs import asdict

from bokgi.lib.reports.account.holdings import ratings_text
from bokgi.lib.reports.model_blocks import spend_line
from bokgi.lib.reports.render.document import (
    Block,
    Bullets,
    Card,
    Document,
    Facts,
    Notice,
    Paragraph,
    Section,
    Table,
    Tone,
)
from bokgi.lib.reports.study.charts import Series, research_charts
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Reason
from bokgi_contracts.core.phrases import Authored, Phrase
from bokgi_contracts.study.results import (
    HORIZON_SESSIONS,
    AnalystReport,
    Decision,
    Figure,
    Holding,
    Research,
    Turn,
    Unit,
)

Study = Research[Phrase]
TONES: dict[str | None, Tone] = {"bullish": "good", "bearish": "bad", "neutral": "plain", None: "caution"}
FORMATS: dict[Unit, str] = {
    "price": "price",
    "amount": "amount",
    "change": "+.1%",
    "share": ".1%",
    "points": "points",
    "ratio": ",.2f",
    "z": "+.2f",
    "count": ",.0f",
    "word": "term",
}


def research_report(result: Study, words: Words, series: Series | None = None) -> Document:
    """Returns a study as a document. It has charts only if it is given their `series`."""
    listing = result.instrument
    decision = result.decision
    local = result.as_of.astimezone(ZoneInfo(listing.timezone))
    sections = [
        Section("", list(_decision_blocks(result, words))),
        Section(words("report.charts"), research_charts(result, series, words) if series else [], in_terminal=False),
        Section(words("research.analysts"), [_analyst_card(report, result, words) for report in result.analysts]),
        Section(words("research.events"), list(_event_cards(result, words))),
        Section(words("research.debate"), list(_debate_blocks(result, words))),
        Section(
            words("research.lessons"),
            [Bullets([words.phrase(item.text) for item in result.lessons])] if result.lessons else [],
        ),
        Section(words("holding.if_not_held"), list(_new_position_blocks(decision, words)), in_terminal=False),
        Section(words("research.figures"), list(_figure_blocks(result, words)), in_terminal=False),
    ]
    stock = (
        listing.primary_symbol
        if listing.display_name == listing.code
        else words("research.stock", name=listing.display_name, symbol=listing.primary_symbol, code=listing.code)
    )
    outcome = words("research.rated", rating=decision.rating) if decision else words("research.undecided")
    if decision and decision.action:
        outcome = words("holding.headline", action=decision.action)
    footer = words("research.footer", run_id=result.run_id, judge=result.judge)
    return Document(
        language=words.language,
        banner=words.demo_banner(result.demo),
        kicker=words(
            "research.kicker",
            team=result.team,
            date=result.date,
            time=f"{local:%Y-%m-%d %H:%M %Z}",
            currency=listing.currency,
        ),
        title=f"{stock}: {outcome}",
        sections=[section for section in sections if section.blocks],
        footer=f"{footer} {spend_line(result.spend, words)}" if result.spend else footer,
    )


def _warnings(result: Study, words: Words) -> Iterator[str]:
    """Yields the warnings that come first: failures of the run, an analyst or a model, and filings of distress."""
    if result.message:
        yield words.phrase(result.message)
    for report in result.analysts:
        if report.status == "failed":
            yield f"{words('research.went_on', analyst=report.analyst)} {words.phrase(report.data_gaps[0])}"
    causes: dict[str, list[str]] = {}
    failures: list[tuple[str, Reason | None]] = [(report.analyst, report.model_failure) for report in result.analysts]
    failures += [(turn.voice, turn.model_failure) for turn in result.turns]
    for agent, reason in failures:
        if reason:
            causes.setdefault(words.reason(reason), []).append(_agent_name(agent, words))
    for cause, agents in causes.items():
        yield words("research.by_rules", agents=", ".join(dict.fromkeys(agents)), reason=cause)
    if any(part.judged_by != "rules" for part in (*result.analysts, *result.turns)):
        yield words("model.opinion")
    events = (event for report in result.analysts for event in report.events)
    for event in events:
        if (event.kind, event.type, event.direction) == ("disclosure", "distress", "negative"):
            yield words("research.distress", date=event.date, title=event.title)
    yield from map(words.phrase, result.notes)


def _decision_blocks(result: Study, words: Words) -> Iterator[Block]:
    """Yields the opening: the warnings, the rationale, the terms, the advice on a holding, and the plan."""
    yield from map(Notice, _warnings(result, words))
    decision = result.decision
    if decision is None:
        return
    yield from _holding_blocks(decision, result.instrument.code, words)
    yield from (Notice(words.phrase(caution)) for caution in decision.cautions)
    yield Paragraph(words.phrase(decision.rationale))
    if result.tally and result.tally.disagreements:
        yield Bullets([words.phrase(clash) for clash in result.tally.disagreements])
    facts = {}
    if result.levels:
        facts["close"] = words("research.close_on", price=result.levels.close, date=result.levels.date)
        paid = result.dividend_yield
        facts["dividend_yield"] = words("research.yield_value", **asdict(paid)) if paid else words("research.no_yield")
    if result.tally and result.tally.panel:
        facts["panel"] = words.format_field(result.tally.panel, "term")
    absent = [_agent_name(report.analyst, words) for report in result.analysts if report.status != "reported"]
    if absent and result.tally and decision.rating != "NO_TRADE":
        facts["absent"] = words("research.absent_value", analysts=", ".join(absent), share=result.tally.weight_present)
    if decision.rating != "NO_TRADE":
        facts |= {
            "confidence": words("research.confidence_value", share=decision.confidence),
            "horizon": words(
                "research.horizon_value",
                horizon=decision.time_horizon,
                sessions=HORIZON_SESSIONS[decision.time_horizon],
            ),
        }
    if decision.rating != "NO_TRADE" and not decision.holding:
        facts["sizing"] = words.phrase(decision.position_sizing)
    if decision.other_ratings:
        facts["other_teams"] = ratings_text(decision.other_ratings, words)
    if differing := [report for report in result.analysts if report.rules_stance not in (None, report.stance)]:
        facts["differences"] = " ".join(words("research.difference", **asdict(report)) for report in differing)
    if decision.rules_rating not in (None, decision.rating):
        facts["rules"] = words("research.rated", rating=decision.rules_rating)
    if decision.previous_verdict not in (None, decision.rating):
        facts["asked_before"] = words("research.rated", rating=decision.previous_verdict)
    if facts:
        yield Facts([(words(f"decision.{name}"), text) for name, text in facts.items()])
    if not decision.holding:
        yield from _plan_blocks(decision, words)


def _holding_blocks(decision: Decision[Phrase], code: str, words: Words) -> Iterator[Block]:
    """Yields the action on the user's holding, and that the rating is only an opinion beside it."""
    if not (decision.holding and decision.holding_advice):
        return
    lines = [_holding_line(decision.holding, words), words.phrase(decision.holding_advice)]
    if decision.action_size:
        key = "holding.size_buy" if decision.action == "add" else "holding.size_sell"
        lines.append(words(key, size=decision.action_size, code=code))
    tone: Tone = "caution" if decision.action in ("trim", "exit") else "plain"
    yield Card(words("holding.title"), words("holding.shares", shares=decision.holding.shares), tone, lines)
    yield Paragraph(words("holding.opinion", rating=decision.rating))


def _new_position_blocks(decision: Decision[Phrase] | None, words: Words) -> Iterator[Block]:
    """Yields, for a holder, the plan for a new position. Beside the action it would read as a second order."""
    if decision and decision.holding:
        yield Paragraph(words.phrase(decision.position_sizing))
        yield from _plan_blocks(decision, words)


def _plan_blocks(decision: Decision[Phrase], words: Words) -> Iterator[Block]:
    """Yields how to enter and exit, the limits, and what would confirm or refute the decision."""
    if decision.rating == "NO_TRADE":
        yield Paragraph(words.phrase(decision.exit_logic))
        return
    parts = {
        "entry": [decision.entry_logic],
        "exit": [decision.exit_logic],
        "limits": [decision.risk_limits],
        "catalysts": decision.catalysts,
        "invalidators": decision.invalidators,
    }
    texts = {
        name: " ".join(map(words.phrase, phrases)) or words("research.none_known") for name, phrases in parts.items()
    }
    yield Bullets([f"{words(f'decision.{name}')}: {text}" for name, text in texts.items()])


def _holding_line(holding: Holding, words: Words) -> str:
    """Returns the user's position in the stock, with its stop and its gain."""
    keys = ["holding.position", "holding.stop" if holding.stop else "holding.no_stop"]
    if holding.unrealised_return is not None:
        keys.append("holding.unrealised")
    return " ".join(words(key, **asdict(holding)) for key in keys)


def _author_suffix(item: Authored) -> str:
    """Returns the model's name to add to a badge, or an empty string if the rules answered."""
    return "" if item.judged_by == "rules" else f" · {item.judged_by}"


def _analyst_card(report: AnalystReport[Phrase], result: Study, words: Words) -> Card:
    """Returns an analyst's stance and points, with those on its own side first; or why it has none."""
    title = words.format_field(
        "trend" if report.analyst == "technical" and result.team == "panel" else report.analyst, "term"
    )
    gaps = [words.phrase(gap) for gap in report.data_gaps]
    if report.status != "reported":
        return Card(title, words(f"research.{report.status}_badge"), "caution", gaps)
    badge = words(
        "research.badge", stance=report.stance, score=report.score, confidence=report.confidence, date=report.as_of
    )
    if result.tally and result.tally.score is not None:
        badge += words("research.weight", share=result.tally.weights[report.analyst])
    points = [words.phrase(point) for point in report.key_points]
    risks = [words("research.against", text=words.phrase(risk)) for risk in report.risks]
    lines = [words.phrase(report.summary)] if report.summary else []
    if report.events and report.judged_by == "rules":
        points = [words("research.see_events")]
        risks = []
    lines += [*risks, *points] if report.analyst == "risk" or report.stance == "bearish" else [*points, *risks]
    if report.rules_stance not in (None, report.stance):
        lines.append(words("research.rules_differ", stance=report.rules_stance, score=report.rules_score))
    if report.previous_verdict and report.previous_verdict.lower() != report.stance:
        lines.append(words("research.changed", stance=report.previous_verdict.lower()))
    return Card(title, badge + _author_suffix(report), TONES[report.stance], [*lines, *gaps])


def _event_cards(result: Study, words: Words) -> Iterator[Block]:
    """Yields a card for each kind of event: filings, company news and macro news."""
    events = [event for report in result.analysts for event in report.events]
    for kind in ("disclosure", "company_news", "macro_news"):
        lines = [
            words(
                "research.event",
                date=item.date,
                source=item.source,
                title=item.title,
                type=item.type,
                direction=item.direction,
                why=words.phrase(item.why),
            )
            for item in events
            if item.kind == kind
        ]
        if lines:
            yield Card(words.format_field(kind, "term"), str(len(lines)), "plain", lines)


def _debate_blocks(result: Study, words: Words) -> Iterator[Block]:
    """Yields the debate's turns, without the last, which is the decision above, and any that had nothing to size."""
    idle = Phrase((Reason("voice.nothing_to_size"),))
    turns = result.turns[:-1] if result.decision else result.turns
    above = result.decision.rationale.reasons if result.decision else ()
    yield from (_turn_card(turn, above, words) for turn in turns if turn.says != (idle,))
    if any(turn.says == (idle,) for turn in turns):
        yield Paragraph(words.phrase(idle))


def _agent_name(name: str, words: Words) -> str:
    """Returns an agent's name in the reader's language."""
    return words.format_field("neutral_voice" if name == "neutral" else name, "term")


def _turn_card(turn: Turn[Phrase], above: Sequence[Reason], words: Words) -> Card:
    """Returns one turn of the debate. A rationale that the decision's reasons (`above`) quote is not repeated."""
    badge = words("research.round", round=turn.round)
    lines = [words.phrase(phrase) for phrase in turn.says]
    if turn.decision:
        badge = words("research.rated", rating=turn.decision.rating)
        rationale = turn.decision.rationale
        quoted = len(rationale.reasons) > 1 and rationale.reasons[0] in above
        lines = [words("research.quoted_above") if quoted else words.phrase(rationale)]
    elif grade := turn.size or turn.case:
        badge += f" · {words.format_field(grade, 'term')}"
    tone = TONES[{"bull": "bullish", "bear": "bearish"}.get(turn.voice, "neutral")]
    return Card(_agent_name(turn.voice, words), badge + _author_suffix(turn), tone, lines)


def _figure_blocks(result: Study, words: Words) -> Iterator[Block]:
    """Yields a table of every figure that the analysts used, with its grade."""
    figures: dict[str, Figure] = {item.name: item for report in result.analysts for item in report.figures}
    rows = [
        (
            words(f"figure.{name}"),
            "–" if item.value is None else words.format_field(item.value, FORMATS[item.unit]),
            words.format_field(item.grade, "term"),
        )
        for name, item in figures.items()
    ]
    if rows:
        yield Table([words(f"research.column_{name}") for name in ("figure", "value", "grade")], rows, (1,))
        yield Paragraph(words("research.grades"))
