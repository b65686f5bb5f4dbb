"""The parts of the daily report that say what the model did."""

from collections.abc import Iterator

from bokgi.lib.market.completeness import list_first_few
from bokgi.lib.records.model_answers import REJECTED
from bokgi.lib.reports.discovery.blocks import model_reasoning
from bokgi.lib.reports.flags import flagged_name
from bokgi.lib.reports.render.document import Block, Bullets, Card, Notice, Paragraph
from bokgi.lib.text.words import Words
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.discovery.results import Difference, Fallback, Result


def model_notices(result: Result, words: Words) -> Iterator[Block]:
    """Yields the warnings for the top of the report: outages, what the model's words are, and a changed decision."""
    review = result.model
    if review is None:
        return
    yield from (Notice(_fallback_line(item, words)) for item in review.fallbacks if item.reason.key != REJECTED)
    if review.answered:
        yield Notice(words("model.opinion"))
    rules = review.by_rules
    picked = {pick.code for pick in result.picks}
    if rules and (rules.status != result.status or {pick.code for pick in rules.picks} != picked):
        names = ", ".join(flagged_name(pick, words) for pick in rules.picks)
        yield Notice(words("model.by_rules", decision=names or words.word(rules.status)))


def model_blocks(result: Result, words: Words) -> Iterator[Block]:
    """Yields where the model differed from the rules or from its earlier self, and its rejected answers."""
    review = result.model
    if review is None:
        return
    if review.answered:
        key = "model.differed" if review.differing else "model.agreed"
        yield Paragraph(words(key, answered=review.answered, differing=review.differing))
    for item in review.differences:
        sides = words("model.versus", **_sides(item, words))
        yield Card(_subject(item, words), sides, "plain", [model_reasoning(item.opinion, words)])
    if hidden := review.differing - len(review.differences):
        yield Paragraph(words("model.more", count=hidden))
    if changed := review.changed_since_last_asked:
        yield Notice(words("model.changed", count=review.changed))
        yield Bullets([words("model.change", subject=_subject(item, words), **_sides(item, words)) for item in changed])
    if rejected := [_fallback_line(item, words) for item in review.fallbacks if item.reason.key == REJECTED]:
        yield Bullets(rejected)
    if unlisted := max(review.fallen_back - sum(item.count for item in review.fallbacks), 0):
        yield Paragraph(words("model.more_fallbacks", count=unlisted))
    if review.answered and result.record and result.record.backtest:
        yield Paragraph(words("model.record"))


def run_spend_line(result: Result, words: Words) -> str:
    """Returns the sentence on what the run's model calls cost. Empty for a run by rules."""
    return spend_line(result.model.spend, words) if result.model else ""


def spend_line(spend: Spend, words: Words) -> str:
    """Returns the sentence that gives a bill's calls, tokens and dollars."""
    tokens_in = spend.input_tokens + spend.cache_write_tokens + spend.cache_read_tokens
    line = words("model.bill", calls=spend.calls, tokens_in=tokens_in, tokens_out=spend.output_tokens, usd=spend.usd)
    return f"{line} {words('model.unconfirmed', usd=spend.unconfirmed_usd)}" if spend.unconfirmed_usd else line


def _subject(item: Difference, words: Words) -> str:
    """Returns the agent's label, and the stock's if the difference is about one."""
    return words.word(item.agent) + (f" · {item.name} ({item.code})" if item.code else "")


def _sides(item: Difference, words: Words) -> dict[str, str]:
    """Returns the two differing verdicts in words, as `verdict` and `other`."""
    sides = {"verdict": item.verdict, "other": item.other}
    if item.agent == "D7":
        return {side: names or words("model.no_pick") for side, names in sides.items()}
    return {side: words.word(verdict) for side, verdict in sides.items()}


def _fallback_line(item: Fallback, words: Words) -> str:
    """Returns the sentence that says where the rules answered in the model's place, and why."""
    stocks = f": {list_first_few(item.names)}" if item.names and len(item.agents) == 1 else ""
    return words(
        "model.fallback", count=item.count, where=", ".join(item.agents) + stocks, reason=words.reason(item.reason)
    )
