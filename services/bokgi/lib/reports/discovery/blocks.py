"""Parts of the daily report that single commands show too."""

from bokgi.lib.reports.render.document import Block, Bullets, Card, Paragraph, Tone
from bokgi.lib.reports.render.tables import table_of
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import RulesCall, Verdict
from bokgi_contracts.core.opinions import Opinion
from bokgi_contracts.discovery.agents.positions import D8Output, Position
from bokgi_contracts.discovery.agents.selection import D7Output

TONES: dict[str, Tone] = {"POSITIVE": "good", "NEGATIVE": "bad", "UNKNOWN": "caution", "UNAVAILABLE": "caution"}
POSITION_COLUMNS = {
    "stock": "",
    "status": "word",
    "current_ret": "+.1%",
    "alpha": "points",
    "max_drawdown": "+.1%",
    "entry_price": ",.0f",
    "entry_date": "",
    "exit_date": "",
}


def verdict_card(agent: str, verdict: Verdict, words: Words) -> Card:
    """Returns one agent's verdict as a card: the model's words first if it answered, and the rules' reasons."""
    badge = words("report.badge", verdict=verdict.verdict, confidence=verdict.confidence)
    lines = words.lines(verdict.reasons)
    if verdict.opinion and verdict.rules:
        badge += f" · {verdict.judged_by}"
        lines = [
            model_reasoning(verdict.opinion, words),
            " ".join([_rules_verdict_line(verdict, verdict.rules, words), *lines]),
        ]
    elif verdict.model_failure:
        lines.insert(0, words("model.rules_stand"))
    elif isinstance(verdict, D8Output):
        lines += filter(None, (_model_advice_line(position, words) for position in verdict.positions))
    return Card(words.word(agent), badge, TONES.get(verdict.verdict, "plain"), lines)


def _rules_verdict_line(verdict: Verdict, rules: RulesCall, words: Words) -> str:
    """Returns the sentence that says what the rules would have answered."""
    # D7's reasons speak of the rules' own pick, and must not be read as the model's.
    if isinstance(verdict, D7Output) and rules.codes != tuple(pick.code for pick in verdict.picks):
        names = {stock.code: stock.name for stock in (*verdict.picks, *verdict.runners_up)}
        return words("model.rules_picked", names=", ".join(names[code] for code in rules.codes))
    return words("model.rules_said", verdict=rules.verdict, confidence=rules.confidence)


def _model_advice_line(position: Position, words: Words) -> str | None:
    """Returns the model's advice on a position, or why it gave none. None if it was not asked."""
    subject = f"{position.name} ({position.code}), {position.entry_date}"
    if position.opinion:
        sides = words("model.versus", verdict=words.word(position.status), other=words.word(position.rules_status))
        return f"{subject} · {sides}. {model_reasoning(position.opinion, words)}"
    failure = position.model_failure
    return f"{subject}: {words('model.rules_stand')} {words.reason(failure)}" if failure else None


def model_reasoning(opinion: Opinion, words: Words) -> str:
    """Returns the model's words in the reader's language, or a note that they were left out for size."""
    return opinion.reasoning[words.language] or words("model.abridged")


def _remark(position: Position, words: Words) -> str:
    """Returns a position's warnings and notes, with the model's words. Empty if there is nothing to say."""
    # The model's words appear where they bear on a warning; a plain HOLD needs none.
    shown = position.opinion if {position.status, position.rules_status} != {"HOLD"} else None
    opinion = f"{shown.model}: {model_reasoning(shown, words)}" if shown else ""
    return f"{words.reasons((*position.warnings, *position.notes))} {opinion}".strip()


def position_blocks(review: D8Output, words: Words) -> list[Block]:
    """Returns D8's review of the model book: a table of positions, and remarks on them and on closed picks."""
    blocks: list[Block] = [Paragraph(words.reasons(review.reasons))]
    held = review.positions
    names = [f"{position.name} ({position.code})" for position in held]
    if held:
        marked = [name + ("" if position.sealed else " *") for name, position in zip(names, held, strict=True)]
        blocks += [table_of(held, POSITION_COLUMNS, words, stock=marked), Paragraph(words("report.positions_note"))]
    remarks = []
    for name, position in zip(names, held, strict=True):
        if remark := _remark(position, words):
            remarks.append(f"{name}, {position.entry_date}: {remark}")
    remarks += [
        words(f"d8.{trip.outcome}", **{name: getattr(trip, name) for name in trip.__struct_fields__})
        for trip in review.settled
    ]
    return [*blocks, Bullets(remarks)] if remarks else blocks
