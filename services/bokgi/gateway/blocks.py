"""Parts of the daily report that single commands show too."""

from bokgi.runtime.render.document import Block, Bullets, Card, Paragraph, Tone
from bokgi.runtime.render.tables import table_of
from bokgi.runtime.wording import Words
from bokgi_contracts.agents.positions import D8Output
from bokgi_contracts.common import Verdict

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
    badge = words("report.badge", verdict=verdict.verdict, confidence=verdict.confidence)
    return Card(words.word(agent), badge, TONES.get(verdict.verdict, "plain"), words.lines(verdict.reasons))


def position_blocks(review: D8Output, words: Words) -> list[Block]:
    blocks: list[Block] = [Paragraph(words.reasons(review.reasons))]
    held = review.positions
    names = [f"{position.name} ({position.code})" for position in held]
    if held:
        marked = [name + ("" if position.sealed else " *") for name, position in zip(names, held, strict=True)]
        blocks += [table_of(held, POSITION_COLUMNS, words, stock=marked), Paragraph(words("report.positions_note"))]
    remarks = [
        f"{name}, {position.entry_date}: {words.reasons((*position.warnings, *position.notes))}"
        for name, position in zip(names, held, strict=True)
        if position.warnings or position.notes
    ]
    remarks += [
        words(f"d8.{trip.outcome}", **{name: getattr(trip, name) for name in trip.__struct_fields__})
        for trip in review.settled
    ]
    return [*blocks, Bullets(remarks)] if remarks else blocks
