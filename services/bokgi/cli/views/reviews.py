"""How reviews and postmortems look in the terminal."""

import datetime as dt
from collections.abc import Iterator, Sequence

from bokgi.lib.reports.account.holdings import format_money, format_shares, ratings_text
from bokgi.lib.reports.render.document import (
    Block,
    Card,
    Document,
    Facts,
    Notice,
    Paragraph,
    Section,
    Table,
    Tone,
)
from bokgi.lib.text.words import Words
from bokgi_contracts.core.opinions import Spend
from bokgi_contracts.core.phrases import Authored
from bokgi_contracts.study.reviews import Postmortem, Reading, Review, View

TONES: dict[str | None, Tone] = {"same": "good", "weaker": "caution", "reversed": "bad", "unknown": "plain"}
TONES |= {"add": "good", "keep": "good", "trim": "caution", "exit": "bad", None: "plain"}
ANSWERS = {True: "yes", False: "no", None: "none"}


def looking_back_page(
    kind: str,
    day: dt.date,
    found: Sequence[Review[str] | Postmortem[str]],
    spend: Spend | None,
    words: Words,
    *,
    demo: bool,
) -> Document:
    """Returns a section for each review or postmortem. `kind` is "review" or "postmortem"."""
    sections = [
        Section(
            f"{item.name} ({item.code})",
            list(_review_blocks(item, words) if isinstance(item, Review) else _postmortem_blocks(item, words)),
        )
        for item in found
    ]
    closing = [words(f"looking_back.{kind}_{'method' if found else 'none'}")]
    if spend and spend.calls:
        tokens_in = spend.input_tokens + spend.cache_write_tokens + spend.cache_read_tokens
        closing.append(
            words("model.bill", calls=spend.calls, tokens_in=tokens_in, tokens_out=spend.output_tokens, usd=spend.usd)
        )
    sections.append(Section("", [Paragraph(" ".join(closing))]))
    return Document(words.language, "", words(f"looking_back.{kind}", date=day), sections, words.demo_banner(demo))


def _stance_text(reading: Reading[str], words: Words) -> str:
    """Returns an analyst's stance with its score, or that there was none."""
    if reading.stance is None:
        return words("looking_back.no_reading")
    stance = words.format_field(reading.stance, "term")
    return stance if reading.score is None else f"{stance} {reading.score}"


def _author_blocks(item: Authored, by_rules: str | None, words: Words) -> Iterator[Block]:
    """Yields who judged: why a model failed, what the rules had said, and what the model said before."""
    if item.model_failure:
        yield Notice(f"{words('model.rules_stand')} {words.reason(item.model_failure)}")
    if item.judged_by != "rules":
        yield Notice(words("model.opinion"))
    if by_rules:
        yield Paragraph(words("looking_back.by_model", model=item.judged_by, rules=by_rules))
    if item.previous_verdict:
        yield Paragraph(words("looking_back.before", verdict=item.previous_verdict.lower()))


def _review_blocks(review: Review[str], words: Words) -> Iterator[Block]:
    action = words.format_field(review.action or "unknown", "term")
    size = [words("looking_back.size", size=format_shares(review.size))] if review.size else []
    yield Card(words("looking_back.action"), action, TONES[review.action], [review.rationale, *size])
    if any(team.rating != "NO_TRADE" for team in review.ratings):
        yield Paragraph(words("action.opinions", ratings=ratings_text(review.ratings, words)))
    if review.model_action:
        opinion = words("looking_back.model_opinion", model=review.judged_by, action=review.model_action)
        yield Paragraph(f"{opinion} {review.model_rationale}")
    yield from _author_blocks(review, None, words)
    if review.thesis.own_words:
        yield Paragraph(words("looking_back.own_words", text=review.thesis.own_words))
    yield from map(Notice, review.warnings)
    position = words(
        "looking_back.held",
        shares=format_shares(review.shares),
        opened=review.opened,
        date=review.date,
        close=format_money(review.close, review.currency, words),
        gain=review.unrealised_return,
        stop=format_money(review.stop, review.currency, words) if review.stop else words("account.no_stop"),
    )
    yield Facts([(words("looking_back.position"), position), (words("looking_back.thesis"), review.thesis.text)])
    # With nothing to compare, a card for each view would only repeat the reason.
    if any(view.now.stance for view in review.views):
        yield from (_view_card(view, words) for view in review.views)


def _view_card(view: View[str], words: Words) -> Card:
    """Returns a card that compares one analyst's view at the purchase with its view now."""
    lines = [view.why] if view.why else []
    if view.then_by_rules:
        lines.append(words("looking_back.like_for_like", stance=_stance_text(view.then_by_rules, words)))
    if view.change != "same" and view.then.points:
        lines.append(words("looking_back.then", text=" ".join(view.then.points)))
    if view.now.points:
        lines.append(words("looking_back.now", text=" ".join(view.now.points)))
    stances = f"{_stance_text(view.then, words)} → {_stance_text(view.now, words)}"
    badge = f"{words.format_field(view.change, 'term')} ({stances})"
    return Card(words.format_field(view.view, "term"), badge, TONES[view.change], lines)


def _postmortem_blocks(trade: Postmortem[str], words: Words) -> Iterator[Block]:
    net = format_money(trade.net, trade.currency, words, signed=True)
    risk = format_money(trade.initial_risk, trade.currency, words)
    facts = {
        "result": trade.result,
        "net": words("looking_back.at_risk", net=net, risk=risk) if trade.initial_risk else net,
        "cause": trade.rationale,
        "thesis": trade.thesis.text,
        "plan": " ".join(
            [words(f"looking_back.followed_{ANSWERS[trade.plan_followed]}"), *(check.text for check in trade.plan)]
        ),
        "lesson": f"{trade.lesson or ''} {words(f'looking_back.{trade.memory}')}".strip(),
    }
    yield Facts([(words(f"looking_back.{name}"), text) for name, text in facts.items()])
    yield from _author_blocks(trade, trade.rules_cause, words)
    rows = [
        (
            words.format_field(view.view, "term"),
            _stance_text(view.then, words),
            words(f"looking_back.right_{ANSWERS[view.right]}"),
            view.then.points[0] if view.then.points else "",
        )
        for view in trade.views
    ]
    # A gate's reasons are in its day's report.
    shown = ["view", "stance", "right"]
    if any(row[-1] for row in rows):
        shown.append("point")
    if rows:
        yield Table([words(f"looking_back.column_{name}") for name in shown], [row[: len(shown)] for row in rows])
