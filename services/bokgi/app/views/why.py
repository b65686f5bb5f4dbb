"""Where a stock fell out, gate by gate."""

from bokgi.app.why import Explanation, Step
from bokgi.lib.reports.flags import flag_lines
from bokgi.lib.reports.render.document import Block, Card, Notice, Paragraph, Tone
from bokgi.lib.text.words import Words
from bokgi_contracts.core.common import Check

# A check that marks a rule which does not simply need all its checks met.
COMPOUND = ("z_60d", "run", "ofm_cvd_z", "ea_z")
IN_POINTS = ("stock_rs", "theme_rs", "rs_vs_theme")


def why_title(explanation: Explanation, words: Words) -> str:
    """Returns the one-line answer: where the stock stopped, or how it ranked."""
    if explanation.stopped_at:
        key = "why.stopped"
    elif explanation.macro_overridden:
        key = "why.would_rank"
    elif explanation.selected:
        key = "watch.selected" if explanation.watch_only else "why.selected"
    else:
        key = "why.ranked"
    stock = {"name": explanation.name, "code": explanation.code, "date": explanation.date}
    return words(key, **stock, step=explanation.stopped_at, rank=explanation.rank, count=explanation.candidates)


def why_blocks(explanation: Explanation, words: Words) -> list[Block]:
    """Returns a card for each step that the stock reached, and then for those that it did not."""
    blocks: list[Block] = [Notice(words.reason(note)) for note in explanation.notes]
    blocks += map(Notice, flag_lines([explanation], words))
    blocks += [_step_card(step, words) for step in explanation.steps if step.reached]
    if explanation.rank:
        blocks.append(Paragraph(words("why.scores", final_score=explanation.final_score, best=explanation.best_score)))
    if later := [_step_card(step, words) for step in explanation.steps if not step.reached]:
        blocks += [Paragraph(""), Notice(words("why.later")), *later]
    if any(step.verdict for step in explanation.steps):
        blocks.append(Paragraph(words("report.confidence_note")))
    return blocks


def _step_card(step: Step, words: Words) -> Card:
    """Returns one step's verdict, reasons and checks."""
    badge = words("why.inside" if step.passed else "why.outside")
    if step.verdict:
        badge = words("report.badge", verdict=step.verdict, confidence=step.confidence)
    checks = [_check_line(check, words) for check in step.checks if check.value is not None]
    # Where a gate does not need every check met, it says which it needs.
    rule = [words(f"why.rule_{step.step}")] if any(check.name in COMPOUND for check in step.checks) and checks else []
    lines = [*words.lines(step.reasons), *checks, *rule]
    return Card(words.word(step.step), badge, _tone(step), lines)


def _tone(step: Step) -> Tone:
    """Returns the card's colour. A NEGATIVE verdict that let the stock go on is a caution."""
    if not step.passed:
        return "bad"
    return "caution" if step.verdict == "NEGATIVE" else "good"


def _check_line(check: Check, words: Words) -> str:
    """Returns a figure beside its threshold, and whether it met it."""
    spec = "points" if check.name in IN_POINTS else ".4g"
    value, threshold = (words.format_field(number, spec) for number in (check.value, check.threshold))
    outcome = words("why.met" if check.passed else "why.unmet")
    return words(
        "why.check", name=check.name, value=value, comparison=check.comparison, threshold=threshold, outcome=outcome
    )
